//! One run at a time in a project.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use crate::base::error::{Context, Result};
use crate::base::secret::scrub;

/// Held until dropped. The kernel releases it when we die, and children do not inherit it.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `title` is what a second run is told about this one. If another run holds the lock,
    /// `when_held` is told about that one, and this waits unless it fails.
    pub fn take(
        state_dir: &Path,
        user: Option<&str>,
        title: &str,
        when_held: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Lock> {
        let path = state_dir.join("lock");
        let mut options = fs_err::OpenOptions::new();
        let mut file = options.create(true).append(true).open(&path)?.into_file();
        match file.try_lock() {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => {
                when_held(std::fs::read_to_string(&path).unwrap_or_default().trim())?;
                file.lock()
            }
            Err(TryLockError::Error(error)) => Err(error),
        }
        .context(format!("cannot lock {}", path.display()))?;

        let pid = std::process::id();
        let user = user.map(|user| format!(" of {user}")).unwrap_or_default();
        let since = humantime::format_rfc3339_seconds(SystemTime::now());
        file.set_len(0)?;
        file.write_all(format!("pid {pid}{user}, since {since}: {}\n", scrub(title)).as_bytes())?;
        Ok(Lock { _file: file })
    }
}
