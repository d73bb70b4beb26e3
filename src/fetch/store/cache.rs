//! The cache of downloads that all checkouts share, and the checksums that guard it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use url::Url;

use super::digest::{Digest, Hashing, Sums, sha256_of};
use super::entry::{Entry, Record};
use super::gzip::{self, Gunzip};
use super::lock::{self, Access};
use super::manifest::Manifest;
use super::{split, tree, unpack};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::files::{self, FileState, Stored};
use crate::base::host::Host;
use crate::base::secret::SafeUrl;
use crate::engine::task::Task;
use crate::fetch::net::{Client, Download, Fault, disk_error};
use crate::impala::settings::Settings;
use crate::impala::workspace::Workspace;

#[derive(Clone, Debug)]
pub struct Want {
    /// What checksums and pins are kept under: the same whichever mirror has the file.
    pub origin: String,
    /// The file's name. Its extension says what the first bytes must be.
    pub name: String,
    /// In the order to try them.
    pub sources: Vec<Url>,
    pub expected: Option<Digest>,
}

#[derive(Clone, Debug)]
pub struct Cached {
    /// Copy it; a link would let an edit reach the cache.
    pub path: PathBuf,
    pub sha256: String,
}

/// Reads a file while it arrives. It may be called again, and must then start afresh.
pub(super) type Consumer<'a> = &'a mut dyn FnMut(&mut (dyn Read + Send)) -> Result<(), Fault>;

pub struct Cache {
    pub(super) root: PathBuf,
    client: Client,
    pins: BTreeMap<String, String>,
    locked: bool,
    /// Keeps `cache prune` away from the first use on.
    in_use: OnceLock<Result<File>>,
}

impl Cache {
    /// With the checkout's pins.
    pub fn open(workspace: &Workspace) -> Result<Cache> {
        Ok(Cache {
            pins: Manifest::of_checkout(&workspace.checkout.root)?.checksums,
            locked: workspace.settings.locked,
            ..Cache::standalone(&workspace.host, &workspace.settings)
        })
    }

