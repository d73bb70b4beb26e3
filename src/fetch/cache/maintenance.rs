//! Looking after the cache: what it holds, whether that is sound, and making room.
//!
//! Checkouts have links to the cache's files or copies of them, never a path into it, so nothing
//! that is removed here can break one.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde::Serialize;
use walkdir::WalkDir;

use super::Cache;
use super::entry::{Entry, TreeRecord};
use crate::base::error::{Error, Result};
use crate::base::files::{self, Stored};
use crate::base::parallel::all_or_report;
use crate::base::paths::name_of;
use crate::base::tree;
use crate::engine::task::Task;
use crate::fetch::checksum::Hashing;
use crate::fetch::fault::{Fault, disk_error};
use crate::fetch::fingerprint::Fingerprint;
use crate::fetch::lock::{self, Access};
use crate::fetch::unpack::{cleared_bits, unpack};

/// What one origin takes up.
#[derive(Serialize)]
pub struct Usage {
    pub origin: String,
    pub download_bytes: u64,
    pub unpacked_bytes: u64,
    pub partial_bytes: u64,
    #[serde(skip)]
    pub last_used: SystemTime,
    #[serde(skip)]
    entry: Entry,
}

impl Usage {
    pub fn bytes(&self) -> u64 {
        self.download_bytes + self.unpacked_bytes + self.partial_bytes
    }

    fn of(entry: Entry) -> Usage {
        let name = name_of(&entry.dir);
        let (record, tree) = (entry.record().ok().flatten(), entry.tree_record());
        Usage {
            origin: record.map_or(name.into_owned(), |record| record.origin),
            download_bytes: bytes_in(&entry.file()),
            unpacked_bytes: tree.map_or_else(|| bytes_in(&entry.tree()), |it| it.fingerprint.bytes),
            partial_bytes: bytes_in(&entry.partials()),
            last_used: entry.last_used(),
            entry,
        }
    }
}

fn bytes_in(path: &Path) -> u64 {
    let found = WalkDir::new(path).into_iter().flatten();
    let files = found.filter_map(|item| item.metadata().ok().filter(|it| it.is_file()));
    files.map(|file| file.len()).sum()
}

impl Cache {
    pub fn dir(&self) -> &Path {
        &self.root
    }

    /// Everything that takes up space, the longest unused first.
    pub fn usage(&self) -> Vec<Usage> {
        files::entries(&self.entries())
            .filter(|dir| dir.is_dir() && !dir.is_symlink())
            .map(|dir| Usage::of(Entry { dir }))
            .filter(|usage| usage.bytes() > 0)
            .sorted_by_key(|usage| usage.last_used)
            .collect()
    }

    /// Removes what has not been used for `max_age`, then the oldest until `max_size` is met.
    pub fn prune(
        &self,
        max_age: Option<Duration>,
        max_size: Option<u64>,
        task: &Task,
    ) -> Result<Vec<Usage>> {
        let _alone = self.lock_out_others(task)?;
        let mut all = self.usage();
        let mut size: u64 = all.iter().map(Usage::bytes).sum();
        let mut removed = 0;
        for usage in &all {
            let age = usage.last_used.elapsed().unwrap_or_default();
            if max_age.is_none_or(|max| age < max) && max_size.is_none_or(|max| size <= max) {
                break;
            }
            task.cancel.check()?;
            usage.entry.empty()?;
            size -= usage.bytes();
            removed += 1;
        }
        all.truncate(removed);
        Ok(all)
    }

    /// Reads everything. Returns how many entries there are, and a line for each that was repaired.
    pub fn verify(&self, threads: usize, task: &Task) -> Result<(usize, Vec<String>)> {
        let _alone = self.lock_out_others(task)?;
        let all = self.usage();

        let repairs = all_or_report(task.for_each(&all, threads, |usage| {
            let repair = repair(&usage.entry, task);
            task.cancel.check()?;

            Ok(repair?.map(|what| format!("{}: {what}", usage.origin)))
        }))?;
        Ok((all.len(), repairs.into_iter().flatten().collect()))
    }

    fn lock_out_others(&self, task: &Task) -> Result<File> {
        lock::acquire(
            &self.lock_path(),
            Access::Exclusive,
            "using the cache",
            task,
        )
    }
}

fn repair(entry: &Entry, task: &Task) -> Result<Option<&'static str>> {
    let record = match entry.record() {
        Err(error) if error.kind == crate::base::error::Kind::Failed => {
            entry.empty()?;
            files::remove(&entry.record_path())?;
            return Ok(Some(
                "its checksum record was damaged; it will be downloaded again",
            ));
        }
        other => other?,
    };
    let (Some(record), Ok(file)) = (record, File::open(entry.file())) else {
        // An unfinished download; a tree without its archive cannot be checked.
        return entry.drop_tree().map(|()| None);
    };
    let sums = Hashing::new(file, &task.cancel).finish();
    task.cancel.check()?;
    if !sums.is_ok_and(|sums| sums.sha256 == record.sha256) {
        entry.empty()?;
        return Ok(Some(
            "the download was damaged; it will be downloaded again",
        ));
    }
    match entry.tree_record() {
        Some(tree) if tree.sha256 == record.sha256 && tree.cleared_bits == cleared_bits() => {
            repair_tree(entry, tree, task)
        }
        _ => entry.drop_tree().map(|()| None),
    }
}

/// A changed file is replaced and not rewritten: in a checkout that links it, it may be someone's work.
fn repair_tree(entry: &Entry, mut record: TreeRecord, task: &Task) -> Result<Option<&'static str>> {
    let fresh = entry.partials().join("tree");
    fs_err::create_dir_all(entry.partials())?;
    let mut archive = fs_err::File::open(entry.file())?;
    let mut archive = Hashing::new(&mut archive, &task.cancel);
    unpack(&mut archive, record.top.as_deref(), &fresh).map_err(|fault| match fault {
        Fault::Local(error) => error,
        other => Error::failed(other),
    })?;
    let right = Fingerprint::of_content(&fresh, &task.cancel)?;
    let sound = Fingerprint::of_content(&entry.tree(), &task.cancel).is_ok_and(|it| it == right);
    task.cancel.check()?;
    if !sound {
        record.fingerprint = Fingerprint::of(&fresh, &task.cancel)?;
        entry.drop_tree()?;
        std::fs::rename(&fresh, entry.tree()).map_err(|error| disk_error(&fresh, error))?;
        record.save(&entry.tree_record_path())?;
    }
    tree::remove(&entry.partials())?;
    Ok((!sound).then_some(
        "its unpacked files were damaged and have been unpacked again; a checkout that shares \
         them is mended by `buildall deps toolchain --refresh NAME`",
    ))
}
