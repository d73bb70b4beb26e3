//! Finds the files that crashes left, and tells their kinds apart by content.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Serialize, Serializer};
use walkdir::WalkDir;

use crate::base::error::{Error, Result};
use crate::impala::checkout::Checkout;
use crate::impala::names::{BACKEND_DIR, FRONTEND_DIR, JAVA_DIR, TESTS_DIR};

/// Where daemons and tests have their working directories, and how deep to look in each.
const WORKING_DIRS: [(&str, usize); 5] = [
    ("", 1),
    (BACKEND_DIR, 5),
    (FRONTEND_DIR, 1),
    (JAVA_DIR, 2),
    (TESTS_DIR, 2),
];
/// The `e_type` of a core file, at byte 16 of a little-endian ELF header.
const ELF_CORE: [u8; 2] = [4, 0];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Minidump,
    Core,
    HsErr,
}

#[derive(Serialize)]
pub struct CrashDump {
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub kind: Kind,
    #[serde(serialize_with = "rfc3339")]
    written: SystemTime,
}

impl CrashDump {
    pub fn named(file: &Path) -> Result<CrashDump> {
        fs_err::metadata(file).map_err(Error::usage)?;
        CrashDump::at(file).ok_or_else(|| {
            let file = file.display();
            Error::usage(format!(
                "{file} is not a minidump, a core file or an hs_err file"
            ))
            .hint("if it is compressed, unpack it first")
        })
    }

    fn at(file: &Path) -> Option<CrashDump> {
        let found = file.metadata().ok().filter(|found| found.is_file())?;
        let mut start = Vec::new();
        let opened = std::fs::File::open(file).ok()?;
        opened.take(256).read_to_end(&mut start).ok()?;
        let kind = if start.starts_with(b"MDMP") {
            Kind::Minidump
        } else if start.starts_with(b"\x7fELF") && start.get(16..18) == Some(&ELF_CORE) {
            Kind::Core
        } else if start.starts_with(b"#") && memchr::memmem::find(&start, b"Java Runtime").is_some()
        {
            Kind::HsErr
        } else {
            return None;
        };
        Some(CrashDump {
            file: file.to_owned(),
            kind,
            written: found.modified().ok()?.max(SystemTime::UNIX_EPOCH),
        })
    }
}

impl fmt::Display for CrashDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Minidump => "minidump",
            Kind::Core => "core file",
            Kind::HsErr => "JVM crash",
        };
        let age = indicatif::HumanDuration(self.written.elapsed().unwrap_or_default());
        write!(f, "{} ({kind}, {age} ago)", self.file.display())
    }
}

pub fn newest_first(checkout: &Checkout) -> Vec<CrashDump> {
    let working =
        WORKING_DIRS.map(|(dir, depth)| WalkDir::new(checkout.path(dir)).max_depth(depth));
    let walks = working
        .into_iter()
        .chain([WalkDir::new(checkout.logs_dir())]);
    let mut dumps: Vec<CrashDump> = (walks.flatten().flatten())
        .filter(|entry| may_be_dump(&entry.file_name().to_string_lossy()))
        .filter_map(|entry| CrashDump::at(entry.path()))
        .collect();
    dumps.sort_by(|a, b| (b.written, &b.file).cmp(&(a.written, &a.file)));
    dumps.dedup_by(|a, b| a.file == b.file);
    dumps
}

fn may_be_dump(name: &str) -> bool {
    name.contains("core") || name.starts_with("hs_err") || name.ends_with(".dmp")
}

fn lossy<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

fn rfc3339<S: Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&humantime::format_rfc3339_seconds(*time))
}
