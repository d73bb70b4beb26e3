//! Whole unpacked trees: sharing, comparing and removing them, never through a link.

use std::collections::HashMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::files;
use crate::fetch::checksum::Hashing;
use crate::fetch::fault::disk_error;

/// A summary of a tree that changes when any file does, whatever the order of the walk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    sum: u64,
    pub bytes: u64,
}

impl Fingerprint {
    /// From names, modes, sizes and times. An edit through a hard link changes the time.
    pub fn of(root: &Path, cancel: &Cancel) -> Result<Fingerprint> {
        let mut print = Fingerprint::default();
        walk(root, cancel, |name, found| {
            print.add(name, found, "");
            Ok(())
        })?;
        Ok(print)
    }

    /// From every byte as well.
    pub fn of_content(root: &Path, cancel: &Cancel) -> Result<Fingerprint> {
        let mut print = Fingerprint::default();
        walk(root, cancel, |name, found| {
            let path = root.join(name);
            if found.is_file() {
                let file = fs_err::File::open(path)?;
                print.add(name, found, Hashing::new(file, cancel).finish()?.sha256);
            } else {
                let target = fs::read_link(path).unwrap_or_default();
                print.add(name, found, target.as_os_str().as_bytes());
            }
            Ok(())
        })?;
        Ok(print)
    }

    fn add(&mut self, name: &Path, found: &Metadata, content: impl AsRef<[u8]>) {
        // Python rewrites its bytecode, and clean.sh deletes it.
        let bytecode = name
            .extension()
            .is_some_and(|it| it == "pyc" || it == "pyo");
        if bytecode || name.ends_with("__pycache__") {
            return;
        }
        let mut hash = Sha256::new();
        hash.update(name.as_os_str().as_bytes());
        hash.update(found.mode().to_le_bytes());
        if !found.is_dir() {
            self.bytes += found.len();
            for number in [found.len() as i64, found.mtime(), found.mtime_nsec()] {
                hash.update(number.to_le_bytes());
            }
        }
        hash.update(content);
        let head = hash.finalize().first_chunk().copied().unwrap_or_default();
        self.sum = self.sum.wrapping_add(u64::from_le_bytes(head));
    }
}

/// Visits everything below `root` by its relative name, a directory before what it holds.
fn walk(
    root: &Path,
    cancel: &Cancel,
    mut visit: impl FnMut(&Path, &Metadata) -> Result<()>,
) -> Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(directory) = pending.pop() {
        for item in fs_err::read_dir(root.join(&directory))? {
            cancel.check()?;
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

/// Makes `to` from the files of `from`, and returns the fingerprint of what it took.
pub(super) fn share(from: &Path, to: &Path, cancel: &Cancel) -> Result<Fingerprint> {
    fs::create_dir(to).map_err(|error| disk_error(to, error))?;
    let mut directories = vec![(to.to_owned(), mode_and_time(&fs_err::metadata(from)?))];
    let mut sharer = Sharer::default();
    let mut print = Fingerprint::default();
    walk(from, cancel, |name, found| {
        print.add(name, found, "");
        let (source, target) = (from.join(name), to.join(name));
        let made = if found.is_dir() {
            directories.push((target.clone(), mode_and_time(found)));
            fs::create_dir(&target)
        } else if found.is_symlink() {
            fs::read_link(&source)
                .and_then(|text| std::os::unix::fs::symlink(text, &target))
                .and_then(|()| set_time(&target, mode_and_time(found).1))
        } else {
            sharer.file(&source, &target, found)
        };
        made.map_err(|error| disk_error(&target, error))
    })?;
    for (path, (mode, time)) in directories.into_iter().rev() {
        seal_directory(&path, mode, time).map_err(|error| disk_error(&path, error))?;
    }
    Ok(print)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Method {
    /// Shares blocks but not the inode, so that an edit stays in its checkout.
    #[default]
    Reflink,
    HardLink,
    Copy,
}

/// Keeps to the best method that the file system has not refused.
#[derive(Default)]
struct Sharer {
    method: Method,
    /// By the source's inode, so that an archive's own hard links survive copying.
    copies: HashMap<u64, PathBuf>,
}

impl Sharer {
    fn file(&mut self, source: &Path, target: &Path, found: &Metadata) -> io::Result<()> {
        if let Some(first) = self.copies.get(&found.ino())
            && fs::hard_link(first, target).is_ok()
        {
            return Ok(());
        }
        if self.method == Method::HardLink {
            if fs::hard_link(source, target).is_ok() {
                return Ok(());
            }
            self.method = Method::Copy;
        }
        let (mut original, mut copy) = (File::open(source)?, File::create_new(target)?);
        if self.method == Method::Copy {
            io::copy(&mut original, &mut copy)?;
        } else if rustix::fs::ioctl_ficlone(&copy, &original).is_err() {
            self.method = Method::HardLink;
            fs::remove_file(target)?;
            return self.file(source, target, found);
        }
        if found.nlink() > 1 {
            self.copies.insert(found.ino(), target.to_owned());
        }
        copy.set_permissions(found.permissions())?;
        copy.set_modified(found.modified()?)
    }
}

fn mode_and_time(found: &Metadata) -> (u32, Timespec) {
    let (tv_sec, tv_nsec) = (found.mtime(), found.mtime_nsec());
    (found.mode() & 0o7777, Timespec { tv_sec, tv_nsec })
}

pub(super) fn times(modified: Timespec) -> Timestamps {
    Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification: modified,
    }
}

/// Of a link itself.
pub(super) fn set_time(path: &Path, modified: Timespec) -> io::Result<()> {
    Ok(rustix::fs::utimensat(
        CWD,
        path,
        &times(modified),
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

pub(super) fn seal_directory(path: &Path, mode: u32, modified: Timespec) -> io::Result<()> {
    set_time(path, modified)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Like [`files::remove`], but read-only directories go too.
pub(super) fn remove(path: &Path) -> Result<()> {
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
