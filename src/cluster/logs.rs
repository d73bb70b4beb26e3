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

/// The tails of the logs written last, to show why a service failed. `first` goes before the others.
pub fn evidence(service: &Service, since: SystemTime, first: Option<&Path>) -> Vec<String> {
    let mut files: Vec<_> = (service.log_files().into_iter())
        .filter_map(|path| {
            let file = path.metadata().ok().filter(|file| file.len() > 0)?;
            let written = file.modified().ok().filter(|written| *written >= since)?;
            Some((Some(path.as_path()) == first, written, path))
        })
        .collect();
    files.sort();
    let mut lines = Vec::new();
    for (_, _, path) in files.iter().rev().take(EVIDENCE_FILES) {
        lines.push(heading(path));
        let tail = Follower::new(EVIDENCE_LINES).read(path);
        lines.extend(tail.lines().map(str::to_owned));
    }
    lines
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
