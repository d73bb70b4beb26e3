//! `.ninja_deps`, the binary log in which ninja keeps what each compile read.
//!
//! After the signature and a version come records, each led by its size. A path record is the
//! path, padded with NULs, and the complement of its number. A record with the size's top bit
//! set is an output's number, a time stamp and the numbers of its inputs.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::compile_commands::Unit;
use super::includes::{FileId, Includes};
use crate::base::error::{Error, Result};
use crate::base::files::read_if_present;

const SIGNATURE: &[u8] = b"# ninjadeps\n";
const IS_DEPS: u32 = 1 << 31;

pub fn read(root: &Path, units: &[Unit]) -> Result<Includes> {
    let mut includes = Includes::default();
    let path = root.join(".ninja_deps");
    let Some(bytes) = read_if_present(&path)?.filter(|bytes| !bytes.is_empty()) else {
        return Ok(includes);
    };
    let (mut rest, stamp_words) = match bytes.strip_prefix(SIGNATURE).and_then(split_word) {
        Some((3, rest)) => (rest, 1),
        Some((4, rest)) => (rest, 2),
        _ => {
            let message = format!(
                "{} is not a ninja deps log of version 3 or 4",
                path.display()
            );
            return Err(Error::failed(message).hint("if it is damaged, the next build replaces it"));
        }
    };

    let mut files: Vec<FileId> = Vec::new();
    let mut latest: HashMap<FileId, &[[u8; 4]]> = HashMap::new();
    // Like ninja, keep what precedes a torn record: a build may be running, or was killed.
    while let Some((size, tail)) = split_word(rest)
        && let Some((record, tail)) = tail.split_at_checked((size & !IS_DEPS) as usize)
    {
        rest = tail;
        if size & IS_DEPS == 0 {
            let Some((padded, check)) = record.split_last_chunk() else {
                break;
            };
            if !u32::from_ne_bytes(*check) as usize != files.len() {
                break;
            }
            let length = memchr::memchr(0, padded).unwrap_or(padded.len());
            files.push(includes.intern(root, &padded[..length]));
        } else if let Some((output, tail)) = record.as_chunks().0.split_first()
            && let Some(output) = lookup(&files, output)
            && let Some(inputs) = tail.get(stamp_words..)
        {
            latest.insert(output, inputs);
        }
    }

    for (index, unit) in units.iter().enumerate() {
        let object = includes.intern(root, unit.object.as_os_str().as_bytes());
        if let Some(inputs) = latest.get(&object) {
            let inputs = inputs.iter().filter_map(|input| lookup(&files, input));
            includes.record(index, unit, inputs.collect());
        }
    }
    Ok(includes)
}

fn split_word(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (word, rest) = bytes.split_first_chunk()?;
    Some((u32::from_ne_bytes(*word), rest))
}

fn lookup(files: &[FileId], number: &[u8; 4]) -> Option<FileId> {
    files.get(u32::from_ne_bytes(*number) as usize).copied()
}
