//! Whether a directory can take a warehouse that is unpacked into it.

use std::path::Path;

use indicatif::HumanBytes;

use crate::base::error::{Context, Error, Result};

/// Tries it, since permission bits say nothing about root or a read-only mount.
pub fn check_writable(dir: &Path) -> Result<()> {
    tempfile::tempfile_in(dir)
        .map(drop)
        .context(format!("cannot write in {}", dir.display()))
}

pub fn check_free(dir: &Path, needed: u64) -> Result<()> {
    let disk = rustix::fs::statvfs(dir).context(format!("cannot examine {}", dir.display()))?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    if free < needed {
        return Err(Error::failed(format!(
            "{} has {} free, and {} are needed",
            dir.display(),
            HumanBytes(free),
            HumanBytes(needed)
        )));
    }
    Ok(())
}
