//! Files in parts, for mirrors that limit the size of a file.
//!
//! `NAME.part001` and on hold the bytes in order, and `NAME.parts.json` gives the size and SHA-256
//! of each and of the whole. A repacked archive is always stored so, even in one part: the list says
//! that it is repacked, and nothing that asks for `NAME` can take it for the original.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::files::{self, Stored};
use crate::engine::task::Task;
use crate::fetch::checksum::{Digest, Hashing, Sums};
use crate::fetch::fault::{Fault, disk_error};
use crate::fetch::net::{Client, Download};
use crate::fetch::unpack::damaged;

pub const INDEX_SUFFIX: &str = ".parts.json";
const MAX_PARTS: u64 = 9999;
const MAX_INDEX: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct Index {
    #[serde(flatten)]
    pub whole: Piece,
    pub parts: Vec<Piece>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repacked: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub size: u64,
    pub sha256: String,
}

impl Stored for Index {
    /// Version 2 added `repacked`.
    const VERSION: u32 = 2;

    /// The oldest that can say it, so that older releases read all that they can trust.
    fn version(&self) -> u32 {
        if self.repacked { Index::VERSION } else { 1 }
    }
}

impl Index {
    /// Cuts the `size` bytes of `source` into parts of at most `max_size`, which `each` may read.
    pub fn cut(
        source: impl Read,
        size: u64,
        max_size: u64,
        cancel: &Cancel,
        mut each: impl FnMut(usize, &mut dyn Read) -> Result<()>,
    ) -> Result<Index> {
        if max_size == 0 || size.div_ceil(max_size) > MAX_PARTS {
            let message = format!("a file of {size} bytes would have over {MAX_PARTS} parts");
            return Err(Error::usage(message).hint("allow larger files"));
        }
        let piece = |Sums { size, sha256, .. }| Piece { size, sha256 };
        let (mut whole, mut parts) = (Hashing::new(source, cancel), Vec::new());
        for number in 0..size.div_ceil(max_size) as usize {
            let mut part = Hashing::new(whole.by_ref().take(max_size), cancel);
            let sums = each(number, &mut part).and_then(|()| Ok(part.finish()?));
            cancel.check()?;
            parts.push(piece(sums?));
        }
        let whole = piece(whole.finish()?);
        Ok(Index {
            whole,
            parts,
            repacked: false,
        })
    }

    /// The list of the file `dest`, if that is stored in parts.
    pub fn of(dest: &Path) -> Option<Index> {
        Index::load(&suffixed(dest, INDEX_SUFFIX)).ok()?
    }
}

/// Of the part with this number, counted from 0.
pub fn part_suffix(number: usize) -> String {
    format!(".part{:03}", number + 1)
}

pub fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Writes `file` as the parts of `dest`, each of at most `max_size` bytes. The index comes last.
pub fn write(
    file: &Path,
    dest: &Path,
    max_size: u64,
    repacked: bool,
    cancel: &Cancel,
) -> Result<()> {
    remove(dest)?;
    let (source, size) = (fs_err::File::open(file)?, fs_err::metadata(file)?.len());
    let index = Index::cut(source, size, max_size, cancel, |number, part| {
        let path = suffixed(dest, &part_suffix(number));
        let mut part = io::BufReader::with_capacity(1 << 20, part);
        let copied = File::create(&path).and_then(|mut out| io::copy(&mut part, &mut out));
        copied.map(drop).map_err(|error| disk_error(&path, error))
    })?;
    files::write_atomic(
        &suffixed(dest, INDEX_SUFFIX),
        Index { repacked, ..index }.to_json()?,
    )?;
    files::remove(dest)
}

/// Removes the parts of `dest`, if it has any.
pub fn remove(dest: &Path) -> Result<()> {
    files::remove(&suffixed(dest, INDEX_SUFFIX))?;
    let parts = (0..).map(|index| suffixed(dest, &part_suffix(index)));
    (parts.take_while(|part| part.exists())).try_for_each(|part| files::remove(&part))
}

/// Whether [`write`] has nothing to do for a file with this checksum.
pub fn is_written(dest: &Path, sha256: &str, max_size: u64) -> bool {
    let Some(Index { whole, parts, .. }) = Index::of(dest) else {
        return false;
    };
    whole.sha256 == sha256
        && parts.iter().enumerate().all(|(index, part)| {
            let found = suffixed(dest, &part_suffix(index)).metadata();
            part.size <= max_size && found.is_ok_and(|found| found.len() == part.size)
        })
}

fn beside(url: &Url, suffix: &str) -> Url {
    let mut url = url.clone();
    url.set_path(&format!("{}{suffix}", url.path()));
    url
}

/// Downloads the parts of `whole` and joins them in its partial file.
pub(super) fn join(client: &Client, whole: &Download, index: &Index) -> Result<File, Fault> {
    let disk = |error| Fault::disk(whole.partial, error);
    let mut paths = Vec::new();
    for (number, part) in index.parts.iter().enumerate() {
        let suffix = part_suffix(number);
        let path = suffixed(whole.partial, &suffix.replace('.', "-"));
        let download = Download {
            url: &beside(whole.url, &suffix),
            partial: &path,
            checksummed: true,
            ..*whole
        };
        let here =
            File::open(&path).is_ok_and(|file| verify(file, part, &whole.task.cancel).is_ok());
        if !here {
            let fetched = download.run(client, |bytes| verify(bytes, part, &whole.task.cancel));
            fetched.map_err(|fault| match fault {
                Fault::Content(why) => Fault::Content(format!("{}: {why}", &suffix[1..])),
                _ if fault.is_missing() => Fault::Content(format!("{} is missing", &suffix[1..])),
                _ => fault,
            })?;
        }
        paths.push(path);
    }
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(true);
    let mut joined = options.open(whole.partial).map_err(disk)?;
    for path in paths {
        whole.task.cancel.check()?;
        io::copy(&mut File::open(path).map_err(disk)?, &mut joined).map_err(disk)?;
    }
    joined.rewind().map_err(disk)?;
    verify(&joined, &index.whole, &whole.task.cancel)?;
    joined.rewind().map_err(disk)?;
    Ok(joined)
}

/// The list of parts of the file at `url`, if it has one.
pub fn read_index(client: &Client, url: &Url, task: &Task) -> Result<Option<Index>, Fault> {
    let body = match client.page(&beside(url, INDEX_SUFFIX), MAX_INDEX, task) {
        Ok(page) => page.body,
        Err(fault) if fault.may_be_missing() => return Ok(None),
        Err(fault) => return Err(fault),
    };
    // Some servers have a page for every address.
    let Ok(json) = serde_json::from_slice::<serde_json::Value>(&body) else {
        return Ok(None);
    };
    match json["version"].as_u64() {
        Some(version) if version > Index::VERSION.into() => Err(Fault::Content(format!(
            "its parts have format version {version}, which needs a newer buildall"
        ))),
        _ => serde_json::from_value(json)
            .map(Some)
            .map_err(|error| Fault::Content(format!("its list of parts is damaged: {error}"))),
    }
}

fn verify(bytes: impl Read, piece: &Piece, cancel: &Cancel) -> Result<(), Fault> {
    let sums = Hashing::new(bytes, cancel).finish();
    cancel.check()?;
    let expected = Digest::sha256(&piece.sha256);
    match sums
        .map_err(damaged)?
        .mismatch(&expected, "in the list of parts")
    {
        Some(mismatch) => Err(Fault::Content(mismatch)),
        None => Ok(()),
    }
}
