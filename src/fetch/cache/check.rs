//! Checking a file while it is read: its first bytes and its checksums.

use std::cell::Cell;
use std::io::Read;

use crate::base::cancel::Cancel;
use crate::fetch::checksum::{Digest, Hashing, Sums};
use crate::fetch::fault::Fault;
use crate::fetch::{gzip, unpack};

/// Reads a file while it arrives. It may be called again, and must then start afresh.
pub type Consumer<'a> = &'a mut dyn FnMut(&mut (dyn Read + Send)) -> Result<(), Fault>;

/// What a file must be like.
pub struct Check<'a> {
    pub name: &'a str,
    /// Each checksum, and where it comes from.
    pub required: Vec<(Digest, &'static str)>,
    pub cancel: &'a Cancel,
    pub mismatched: Cell<bool>,
}

impl Check<'_> {
    pub fn read(&self, file: &mut (dyn Read + Send), consume: Consumer) -> Result<Sums, Fault> {
        let mut file =
            Hashing::new(file, self.cancel).ready_for(self.required.last().map(|it| &it.0));
        let read = || {
            let mut head = Vec::new();
            (file.by_ref().take(64).read_to_end(&mut head)).map_err(unpack::damaged)?;
            check_kind(self.name, &head)?;
            consume(&mut head.as_slice().chain(&mut file))?;
            file.finish().map_err(unpack::damaged)
        };
        // A read that Ctrl-C ended says nothing about the file.
        let sums =
            read().map_err(|fault| self.cancel.check().map_or_else(Fault::Local, |()| fault))?;
        let mut required = self.required.iter();
        let mismatch = required.find_map(|(digest, whose)| sums.mismatch(digest, whose));
        self.mismatched
            .set(self.mismatched.get() || mismatch.is_some());
        mismatch.map_or(Ok(sums), |it| Err(Fault::Content(it)))
    }
}

/// Login pages and block pages often come with status 200.
fn check_kind(name: &str, head: &[u8]) -> Result<(), Fault> {
    let (kind, magic) = match name.rsplit('.').next() {
        Some("gz" | "tgz") => ("gzip", gzip::MAGIC),
        Some("xz") => ("xz", &b"\xfd7zXZ"[..]),
        Some("bz2") => ("bzip2", &b"BZh"[..]),
        Some("zip" | "jar" | "whl") => ("zip", &b"PK"[..]),
        _ => return Ok(()),
    };
    if head.starts_with(magic) {
        return Ok(());
    }
    let (text, ..) = encoding_rs::UTF_8.decode(head);
    let found = match text.trim_start().chars().next() {
        Some('<') => "an HTML page",
        None => "an empty file",
        _ => "something else",
    };
    Err(Fault::Content(format!(
        "expected a {kind} file, found {found}"
    )))
}
