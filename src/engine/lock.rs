//! One run at a time in a checkout.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::time::SystemTime;

use crate::base::error::{Context, Error, Result};
use crate::base::secret::scrub;
use crate::impala::checkout::Checkout;

/// Held until dropped. The kernel releases it when we die, and children do not inherit it.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `title` is what a second run is told about this one.
    pub fn take(checkout: &Checkout, title: &str) -> Result<Lock> {
        let path = checkout.create_state_dir()?.join("lock");
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)?
            .into_file();
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                let holder = std::fs::read_to_string(&path).unwrap_or_default();
                let root = checkout.root.display();
                return Err(
                    Error::failed(format!("another buildall is running in {root}"))
                        .evidence(holder.lines())
                        .hint("wait for it to end, or stop it"),
                );
            }
            Err(TryLockError::Error(error)) => {
                return Err(error).context(format!("cannot lock {}", path.display()));
            }
        }
        file.set_len(0)?;
        let since = humantime::format_rfc3339_seconds(SystemTime::now());
        let user = checkout
            .var("USER")
            .map(|user| format!(" of {user}"))
            .unwrap_or_default();
        let pid = std::process::id();
        file.write_all(format!("pid {pid}{user}, since {since}: {}\n", scrub(title)).as_bytes())?;
        Ok(Lock { _file: file })
    }
}
