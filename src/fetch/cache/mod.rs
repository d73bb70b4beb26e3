//! The cache of downloads that all checkouts share, and the checksums that guard it.

mod check;
mod download;
mod entry;
pub mod maintenance;
mod package;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use url::Url;

use self::check::{Check, Consumer};
use self::download::{Delivery, download};
use self::entry::{Entry, FileRecord};
pub use self::package::{Package, Sharing};
use super::checksum::{Digest, Sums, sha256_of};
use super::fault::{Fault, disk_error};
use super::gzip::Gunzip;
use super::lock::{self, Access};
use super::net::Client;
use super::unpack;
use crate::base::error::{Error, Result};
use crate::base::files::{self, FileState, Stored};
use crate::base::tree;
use crate::engine::task::Task;

/// A file to get.
#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    /// What checksums and pins are kept under: the same whichever mirror has the file.
    pub origin: String,
    /// The file's name. Its extension says what the first bytes must be.
    pub name: String,
    /// In the order to try them.
    pub sources: Vec<Url>,
    pub expected: Option<Digest>,
    /// Whether a mirror may keep it in parts.
    pub may_be_split: bool,
    /// Its name in the settings' `[archives]`, if it can have an entry there.
    pub package: Option<String>,
}

impl Artifact {
    /// The command after which a repacked copy is taken in place of the original.
    pub fn accept_repacked(&self) -> Option<String> {
        let package = self.package.as_ref()?;
        Some(format!(
            "`buildall config set archives.{package}.repacked true`"
        ))
    }
}

/// In the origin of a file that the settings say is repacked. Its checksum is kept apart.
pub const REPACKED: &str = "#repacked";

#[derive(Clone, Debug)]
pub struct Cached {
    /// Copy it; a link would let an edit reach the cache.
    pub path: PathBuf,
    pub sha256: String,
    /// It was packed again from an installed copy, so `sha256` is not the origin's.
    pub repacked: bool,
}

pub struct Cache {
    root: PathBuf,
    pub client: Client,
    /// SHA-256 by origin.
    pub pins: BTreeMap<String, String>,
    /// Refuse what has no pin.
    pub locked: bool,
    /// Keeps `cache prune` away from the first use on.
    in_use: OnceLock<Result<File>>,
}

impl Cache {
    pub fn new(root: PathBuf, client: Client) -> Cache {
        Cache {
            root,
            client,
            pins: BTreeMap::new(),
            locked: false,
            in_use: OnceLock::new(),
        }
    }

    pub fn pin(&self, origin: &str) -> Option<&str> {
        self.pins.get(origin).map(String::as_str)
    }

    /// The pinned SHA-256, else the one recorded at the first download of the origin's own bytes.
    pub fn checksum(&self, origin: &str) -> Result<Option<String>> {
        match self.pin(origin) {
            Some(pin) => Ok(Some(pin.to_owned())),
            None => {
                let record = self.entry(origin).record()?;
                Ok(record.filter(|it| !it.repacked).map(|it| it.sha256))
            }
        }
    }

    /// The size that it had when it was last downloaded.
    pub fn known_size(&self, origin: &str) -> Option<u64> {
        Some(self.entry(origin).record().ok()??.size)
    }

    /// Whether a download is here. Nothing is read, so it may yet prove damaged.
    pub fn has_file(&self, origin: &str) -> bool {
        self.entry(origin).file().exists()
    }

    pub fn check_locked(&self, origin: &str) -> Result<()> {
        if self.locked && self.pin(origin).is_none() {
            let message = format!("--locked is set, and toolchain.toml does not pin {origin}");
            return Err(Error::usage(message).hint("`buildall deps lock` writes the pins"));
        }
        Ok(())
    }

    /// The file, if it is here and agrees with its checksum and its pin.
    pub fn find(&self, origin: &str) -> Result<Option<Cached>> {
        self.check_locked(origin)?;
        let entry = self.entry(origin);
        let Some(record) = entry.record()? else {
            return Ok(None);
        };
        let (path, sha256, size) = (entry.file(), record.sha256, record.size);
        let unchanged = record.stamp.is_some() && record.stamp == FileState::of(&path);
        // A cache that CI has restored has other times. Large files are hashed when they are fetched.
        let hashes_right =
            || size < 64 << 20 && std::fs::read(&path).is_ok_and(|it| sha256_of(it) == sha256);
        if self.pin(origin).is_some_and(|pin| pin != sha256) || !(unchanged || hashes_right()) {
            return Ok(None);
        }
        entry.touch();
        Ok(Some(Cached {
            path,
            sha256,
            repacked: record.repacked,
        }))
    }

    /// Drops a file and its recorded checksum.
    pub fn forget(&self, origin: &str) -> Result<()> {
        let entry = self.entry(origin);
        entry.empty()?;
        files::remove(&entry.record_path())
    }

    pub fn fetch(&self, artifact: &Artifact, task: &Task) -> Result<Cached> {
        self.fetch_checked(artifact, task, &mut |file| {
            if artifact.name.ends_with(".gz") {
                io::copy(&mut Gunzip::new(file), &mut io::sink()).map_err(unpack::damaged)?;
            }
            Ok(())
        })
    }

