//! Copies a tree as cheaply as is safe: by hard link where that is allowed, else by reflink, else
//! byte by byte with the holes kept.

use std::fs::Metadata;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err::File;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::base::error::{Context, Error, Result};
use crate::base::parallel;
use crate::engine::task::{Meter, Task};

const THREADS: usize = 4;
/// The unit of `st_blocks`.
const SECTOR: u64 = 512;
/// How much is copied between looks for Ctrl-C.
const CHUNK: u64 = 64 << 20;

/// Enough to tell that a tree has lost a file, or that one has grown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub files: u64,
    pub bytes: u64,
}

struct Entry {
    /// Empty for the top.
    relative: PathBuf,
    metadata: Metadata,
    may_link: bool,
}

/// All that is in a directory, or one file.
pub struct Listing {
    top: PathBuf,
    entries: Vec<Entry>,
}

impl Listing {
    /// `may_link` is asked about each file, by its path from `top`.
    pub fn of(top: &Path, may_link: impl Fn(&Path) -> bool) -> Result<Listing> {
        let top = fs_err::canonicalize(top)?;
        let mut entries = Vec::new();
        for entry in WalkDir::new(&top) {
            let entry = entry?;
            let (path, metadata) = (entry.path(), fs_err::symlink_metadata(entry.path())?);
            if !metadata.is_dir() && !metadata.is_file() {
                let message = format!("{} is neither a file nor a directory", path.display());
                return Err(Error::failed(message).hint(format!(
                    "what a link leads to would not be kept; remove it, or make {} itself the link",
                    top.display()
                )));
            }
            let relative = path.strip_prefix(&top)?.to_owned();
            entries.push(Entry {
                may_link: metadata.is_file() && may_link(&relative),
                relative,
                metadata,
            });
        }
        Ok(Listing { top, entries })
    }

    pub fn count(&self) -> Count {
        Count {
            files: self.files().count() as u64,
            bytes: self.files().map(|file| file.metadata.len()).sum(),
        }
    }

    pub fn disk_bytes(&self) -> u64 {
        self.entries.iter().map(|it| on_disk(&it.metadata)).sum()
    }

    /// The disk that a copy in the existing directory `dir` takes.
    pub fn bytes_to_copy_into(&self, dir: &Path) -> Result<u64> {
        let device = fs_err::metadata(dir)?.dev();
        let probe = || tempfile::tempfile_in(dir);
        let has_reflinks = rustix::fs::ioctl_ficlone(probe()?, probe()?).is_ok();
        let is_shared = |entry: &&Entry| {
            entry.metadata.is_file()
                && entry.metadata.dev() == device
                && (entry.may_link || has_reflinks)
        };
        let copied = self.entries.iter().filter(|entry| !is_shared(entry));
        Ok(copied.map(|entry| on_disk(&entry.metadata)).sum())
    }

    /// `meter` counts the files' lengths.
    pub fn copy_to(&self, target: &Path, meter: &Meter, task: &Task) -> Result<()> {
        // Joining an empty path would add a slash, which a file cannot have.
        let at = |top: &Path, entry: &Entry| -> PathBuf {
            top.join(&entry.relative).components().collect()
        };
        for dir in self.entries.iter().filter(|it| it.metadata.is_dir()) {
            fs_err::create_dir(at(target, dir))?;
            fs_err::set_permissions(at(target, dir), dir.metadata.permissions())?;
        }
        let files: Vec<&Entry> = self.files().collect();
        let shares: Vec<_> = files.chunks(files.len().div_ceil(THREADS).max(1)).collect();
        let copied = parallel::all_at_once(&shares, |share| {
            share.iter().try_for_each(|file| {
                task.cancel.check()?;
                let (from, to) = (at(&self.top, file), at(target, file));
                if !file.may_link || std::fs::hard_link(&from, &to).is_err() {
                    copy_file(&from, &to, &file.metadata, task)
                        .context(format!("cannot copy {}", from.display()))?;
                }
                meter.add(file.metadata.len());
                Ok(())
            })
        });
        copied.into_iter().collect()
    }

    fn files(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|it| it.metadata.is_file())
    }
}

/// Kudu's containers and logs are mostly holes, which a plain copy would fill.
fn copy_file(from: &Path, to: &Path, metadata: &Metadata, task: &Task) -> Result<()> {
    let (mut from, mut to) = (File::open(from)?.into_file(), File::create(to)?.into_file());
    to.set_permissions(metadata.permissions())?;
    if rustix::fs::ioctl_ficlone(&to, &from).is_ok() {
        return Ok(());
    }
    let mut done = 0;
    while done < metadata.len() {
        task.cancel.check()?;
        let start = match rustix::fs::seek(&from, rustix::fs::SeekFrom::Data(done)) {
            Err(Errno::NXIO) => break,
            other => other?,
        };
        done = rustix::fs::seek(&from, rustix::fs::SeekFrom::Hole(start))?.min(start + CHUNK);
        from.seek(SeekFrom::Start(start))?;
        to.seek(SeekFrom::Start(start))?;
        std::io::copy(&mut (&from).take(done - start), &mut to)?;
    }
    Ok(to.set_len(metadata.len())?)
}

/// The disk of a tree's directories, and of its files that have no other link.
pub fn unshared_bytes(top: &Path) -> u64 {
    let entries = WalkDir::new(top).into_iter().flatten();
    let all = entries.filter_map(|entry| entry.path().symlink_metadata().ok());
    let own = all.filter(|it| it.is_dir() || it.nlink() == 1);
    own.map(|it| on_disk(&it)).sum()
}

fn on_disk(metadata: &Metadata) -> u64 {
    metadata.blocks() * SECTOR
}
