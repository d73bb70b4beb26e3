//! Checksums, computed while the bytes pass.

use std::io::{self, Read};
use std::path::Path;

use sha2::digest::DynDigest;
use sha2::{Digest as _, Sha256};

use crate::base::cancel::Cancel;
use crate::base::error::Result;

/// A checksum that someone else gives. Package indexes use all of these algorithms.
#[derive(Clone, Debug, PartialEq)]
pub struct Digest {
    algorithm: String,
    hex: String,
}

type Hasher = Box<dyn DynDigest + Send>;

fn hasher(algorithm: &str) -> Option<Hasher> {
    Some(match algorithm {
        "md5" => Box::new(md5::Md5::new()),
        "sha1" => Box::new(sha1::Sha1::new()),
        "sha224" => Box::new(sha2::Sha224::new()),
        "sha256" => Box::new(Sha256::new()),
        "sha384" => Box::new(sha2::Sha384::new()),
        "sha512" => Box::new(sha2::Sha512::new()),
        _ => return None,
    })
}

impl Digest {
    /// `None` for an unknown algorithm.
    pub fn parse(algorithm: &str, hex: &str) -> Option<Digest> {
        let (algorithm, hex) = (algorithm.to_ascii_lowercase(), hex.to_ascii_lowercase());
        hasher(&algorithm).map(|_| Digest { algorithm, hex })
    }

    pub fn sha256(hex: &str) -> Digest {
        Digest {
            algorithm: "sha256".into(),
            hex: hex.to_ascii_lowercase(),
        }
    }

    fn is_sha256(&self) -> bool {
        self.algorithm == "sha256"
    }
}

pub fn sha256_of(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A file's SHA-256, and the SHA-1 that Maven asks for, from one reading.
pub fn sha256_and_sha1(path: &Path, cancel: &Cancel) -> Result<(String, String)> {
    let mut file = Hashing::new(fs_err::File::open(path)?, cancel);
    file.other = hasher("sha1");
    let sums = file.finish();
    cancel.check()?;
    let Sums { sha256, other, .. } = sums?;
    Ok((sha256, other.unwrap_or_default()))
}

pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub struct Sums {
    pub sha256: String,
    /// By the expected digest's algorithm, if that is another.
    other: Option<String>,
    pub size: u64,
}

impl Sums {
    /// How these differ from `expected`, if they do. `whose` says where that comes from.
    pub fn mismatch(&self, expected: &Digest, whose: &str) -> Option<String> {
        let Digest { algorithm, hex } = expected;
        let other = self.other.as_ref().filter(|_| !expected.is_sha256());
        let found = other.unwrap_or(&self.sha256);
        (hex != found).then(|| {
            format!("checksum mismatch: expected {algorithm} {hex} ({whose}), found {found}")
        })
    }
}

/// Hashes what is read through it, and stops when the run is cancelled.
pub struct Hashing<'a, R> {
    source: R,
    sha256: Sha256,
    other: Option<Hasher>,
    size: u64,
    cancel: &'a Cancel,
}

impl<'a, R: Read> Hashing<'a, R> {
    pub fn new(source: R, cancel: &'a Cancel) -> Self {
        Hashing {
            source,
            sha256: Sha256::new(),
            other: None,
            size: 0,
            cancel,
        }
    }

    /// Also computes whatever it takes to check `expected`.
    pub fn ready_for(mut self, expected: Option<&Digest>) -> Self {
        let other = expected.filter(|digest| !digest.is_sha256());
        self.other = other.and_then(|digest| hasher(&digest.algorithm));
        self
    }

    /// Reads what is left.
    pub fn finish(mut self) -> io::Result<Sums> {
        let mut buffer = vec![0; 128 << 10];
        while self.read(&mut buffer)? > 0 {}
        Ok(Sums {
            sha256: hex::encode(self.sha256.finalize()),
            other: self.other.map(|other| hex::encode(other.finalize())),
            size: self.size,
        })
    }
}

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.cancel.check()).map_err(|error| io::Error::other(error.message))?;
        let count = self.source.read(buffer)?;
        sha2::Digest::update(&mut self.sha256, &buffer[..count]);
        if let Some(other) = &mut self.other {
            other.update(&buffer[..count]);
        }
        self.size += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_both_sums() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "abc").unwrap();
        let (sha256, sha1) = sha256_and_sha1(file.path(), &Cancel::default()).unwrap();
        assert_eq!(sha256, sha256_of("abc"));
        assert_eq!(sha1, "a9993e364706816aba3e25717850c26c9cd0d89d");
    }
}
