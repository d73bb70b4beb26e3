//! The warehouse snapshot: a gzipped tar of `test-warehouse/`, checked as a stream.

use std::io::{self, BufRead, Read};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use crate::base::error::{Context, Error, Result};
use crate::fetch::gzip::Gunzip;

/// The file in the warehouse that names the commit whose schemas the data has.
pub const COMMIT_FILE: &str = "githash.txt";
const DISK_BLOCK: u64 = 4096;
const TAR_BLOCK: u64 = 512;
/// The default of dfs.namenode.fs-limits.max-component-length.
const LONGEST_NAME: usize = 255;
const DAMAGED: &str = "it is cut short or damaged";

/// What a whole archive holds.
#[derive(Debug, Default, Serialize)]
pub struct Warehouse {
    pub commit: String,
    pub files: u64,
    /// The disk space that it takes when unpacked.
    pub unpacked_bytes: u64,
}

/// Reads an archive to its last checksum. `top` is the directory that Impala's loader looks in.
pub fn check(mut source: impl BufRead, top: &Path) -> Result<Warehouse> {
    match source.fill_buf()? {
        [0x1f, 0x8b, ..] => {}
        [] => return Err(Error::failed("it is empty")),
        _ => return Err(Error::failed("it is not a gzipped tar archive")),
    }
    let commit_file = top.join(COMMIT_FILE);
    let mut archive = tar::Archive::new(Gunzip::new(source));
    let mut warehouse = Warehouse::default();
    let mut commit = None;
    let mut first = None;
    for entry in archive.entries().context(DAMAGED)? {
        let mut entry = entry.map_err(damaged)?;
        let path = inside(&entry.path().context(DAMAGED)?)?;
        if path.starts_with(top) {
            check_name(&path)?;
        }
        let is_file = entry.header().entry_type().is_file();
        warehouse.files += u64::from(is_file);
        let on_disk = entry
            .size()
            .max(1)
            .div_ceil(DISK_BLOCK)
            .saturating_mul(DISK_BLOCK);
        warehouse.unpacked_bytes = warehouse.unpacked_bytes.saturating_add(on_disk);
        if is_file && path == commit_file {
            let mut text = Vec::new();
            entry
                .by_ref()
                .take(200)
                .read_to_end(&mut text)
                .context(DAMAGED)?;
            commit = Some(String::from_utf8_lossy(&text).trim().to_owned());
        } else if is_file {
            first.get_or_insert(path);
        }
    }
    // The tar crate takes the end of the file for the end of the archive, and stops before gzip's CRC.
    let rest = io::copy(&mut archive.into_inner(), &mut io::sink()).context(DAMAGED)?;
    if rest < TAR_BLOCK {
        return Err(Error::failed(format!(
            "{DAMAGED}: tar's closing blocks are missing"
        )));
    }
    warehouse.commit = commit.ok_or_else(|| {
        let found = first.map(|path| format!("its first file is {}", path.display()));
        Error::failed(format!("it has no {}", commit_file.display())).evidence(found)
    })?;
    Ok(warehouse)
}

/// The tar crate quotes the bytes that it could not read, which may be anything.
fn damaged(error: io::Error) -> Error {
    let cause: String = error
        .to_string()
        .chars()
        .filter(|c| !c.is_control())
        .take(80)
        .collect();
    Error::failed(format!("{DAMAGED}: {cause}"))
}

/// Refuses a name on which the upload would fail. Those of its directories count too, since an
/// archive need not have entries for them.
fn check_name(path: &Path) -> Result<()> {
    let mut names = path.iter();
    let problem = match path.to_str() {
        None => "is not UTF-8",
        Some(text) if text.contains(':') => "has a colon in it",
        _ if names.clone().any(|name| name == ".snapshot") => "uses the reserved name .snapshot",
        _ if names.any(|name| name.len() > LONGEST_NAME) => "has a part of over 255 bytes",
        _ => return Ok(()),
    };
    Err(
        Error::failed(format!("HDFS would refuse {path:?}, which {problem}"))
            .hint("unpack the archive, rename or delete that entry, and pack it again"),
    )
}

/// An entry's path as GNU tar unpacks it.
fn inside(path: &Path) -> Result<PathBuf> {
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(Error::failed(format!(
            "its entry {path:?} leaves the directory"
        )));
    }
    Ok(path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)))
        .collect())
}
