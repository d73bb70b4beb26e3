//! Looking inside a source distribution.

use std::io::{self, Read};
use std::path::Path;

use crate::fetch::gzip::Gunzip;

const MAX_MEMBER_BYTES: u64 = 1 << 20;

/// Whether the file ends as its format must. A script that writes in place
/// leaves, when interrupted, the first part of a file under the right name.
pub fn is_whole(name: &str, bytes: &[u8]) -> bool {
    if name.ends_with(".xz") {
        bytes.ends_with(b"YZ")
    } else if name.ends_with(".zip") || name.ends_with(".jar") {
        // The end record is followed by a comment of at most 64 KiB.
        let tail = &bytes[bytes.len().saturating_sub(66 << 10)..];
        memchr::memmem::rfind(tail, b"PK\x05\x06").is_some_and(|at| at + 22 <= tail.len())
    } else if name.ends_with(".bz2") {
        // A 48-bit mark and a 32-bit checksum, then up to seven bits of padding.
        const END_MARK: u128 = 0x1772_4538_5090;
        let tail = bytes.last_chunk().copied().map_or(0, u128::from_be_bytes);
        (32..40).any(|shift| (tail >> shift) & ((1 << 48) - 1) == END_MARK)
    } else {
        io::copy(&mut Gunzip::new(bytes), &mut io::sink()).is_ok()
    }
}

/// The Python versions that a `.tar.gz` says it runs on.
pub fn requires_python(sdist: &Path) -> Option<String> {
    let metadata = member(sdist, "PKG-INFO")?;
    let mut headers = metadata.lines().take_while(|line| !line.is_empty());
    headers.find_map(|line| Some(line.strip_prefix("Requires-Python:")?.trim().into()))
}

/// What pip installs in order to build a `.tar.gz`, beyond setuptools and wheel.
pub fn build_requirements(sdist: &Path) -> Option<Vec<String>> {
    let project: toml::Table = member(sdist, "pyproject.toml")?.parse().ok()?;
    project
        .get("build-system")?
        .get("requires")?
        .clone()
        .try_into()
        .ok()
}

/// The text of a file in the archive's top directory.
fn member(sdist: &Path, name: &str) -> Option<String> {
    let mut archive = tar::Archive::new(Gunzip::new(std::fs::File::open(sdist).ok()?));
    let entry = archive
        .entries()
        .ok()?
        .map_while(Result::ok)
        .find(|entry| {
            entry
                .path()
                .is_ok_and(|path| path.ends_with(name) && path.components().count() == 2)
        })?;
    let mut bytes = Vec::new();
    entry.take(MAX_MEMBER_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn every_gzip_member_must_be_whole() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(b"half").unwrap();
        let two = gzip.finish().unwrap().repeat(2);
        assert!(is_whole("a-1.tar.gz", &two));
        assert!(!is_whole("a-1.tar.gz", &two[..two.len() - 1]));
    }
}
