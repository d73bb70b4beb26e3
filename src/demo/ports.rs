//! Finds a block of ports that no program is using and no other sample has claimed.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};

/// The blocks lie below the ephemeral ports, and clear of those of Impala's minicluster.
const FIRST: u16 = 12000;
const BLOCKS: u16 = 80;
const BLOCK_SIZE: u16 = 50;

/// The first port of the block that `root` has claimed, or else claims now. It keeps the block for
/// as long as it exists.
pub fn of(root: &Path) -> Result<u16> {
    claimed_by(root).next().map_or_else(|| claim(root), Ok)
}

fn claimed_by(root: &Path) -> impl Iterator<Item = u16> {
    let bases = (0..BLOCKS).map(|block| FIRST + block * BLOCK_SIZE);
    bases.filter(move |base| link(*base).read_link().is_ok_and(|owner| owner == root))
}

fn claim(root: &Path) -> Result<u16> {
    // The claim of a directory that does not exist is free for others to take.
    fs_err::create_dir_all(root)?;
    let start = RandomState::new().hash_one(root) as u16 % BLOCKS;
    (start..start + BLOCKS)
        .map(|block| FIRST + block % BLOCKS * BLOCK_SIZE)
        .find(|&base| is_free(base) && take(base, root))
        .ok_or_else(|| {
            let last = FIRST + BLOCKS * BLOCK_SIZE - 1;
            Error::failed(format!("no {BLOCK_SIZE} ports in a row are free from {FIRST} to {last}"))
                .hint("delete the samples that you no longer need; /tmp/impala-sample-*.ports link to them")
        })
}

/// Gives up the claims of a sample that is about to be deleted.
pub fn release(root: &Path) {
    for base in claimed_by(root) {
        let _ = std::fs::remove_file(link(base));
    }
}

fn is_free(base: u16) -> bool {
    (base..base + BLOCK_SIZE).all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
}

/// A sample listens on its ports only now and then, so a link to it records the claim.
fn take(base: u16, root: &Path) -> bool {
    let link = link(base);
    let is_gone = |owner: PathBuf| matches!(owner.try_exists(), Ok(false));
    if link.read_link().is_ok_and(is_gone) {
        let _ = std::fs::remove_file(&link);
    }
    std::os::unix::fs::symlink(root, link).is_ok()
}

/// Ports are the whole machine's, so this ignores TMPDIR.
fn link(base: u16) -> PathBuf {
    format!("/tmp/impala-sample-{base}.ports").into()
}