    /// For files that belong to no checkout.
    pub fn standalone(host: &Host, settings: &Settings) -> Cache {
        Cache {
            root: settings.cache.path(host),
            client: Client::new(host, settings),
            pins: BTreeMap::new(),
            locked: false,
            in_use: OnceLock::new(),
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn pin(&self, origin: &str) -> Option<&str> {
        self.pins.get(origin).map(String::as_str)
    }

    /// The pinned SHA-256, else the one recorded at the first download.
    pub fn checksum(&self, origin: &str) -> Result<Option<String>> {
        match self.pin(origin) {
            Some(pin) => Ok(Some(pin.to_owned())),
            None => Ok(self.entry(origin).record()?.map(|record| record.sha256)),
        }
    }

    /// The size that it had when it was last downloaded.
    pub fn known_size(&self, origin: &str) -> Option<u64> {
        Some(self.entry(origin).record().ok()??.size)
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
        let Some(Record {
            sha256,
            size,
            stamp,
            ..
        }) = entry.record()?
        else {
            return Ok(None);
        };
        let path = entry.file();
        let unchanged = stamp.is_some() && stamp == FileState::of(&path);
        // A cache that CI has restored has other times. Large files are hashed when they are fetched.
        let hashes_right =
            || size < 64 << 20 && std::fs::read(&path).is_ok_and(|it| sha256_of(it) == sha256);
        if self.pin(origin).is_some_and(|pin| pin != sha256) || !(unchanged || hashes_right()) {
            return Ok(None);
        }
        entry.touch();
        Ok(Some(Cached { path, sha256 }))
    }

    /// Drops a file and its recorded checksum.
    pub fn forget(&self, origin: &str) -> Result<()> {
        let entry = self.entry(origin);
        entry.empty()?;
        files::remove(&entry.record_path())
    }

    pub fn fetch(&self, want: &Want, task: &Task) -> Result<Cached> {
        self.fetch_vetted(want, false, task, &mut |file| {
            if want.name.ends_with(".gz") {
                io::copy(&mut Gunzip::new(file), &mut io::sink()).map_err(unpack::damaged)?;
            }
            Ok(())
        })
    }

    /// A first download sets the checksum for good, so `vet` reads a file that none vouches for.
    pub(super) fn fetch_vetted(
        &self,
        want: &Want,
        maybe_split: bool,
        task: &Task,
        vet: Consumer,
    ) -> Result<Cached> {
        let (entry, _lock) = self.hold(want, task)?;
        let as_expected = |cached: &Cached| {
            (want.expected.as_ref()).is_none_or(|it| *it == Digest::sha256(&cached.sha256))
        };
        if let Some(cached) = self.find(&want.origin)?.filter(as_expected) {
            return Ok(cached);
        }
        let unvouched = want.expected.is_none() && self.checksum(&want.origin)?.is_none();
        self.obtain(want, &entry, maybe_split, task, &mut |file| {
            if unvouched { vet(file) } else { Ok(()) }
        })
    }

    pub(super) fn entries(&self) -> PathBuf {
        self.root.join("downloads-v1")
    }

    pub(super) fn entry(&self, origin: &str) -> Entry {
        Entry::of(&self.entries(), origin)
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.root.join("downloads.lock")
    }

    pub(super) fn hold(&self, want: &Want, task: &Task) -> Result<(Entry, File)> {
        self.check_locked(&want.origin)?;
        let share = || lock::acquire(&self.lock_path(), Access::Shared, "tidying the cache", task);
        (self.in_use.get_or_init(share).as_ref()).map_err(Error::clone)?;
        let entry = self.entry(&want.origin);
        let lock = entry.lock(&want.name, task)?;
        Ok((entry, lock))
    }

    /// Gives `consume` the file from the cache or else the network, checking it on the way.
    pub(super) fn obtain(
        &self,
        want: &Want,
        entry: &Entry,
        maybe_split: bool,
        task: &Task,
        consume: Consumer,
    ) -> Result<Cached> {
        let check = Check {
            want,
            required: self.requirements(want, entry)?,
            cancel: &task.cancel,
        };
        if let Some(record) = entry.record()?
            && let Ok(mut file) = File::open(entry.file())
            && self
                .pin(&want.origin)
                .is_none_or(|pin| pin == record.sha256)
        {
            match check.read(&mut file, consume) {
                Ok(sums) => return commit(want, entry, &entry.file(), sums),
                Err(Fault::Local(error)) => return Err(error),
                Err(fault) => task.warn(format!("cannot use the cached {}: {fault}", want.name)),
            }
        }

        let partials = entry.partials();
        let meter = task.meter(&want.name, None);
        let mut attempt = |url: &Url| {
            std::fs::create_dir_all(&partials).map_err(|error| Fault::disk(&partials, error))?;
            let partial = partials.join(&sha256_of(SafeUrl(url).to_string())[..16]);
            let download = Download {
                url,
                partial: &partial,
                checksummed: !check.required.is_empty(),
                meter: &meter,
                cancel: &task.cancel,
            };
            let sums = match download.run(&self.client, |file| check.read(file, consume)) {
                // Object stores answer 403 for a key that they do not have.
                Err(fault)
                    if maybe_split && (fault.is_missing() || fault.status() == Some(403)) =>
                {
                    let mut joined = split::join(&self.client, &download)?.ok_or(fault)?;
                    check.read(&mut joined, consume)?
                }
                outcome => outcome?,
            };
            task.log(format!(
                "downloaded {} (SHA-256 {})",
                SafeUrl(url),
                sums.sha256
            ));
            Ok((partial, sums))
        };
        let logged = |url: &Url| {
            attempt(url).inspect_err(|fault: &Fault| task.log(format!("{}: {fault}", SafeUrl(url))))
        };
        let fetched = (self.client).first_of(&want.name, &want.sources, &task.cancel, logged);
        let (partial, sums) = fetched.map_err(|error| self.advise(error, want, entry))?;
        let cached = commit(want, entry, &partial, sums)?;
        tree::remove(&partials)?;
        Ok(cached)
    }

    fn requirements(&self, want: &Want, entry: &Entry) -> Result<Vec<(Digest, &'static str)>> {
        let ours = match self.pin(&want.origin) {
            Some(pin) => Some((pin.to_owned(), "pinned in toolchain.toml")),
            None => (entry.record()?).map(|it| (it.sha256, "recorded at the first download")),
        };
        let ours = ours.map(|(sha256, whose)| (Digest::sha256(&sha256), whose));
        let given = (want.expected.clone()).map(|digest| (digest, "given for this file"));
        Ok(ours.into_iter().chain(given).collect())
    }

    fn advise(&self, error: Error, want: &Want, entry: &Entry) -> Error {
        if !error
            .evidence
            .iter()
            .any(|it| it.contains("checksum mismatch"))
        {
            return error;
        }
        let remedy = match self.pin(&want.origin) {
            Some(_) => "change its pin in toolchain.toml".to_owned(),
            None if entry.record_path().exists() => {
                format!("delete {}", entry.record_path().display())
            }
            None => return error,
        };
        error.hint(format!(
            "if your mirror repacks this archive, set `repacked = true` under [archives.NAME]; \
             if the original was changed on purpose, {remedy}"
        ))
    }
}

/// The record goes first: a kill in between leaves a checksum without a file, which is harmless.
fn commit(want: &Want, entry: &Entry, from: &Path, sums: Sums) -> Result<Cached> {
    let Sums { sha256, size, .. } = sums;
    let record = Record {
        origin: want.origin.clone(),
        sha256: sha256.clone(),
        size,
        stamp: FileState::of(from),
    };
    record.save(&entry.record_path())?;
    let path = entry.file();
    std::fs::rename(from, &path).map_err(|error| disk_error(&path, error))?;
    Ok(Cached { path, sha256 })
}

/// What a file must be like.
struct Check<'a> {
    want: &'a Want,
    required: Vec<(Digest, &'static str)>,
    cancel: &'a Cancel,
}

impl Check<'_> {
    fn read(&self, file: &mut (dyn Read + Send), consume: Consumer) -> Result<Sums, Fault> {
        let mut file = Hashing::new(file, self.cancel).ready_for(self.want.expected.as_ref());
        let read = || {
            let mut head = Vec::new();
            (file.by_ref().take(64).read_to_end(&mut head)).map_err(unpack::damaged)?;
            check_kind(&self.want.name, &head)?;
            consume(&mut head.as_slice().chain(&mut file))?;
            file.finish().map_err(unpack::damaged)
        };
        // A read that Ctrl-C ended says nothing about the file.
        let sums =
            read().map_err(|fault| self.cancel.check().map_or_else(Fault::Local, |()| fault))?;
        let mut required = self.required.iter();
        match required.find_map(|(digest, whose)| sums.mismatch(digest, whose)) {
            Some(mismatch) => Err(Fault::Content(mismatch)),
            None => Ok(sums),
        }
    }
}

/// Login pages and block pages often come with status 200.
fn check_kind(name: &str, head: &[u8]) -> Result<(), Fault> {
    let (kind, magic) = match name.rsplit('.').next() {
        Some("gz" | "tgz") => ("gzip", gzip::MAGIC),
        Some("bz2") => ("bzip2", &b"BZh"[..]),
        Some("zip" | "jar" | "whl") => ("zip", &b"PK"[..]),
        _ => return Ok(()),
    };
    if head.starts_with(magic) {
        return Ok(());
    }
    let text = String::from_utf8_lossy(head);
    let found = match text
        .trim_start_matches('\u{feff}')
        .trim_start()
        .chars()
        .next()
    {
        Some('<') => "an HTML page",
        None => "an empty file",
        _ => "something else",
    };
    Err(Fault::Content(format!(
        "expected a {kind} file, found {found}"
    )))
}
