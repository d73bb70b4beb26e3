//! Reads the ends of services' log files, once or as they grow.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::service::Service;

/// How much of a file is read at a time; logs grow to gigabytes.
const WINDOW: u64 = 1 << 20;
const EVIDENCE_FILES: usize = 3;
const EVIDENCE_LINES: usize = 12;
/// A stack trace can be far longer than the lines that are shown.
const LINES_SEARCHED: usize = 500;

/// The tails of a few logs, to show why a service failed: those of the daemon that `near` belongs
/// to, and then those written last.
pub fn evidence(service: &Service, since: SystemTime, near: Option<&Path>) -> Vec<String> {
    let mut files: Vec<_> = (service.log_files().into_iter())
        .filter_map(|path| {
            let kinship = near.map(|near| kinship(near, &path));
            Some((kinship, written_since(&path, since)?, path))
        })
        .collect();
    files.sort();
    let tails = files.iter().rev().filter_map(|(_, _, path)| {
        let text = last_lines_after(path, 0, LINES_SEARCHED);
        let telling: Vec<&str> = text.lines().filter(|line| is_telling(line)).collect();
        let tail = telling.rchunks(EVIDENCE_LINES).next()?.iter();
        let lines = std::iter::once(heading(path)).chain(tail.map(|line| line.to_string()));
        Some(lines.collect::<Vec<_>>())
    });
    tails.take(EVIDENCE_FILES).flatten().collect()
}

/// The last `count` lines of a file, as far as they are after its first `known` bytes.
pub fn last_lines_after(path: &Path, known: u64, count: usize) -> String {
    let read = || {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        let start = start_of_last_lines(&mut file, length, count)?;
        // A file that has shrunk was written anew.
        let known = if known <= length { known } else { 0 };
        read_range(&mut file, start.max(known), length)
    };
    String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
}

/// When the file was last written, if that was after `since`.
pub fn written_since(file: &Path, since: SystemTime) -> Option<SystemTime> {
    let written = file.metadata().ok()?.modified().ok()?;
    (written >= since).then_some(written)
}

/// A daemon's files are named alike, and lie in its node's directory.
fn kinship(one: &Path, other: &Path) -> (bool, usize) {
    let pairs = one.components().zip(other.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    (one.file_stem() == other.file_stem(), shared)
}

/// The stack frames of a JVM or of glog, and a JVM's echo of its options, would crowd out the cause.
fn is_telling(line: &str) -> bool {
    let noise = ["\tat ", "\t... ", "    @ ", "Picked up JAVA_TOOL_OPTIONS"];
    !line.trim().is_empty() && !noise.iter().any(|start| line.starts_with(start))
}

pub fn heading(path: &Path) -> String {
    format!("==> {} <==", path.display())
}

/// Remembers how far each file has been read.
pub struct Follower {
    /// How many lines of a file are shown when it is first seen.
    pub backlog: usize,
    /// Leaves an unfinished last line for the next call.
    pub whole_lines: bool,
    /// The inode and the offset.
    positions: BTreeMap<PathBuf, (u64, u64)>,
}

impl Follower {
    pub fn new(backlog: usize) -> Follower {
        Follower {
            backlog,
            whole_lines: false,
            positions: BTreeMap::new(),
        }
    }

    /// The text that is new since the last call; none if the file has gone.
    pub fn read(&mut self, path: &Path) -> String {
        let bytes = self.read_bytes(path).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn read_bytes(&mut self, path: &Path) -> std::io::Result<Vec<u8>> {
        let mut file = File::open(path)?;
        let (inode, length) = file.metadata().map(|file| (file.ino(), file.len()))?;
        let start = match self.positions.get(path) {
            Some(&(known, offset)) if known == inode && offset <= length => offset,
            // Rotated, or emptied by a restart.
            Some(_) => 0,
            None => start_of_last_lines(&mut file, length, self.backlog)?,
        };
        let mut bytes = read_range(&mut file, start, length)?;
        if self.whole_lines {
            bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
        }
        let position = (inode, start + bytes.len() as u64);
        self.positions.insert(path.to_owned(), position);
        Ok(bytes)
    }
}

fn start_of_last_lines(file: &mut File, length: u64, lines: usize) -> std::io::Result<u64> {
    let Some(mut to_skip) = lines.checked_sub(1) else {
        return Ok(length);
    };
    // The last byte ends the last line, whether or not it is a newline.
    let mut end = length.saturating_sub(1);
    while end > 0 {
        let start = end.saturating_sub(WINDOW);
        for at in memchr::memrchr_iter(b'\n', &read_range(file, start, end)?) {
            if to_skip == 0 {
                return Ok(start + at as u64 + 1);
            }
            to_skip -= 1;
        }
        end = start;
    }
    Ok(0)
}

fn read_range(file: &mut File, start: u64, end: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(end - start).read_to_end(&mut bytes)?;
    Ok(bytes)
}