    /// A first download sets the checksum for good, so `validate` reads a file that has none yet.
    fn fetch_checked(
        &self,
        artifact: &Artifact,
        task: &Task,
        validate: Consumer,
    ) -> Result<Cached> {
        let (entry, _lock) = self.lock_entry(artifact, task)?;
        let as_expected = |cached: &Cached| {
            (artifact.expected.as_ref()).is_none_or(|it| *it == Digest::sha256(&cached.sha256))
        };
        if let Some(cached) = self.find(&artifact.origin)?.filter(as_expected) {
            return Ok(cached);
        }
        let is_new = artifact.expected.is_none() && self.checksum(&artifact.origin)?.is_none();
        self.obtain(artifact, &entry, task, &mut |file| {
            if is_new { validate(file) } else { Ok(()) }
        })
    }

    fn entries(&self) -> PathBuf {
        self.root.join("downloads-v1")
    }

    fn entry(&self, origin: &str) -> Entry {
        Entry::of(&self.entries(), origin)
    }

    fn lock_path(&self) -> PathBuf {
        self.root.join("downloads.lock")
    }

    fn lock_entry(&self, artifact: &Artifact, task: &Task) -> Result<(Entry, File)> {
        self.check_locked(&artifact.origin)?;
        let share = || lock::acquire(&self.lock_path(), Access::Shared, "tidying the cache", task);
        (self.in_use.get_or_init(share).as_ref()).map_err(Error::clone)?;
        let entry = self.entry(&artifact.origin);
        let lock = entry.lock(&artifact.name, task)?;
        Ok((entry, lock))
    }

    /// Gives `consume` the file from the cache or else from the network, checking it on the way.
    fn obtain(
        &self,
        artifact: &Artifact,
        entry: &Entry,
        task: &Task,
        consume: Consumer,
    ) -> Result<Cached> {
        let pin = self.pin(&artifact.origin);
        let check = |recorded: Option<&str>| {
            let recorded = recorded.map(|it| (it, "recorded at the first download"));
            let ours = pin.map(|it| (it, "pinned in toolchain.toml")).or(recorded);
            let ours = ours.map(|(sha256, whose)| (Digest::sha256(sha256), whose));
            let given = (artifact.expected.clone()).map(|it| (it, "given for this file"));
            Check {
                name: &artifact.name,
                required: ours.into_iter().chain(given).collect(),
                cancel: &task.cancel,
                mismatched: Cell::new(false),
            }
        };
        if let Some(record) = entry.record()?
            && let Ok(mut file) = File::open(entry.file())
            && pin.is_none_or(|pin| pin == record.sha256)
        {
            let (path, repacked) = (entry.file(), record.repacked);
            match check(Some(&record.sha256)).read(&mut file, consume) {
                Ok(sums) => {
                    return commit(
                        artifact,
                        entry,
                        Delivery {
                            path,
                            sums,
                            repacked,
                        },
                    );
                }
                Err(Fault::Local(error)) => return Err(error),
                Err(fault) => {
                    task.warn(format!("cannot use the cached {}: {fault}", artifact.name))
                }
            }
        }

        let check = check(self.checksum(&artifact.origin)?.as_deref());
        let delivery = match download(
            &self.client,
            artifact,
            &entry.partials(),
            &check,
            consume,
            task,
        ) {
            Err(error) if check.mismatched.get() => Err(self.advise(error, artifact, entry)),
            outcome => outcome,
        };
        let cached = commit(artifact, entry, delivery?)?;
        tree::remove(&entry.partials())?;
        Ok(cached)
    }

    fn advise(&self, error: Error, artifact: &Artifact, entry: &Entry) -> Error {
        let remedy = match self.pin(&artifact.origin) {
            Some(_) => "change its pin in toolchain.toml".to_owned(),
            None if entry.record_path().exists() => {
                format!("delete {}", entry.record_path().display())
            }
            None => return error,
        };
        let repacked = artifact.accept_repacked().map_or_else(String::new, |it| {
            format!("if your mirror repacks this archive, run {it}; ")
        });
        error.hint(format!(
            "{repacked}if the original was changed on purpose, {remedy}"
        ))
    }
}

/// The record goes first: a kill in between leaves a checksum without a file, which is harmless.
fn commit(artifact: &Artifact, entry: &Entry, delivery: Delivery) -> Result<Cached> {
    let (from, repacked) = (&delivery.path, delivery.repacked);
    let Sums { sha256, size, .. } = delivery.sums;
    let record = FileRecord {
        origin: artifact.origin.clone(),
        sha256: sha256.clone(),
        size,
        stamp: FileState::of(from),
        repacked,
    };
    record.save(&entry.record_path())?;
    let path = entry.file();
    std::fs::rename(from, &path).map_err(|error| disk_error(&path, error))?;
    Ok(Cached {
        path,
        sha256,
        repacked,
    })
}
