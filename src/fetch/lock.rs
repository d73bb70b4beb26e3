//! File locks, which the kernel releases however their holder ends.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::base::cancel::POLL;
use crate::base::error::{Context, Result};
use crate::engine::task::Task;
use crate::fetch::fault::disk_error;

#[derive(Clone, Copy)]
pub enum Access {
    Shared,
    Exclusive,
}

/// Waits for the lock, saying once that another run is `busy` with something.
pub fn acquire(path: &Path, access: Access, busy: &str, task: &Task) -> Result<File> {
    let open = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
    };
    let file = open().map_err(|error| disk_error(path, error))?;
    let mut told = false;
    loop {
        let outcome = match access {
            Access::Shared => file.try_lock_shared(),
            Access::Exclusive => file.try_lock(),
        };
        match outcome {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => {
                return Err(error).context(format!("cannot lock {}", path.display()));
            }
            Err(TryLockError::WouldBlock) if told => task.cancel.sleep(POLL)?,
            Err(TryLockError::WouldBlock) => {
                task.note(format!("waiting for another run that is {busy}"));
                told = true;
            }
        }
    }
}
