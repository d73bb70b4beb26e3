//! Files in parts, for mirrors that limit the size of a file.
//!
//! `NAME.part001` and on hold the bytes in order, and `NAME.parts.json` gives the size and SHA-256
//! of each and of the whole.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::files::{self, Stored};
use crate::engine::task::Task;
use crate::fetch::checksum::{Digest, Hashing};
use crate::fetch::fault::{Fault, disk_error};
use crate::fetch::net::{Client, Download};
use crate::fetch::unpack::damaged;

const INDEX_SUFFIX: &str = ".parts.json";
const MAX_PARTS: u64 = 9999;
const MAX_INDEX: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Index {
    #[serde(flatten)]
    whole: Piece,
    parts: Vec<Piece>,
}

#[derive(Serialize, Deserialize)]
struct Piece {
    size: u64,
    sha256: String,
}

impl Stored for Index {
    const VERSION: u32 = 1;
}

fn part_suffix(index: usize) -> String {
    format!(".part{:03}", index + 1)
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Writes `file` as the parts of `dest`, each of at most `max_size` bytes. The index comes last.
pub fn write(file: &Path, dest: &Path, max_size: u64) -> Result<()> {
    let size = fs_err::metadata(file)?.len();
    if max_size == 0 || size.div_ceil(max_size) > MAX_PARTS {
        let message = format!("{} would have over {MAX_PARTS} parts", dest.display());
        return Err(Error::usage(message).hint("allow larger files"));
    }
    remove(dest)?;
    fs_err::create_dir_all(dest.parent().unwrap_or(dest))?;
    let cancel = Cancel::default();
    let mut whole = Hashing::new(fs_err::File::open(file)?, &cancel);
    let mut parts = Vec::new();
    for index in 0..size.div_ceil(max_size) as usize {
        let path = suffixed(dest, &part_suffix(index));
        let mut part = Hashing::new(whole.by_ref().take(max_size), &cancel);
        File::create(&path)
            .and_then(|out| {
                io::copy(
                    &mut io::BufReader::with_capacity(1 << 20, &mut part),
                    &mut &out,
                )
            })
            .map_err(|error| disk_error(&path, error))?;
        let sums = part.finish()?;
        parts.push(Piece {
            size: sums.size,
            sha256: sums.sha256,
        });
    }
    let whole = Piece {
        size,
        sha256: whole.finish()?.sha256,
    };
    Index { whole, parts }.save(&suffixed(dest, INDEX_SUFFIX))?;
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
    let Ok(Some(Index { whole, parts })) = Index::load(&suffixed(dest, INDEX_SUFFIX)) else {
        return false;
    };
    whole.sha256 == sha256
        && parts.iter().enumerate().all(|(index, part)| {
            let found = suffixed(dest, &part_suffix(index)).metadata();
            part.size <= max_size && found.is_ok_and(|found| found.len() == part.size)
        })
}

/// Downloads the parts of `whole` and joins them in its partial file. `None` if it has no parts.
pub(super) fn join(client: &Client, whole: &Download) -> Result<Option<File>, Fault> {
    let beside = |suffix: &str| {
        let mut url = whole.url.clone();
        url.set_path(&format!("{}{suffix}", url.path()));
        url
    };
    let Some(index) = read_index(client, &beside(INDEX_SUFFIX), whole.task)? else {
        return Ok(None);
    };
    let disk = |error| Fault::disk(whole.partial, error);
    let mut paths = Vec::new();
    for (number, part) in index.parts.iter().enumerate() {
        let suffix = part_suffix(number);
        let path = suffixed(whole.partial, &suffix.replace('.', "-"));
        let download = Download {
            url: &beside(&suffix),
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
    Ok(Some(joined))
}

fn read_index(client: &Client, url: &Url, task: &Task) -> Result<Option<Index>, Fault> {
    let body = match client.page(url, MAX_INDEX, task) {
        Ok(page) => page.body,
        Err(fault) if fault.is_missing() || fault.status() == Some(403) => return Ok(None),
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
