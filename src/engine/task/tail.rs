//! Reads lines from a file while children append to it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rustix::fs::OFlags;

const CHUNK: usize = 64 << 10;
/// Output without newlines is cut into lines of about this size, to bound memory.
const LONGEST_LINE: usize = 1 << 20;
/// A flood of output must not keep the caller from noticing Ctrl-C.
const MOST_AT_ONCE: u64 = 1 << 20;

pub struct Tail {
    file: File,
    offset: u64,
    unfinished: Vec<u8>,
}

impl Tail {
    pub fn new() -> io::Result<Tail> {
        let file = tempfile::tempfile()?;
        rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(Tail {
            file,
            offset: 0,
            unfinished: Vec::new(),
        })
    }

    pub fn writer(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// Passes on the lines that have been completed since the last call.
    pub fn read_lines(&mut self, each_line: &mut impl FnMut(&str)) {
        self.read_to(self.length().min(self.offset + MOST_AT_ONCE), each_line);
    }

    /// Passes on all that is there now. What a daemon adds later is not waited for.
    pub fn finish(mut self, each_line: &mut impl FnMut(&str)) {
        self.read_to(self.length(), each_line);
        if !self.unfinished.is_empty() {
            each_line(&String::from_utf8_lossy(&self.unfinished));
        }
    }

    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |file| file.len())
    }

    fn read_to(&mut self, end: u64, each_line: &mut impl FnMut(&str)) {
        if end < self.offset {
            // `echo … >/dev/stderr` opens the file anew and empties it.
            self.offset = 0;
        }
        let mut chunk = vec![0; CHUNK];
        while self.offset < end {
            let Ok(count @ 1..) = self.file.read_at(&mut chunk, self.offset) else {
                return;
            };
            self.offset += count as u64;
            for piece in chunk[..count].split_inclusive(|&byte| byte == b'\n') {
                self.unfinished.extend_from_slice(piece);
                if piece.ends_with(b"\n") || self.unfinished.len() >= LONGEST_LINE {
                    let line = String::from_utf8_lossy(&self.unfinished);
                    each_line(line.trim_end_matches(['\n', '\r']));
                    self.unfinished.clear();
                }
            }
        }
    }
}
