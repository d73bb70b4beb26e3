//! Archives to serve, and trees to compare.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};
use walkdir::WalkDir;

/// Bytes that do not compress.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = Vec::with_capacity(size + 8);
    while bytes.len() < size {
        bytes.extend_from_slice(&random.u64(..).to_le_bytes());
    }
    bytes.truncate(size);
    bytes
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A tar whose names are written as they are given, which the tar crate's builder would refuse.
#[derive(Default)]
pub struct Tar(pub Vec<u8>);

impl Tar {
    pub fn file(self, name: &str, content: &[u8]) -> Tar {
        self.entry(EntryType::Regular, name, "", content.len() as u64)
            .data(content)
    }

    pub fn link(self, kind: EntryType, name: &str, target: &str) -> Tar {
        self.entry(kind, name, target, 0)
    }

    pub fn entry(mut self, kind: EntryType, name: &str, target: &str, size: u64) -> Tar {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(0o644);
        header.set_mtime(1_600_000_000);
        header.set_cksum();
        self.0.extend_from_slice(header.as_bytes());
        self
    }

    pub fn data(mut self, content: &[u8]) -> Tar {
        self.0.extend_from_slice(content);
        self.0.resize(self.0.len().next_multiple_of(512), 0);
        self
    }

    pub fn gz(self) -> Vec<u8> {
        gzip(&self.data(&[0; 1024]).0)
    }
}

/// An archive whose directory `top` holds `content` in the file `data`.
pub fn simple(top: &str, content: &[u8]) -> Vec<u8> {
    Tar::default().file(&format!("{top}/data"), content).gz()
}

pub fn shell(dir: &Path, script: &str) -> Vec<u8> {
    let mut command = Command::new("bash");
    let output = command
        .args(["-euc", script])
        .current_dir(dir)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// Content, mode, time and links of everything below `root` but the marker.
pub fn describe(root: &Path, directory_times: bool) -> BTreeMap<PathBuf, String> {
    let mut first_name = BTreeMap::new();
    let items = WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    let items = items.map(Result::unwrap);
    (items.filter(|item| item.file_name() != "toolchain_package_version.txt"))
        .map(|item| {
            let name = item.path().strip_prefix(root).unwrap().to_owned();
            let found = item.path().symlink_metadata().unwrap();
            let content = if found.is_file() {
                let first = first_name.entry(found.ino()).or_insert(name.clone());
                format!(
                    "{} = {first:?}",
                    sha256(&std::fs::read(item.path()).unwrap())
                )
            } else {
                format!("{:?}", std::fs::read_link(item.path()).ok())
            };
            let time = (directory_times || !found.is_dir()).then(|| found.modified().unwrap());
            (name, format!("{:o} {time:?} {content}", found.mode()))
        })
        .collect()
}
