//! Files that we write for children to read.
//!
//! Each is named after its content. So a command in a second terminal, with other settings, writes
//! another file and leaves alone the one that a running build reads.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::files;
use crate::fetch::checksum::sha256_of;
use crate::impala::checkout::Checkout;

pub struct Generated {
    pub path: PathBuf,
    text: String,
}

impl Generated {
    pub fn new(checkout: &Checkout, stem: &str, extension: &str, text: String) -> Generated {
        // The name shows in logs. The salt keeps their readers from testing guesses at a password.
        let salt = files::read_lossy(Path::new("/etc/machine-id"));
        let name = format!("{stem}-{:.12}.{extension}", sha256_of(salt + &text));
        let path = checkout.state_dir().join(name);
        Generated { path, text }
    }

    /// Whether `path` is one of ours with this stem, of any checkout.
    pub fn is_named(path: &str, stem: &str) -> bool {
        path.contains(&format!("/.buildall/{stem}"))
    }

    /// Only the owner can read it, since it may hold logins.
    pub fn write(&self, checkout: &Checkout) -> Result<()> {
        if std::fs::read(&self.path).is_ok_and(|old| old == self.text.as_bytes()) {
            return Ok(());
        }
        checkout.create_state_dir()?;
        files::write_private(&self.path, &self.text)
    }
}
