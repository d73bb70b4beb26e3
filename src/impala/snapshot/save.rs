//! Saves the running cluster's warehouse and metastore as a pair that Impala's loaders accept.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use walkdir::WalkDir;

use super::source::Metered;
use super::warehouse::COMMIT_FILE;
use super::{METASTORE_FILE, WAREHOUSE_FILE, room, schema, warehouse_dir, warehouse_top};
use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::base::paths::behind_links;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::metastore;
use crate::impala::names::FILESYSTEM_PREFIX;

/// Has a fixed name, so that a save removes what a killed one left.
const STAGING: &str = ".buildall-saving";

#[derive(Clone, Debug, PartialEq)]
pub struct Save {
    pub dir: PathBuf,
    /// The revision that the data was loaded at.
    pub commit: String,
}

impl Save {
    pub fn files(&self) -> [PathBuf; 2] {
        [WAREHOUSE_FILE, METASTORE_FILE].map(|name| self.dir.join(name))
    }

    pub fn perform(&self, task: &Task) -> Result<()> {
        let staging = self.dir.join(STAGING);
        files::remove(&staging)?;
        fs_err::create_dir_all(&staging)?;
        let saved = self
            .stage(task, &staging)
            .and_then(|()| self.publish(task, &staging));
        saved.and(files::remove(&staging))
    }

    fn stage(&self, task: &Task, staging: &Path) -> Result<()> {
        let commit = schema::commit(task, &self.commit)?;
        let dump = staging.join(METASTORE_FILE);
        metastore::database(&task.env)?.dump(task, fs_err::File::create(&dump)?.into())?;
        super::check_metastore(task, &dump).hint("load data first: `buildall -testdata`")?;

        let top = warehouse_top(&task.env);
        let copy = staging.join(&top);
        fetch(task, staging, &copy)?;
        fs_err::write(copy.join(COMMIT_FILE), format!("{commit}\n"))?;
        let packed = pack(task, staging, &top);
        task.cancel.check().and(packed)
    }

    /// The old dump goes first: a kill can leave half a pair, but never one half of each of two.
    fn publish(&self, task: &Task, staging: &Path) -> Result<()> {
        for name in [WAREHOUSE_FILE, METASTORE_FILE] {
            File::open(staging.join(name))?.sync_all()?;
        }
        let old_dump = self.dir.join(METASTORE_FILE);
        if old_dump.is_file() {
            files::remove(&fs_err::canonicalize(old_dump)?)?;
        }
        for name in [WAREHOUSE_FILE, METASTORE_FILE] {
            let (staged, path) = (staging.join(name), self.dir.join(name));
            let size = indicatif::HumanBytes(fs_err::metadata(&staged)?.len());
            deliver(&staged, &path)?;
            task.summarize(format!("Saved {} ({size})", path.display()));
        }
        Ok(())
    }
}

/// A pipe or a device is written to, and of a link only the file that it leads to is replaced.
fn deliver(staged: &Path, path: &Path) -> Result<()> {
    let copy_into = |out: &mut dyn Write| std::io::copy(&mut fs_err::File::open(staged)?, out);
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        copy_into(&mut fs_err::OpenOptions::new().write(true).open(path)?)?;
        return Ok(());
    }
    let target = behind_links(path);
    if fs_err::rename(staged, &target).is_err() {
        // The link leads to another disk.
        let mut copy = tempfile::Builder::new()
            .permissions(fs_err::metadata(staged)?.permissions())
            .tempfile_in(target.parent().unwrap_or(path))?;
        copy_into(&mut copy)?;
        copy.persist(&target)?;
    }
    Ok(())
}

/// Copies the warehouse out of the cluster's filesystem.
fn fetch(task: &Task, staging: &Path, copy: &Path) -> Result<()> {
    let prefix = task.env.get(FILESYSTEM_PREFIX).unwrap_or_default();
    let warehouse = format!("{prefix}{}", warehouse_dir(&task.env));
    let hadoop = |action: &str| Command::new("hadoop").args(["fs", action]);

    let usage = task.read(&hadoop("-du").args(["-s", &warehouse]));
    let usage = usage.context(format!("cannot read {warehouse}"))?;
    let size = usage
        .lines()
        .rev()
        .find_map(|line| line.split(' ').next()?.parse::<u64>().ok());
    let size = size.ok_or_else(|| {
        Error::failed("`hadoop fs -du` printed no size").evidence(usage.lines().take(5))
    })?;
    room::check_free(staging, size.saturating_mul(2))
        .hint("saving needs room for a copy of the warehouse and for its archive")?;

    fs_err::create_dir_all(copy.parent().unwrap_or(staging))?;
    task.run(&hadoop("-get").arg(&warehouse).arg(copy))
}

fn pack(task: &Task, staging: &Path, top: &Path) -> Result<()> {
    let entries: Vec<_> = WalkDir::new(staging.join(top))
        .sort_by_file_name()
        .into_iter()
        .collect::<Result<_, _>>()?;
    let files = entries
        .iter()
        .filter_map(|entry| entry.metadata().ok())
        .filter(|it| it.is_file());
    let meter = task.meter(WAREHOUSE_FILE, Some(files.map(|file| file.len()).sum()));

    let out = BufWriter::new(fs_err::File::create(staging.join(WAREHOUSE_FILE))?);
    // Most of a warehouse is in formats that are compressed already.
    let mut archive = tar::Builder::new(GzEncoder::new(out, Compression::new(2)));
    for entry in &entries {
        let name = entry.path().strip_prefix(staging)?;
        if entry.file_type().is_file() {
            let mut header = tar::Header::new_gnu();
            header.set_metadata(&fs_err::metadata(entry.path())?);
            let content = Metered {
                inner: fs_err::File::open(entry.path())?,
                meter: &meter,
                task,
            };
            archive.append_data(&mut header, name, content)?;
        } else {
            archive.append_path_with_name(entry.path(), name)?;
        }
    }
    Ok(archive.into_inner()?.finish()?.flush()?)
}
