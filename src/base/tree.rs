//! Whole trees of files: walking, dating and removing them, never through a link.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

use super::error::Result;
use super::files;

/// Visits everything below `root` by its relative name, a directory before what it holds.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, &Metadata) -> Result<()>) -> Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(directory) = pending.pop() {
        for item in fs_err::read_dir(root.join(&directory))? {
            let item = item?;
            let (name, found) = (directory.join(item.file_name()), item.metadata()?);
            visit(&name, &found)?;
            if found.is_dir() {
                pending.push(name);
            }
        }
    }
    Ok(())
}

pub fn times(modified: Timespec) -> Timestamps {
    Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification: modified,
    }
}

/// Of a link itself.
pub fn set_time(path: &Path, modified: Timespec) -> io::Result<()> {
    Ok(rustix::fs::utimensat(
        CWD,
        path,
        &times(modified),
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

pub fn seal_directory(path: &Path, mode: u32, modified: Timespec) -> io::Result<()> {
    set_time(path, modified)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Like [`files::remove`], but read-only directories go too.
pub fn remove(path: &Path) -> Result<()> {
    if files::remove(path).is_ok() {
        return Ok(());
    }
    let mut pending = vec![path.to_owned()];
    while let Some(directory) = pending.pop() {
        match directory.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                fs_err::set_permissions(&directory, Permissions::from_mode(0o700))?;
                for item in fs_err::read_dir(&directory)? {
                    pending.push(item?.path());
                }
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    files::remove(path)
}
