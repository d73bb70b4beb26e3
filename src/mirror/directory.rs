//! The directory of a mirror, and the manifest of what was put in it.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use walkdir::WalkDir;

use super::manifest::{Item, MANIFEST, Manifest, can_be_split};
use crate::base::error::{Context, Error, Result};
use crate::base::files::{self, Stored};
use crate::engine::task::Task;
use crate::fetch::cache::Cached;
use crate::fetch::split;
use crate::impala::settings::mirrors::MirrorKind;

/// How the name of a file starts until it is whole, here and in [`files::write_atomic`].
const STAGED: &str = ".buildall-";

/// Files are only ever added or replaced, so that one directory can serve many branches.
pub struct MirrorDir {
    dir: PathBuf,
    max_file_size: Option<u64>,
    state: Mutex<State>,
    /// Held, since two writers would each lose the other's manifest.
    _lock: File,
}

struct State {
    manifest: Manifest,
    /// The files that this sync wanted, and whether it had to add them.
    wanted: BTreeMap<String, bool>,
}

/// What one sync did.
#[derive(serde::Serialize)]
pub struct Tally {
    pub added: usize,
    pub added_bytes: u64,
    pub kept: usize,
}

impl MirrorDir {
    pub fn open(dir: &Path, max_file_size: Option<u64>) -> Result<MirrorDir> {
        for kind in MirrorKind::ALL {
            fs_err::create_dir_all(dir.join(kind.name()))?;
        }
        let lock = File::create(dir.join(".lock"))
            .context(format!("cannot write to {}", dir.display()))?;
        lock.try_lock().map_err(|_| {
            Error::failed(format!("another sync is writing to {}", dir.display()))
                .hint("wait for it to end")
        })?;
        sweep(dir)?;
        let manifest = Manifest::load(&dir.join(MANIFEST))?.unwrap_or_default();
        Ok(MirrorDir {
            dir: dir.into(),
            max_file_size,
            state: Mutex::new(State {
                manifest,
                wanted: BTreeMap::new(),
            }),
            _lock: lock,
        })
    }

    /// Whether the file is there, as it should be stored and with this checksum if one is given.
    pub fn keeps(&self, kind: MirrorKind, path: &str, sha256: Option<&str>) -> bool {
        let key = format!("{kind}/{path}");
        let Some(item) = self.state().manifest.files.get(&key).cloned() else {
            return false;
        };
        let file = self.dir.join(&key);
        let stored = match self.part_size(&key, item.size, item.repacked) {
            Some(part_size) => split::is_written(&file, &item.sha256, part_size),
            None => file.metadata().is_ok_and(|file| file.len() == item.size),
        };
        let kept = stored && sha256.is_none_or(|sha256| sha256 == item.sha256);
        if kept {
            self.state().wanted.entry(key).or_insert(false);
        }
        kept
    }

    /// Copies `source` in, unless it is there already.
    pub fn put(
        &self,
        kind: MirrorKind,
        path: &str,
        source: &Path,
        sha256: &str,
        task: &Task,
    ) -> Result<()> {
        let file = Cached {
            path: source.into(),
            sha256: sha256.into(),
            repacked: false,
        };
        self.put_cached(kind, path, &file, task)
    }

    /// The same, for a file that may be a repacked copy. That never replaces an original.
    pub fn put_cached(
        &self,
        kind: MirrorKind,
        path: &str,
        file: &Cached,
        task: &Task,
    ) -> Result<()> {
        let (source, sha256, repacked) = (&file.path, file.sha256.as_str(), file.repacked);
        task.cancel.check()?;
        if !Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Error::failed(format!(
                "{path} would lie outside the mirror"
            )));
        }
        if self.keeps(kind, path, Some(sha256).filter(|_| !repacked)) {
            return Ok(());
        }
        let key = format!("{kind}/{path}");
        if repacked && self.has_original(&key) {
            self.state().wanted.entry(key).or_insert(false);
            return Ok(());
        }
        let (file, size) = (self.dir.join(&key), fs_err::metadata(source)?.len());
        let dir = file.parent().unwrap_or(&self.dir);
        fs_err::create_dir_all(dir)?;
        if let Some(part_size) = self.part_size(&key, size, repacked) {
            split::write(source, &file, part_size, repacked, &task.cancel)?;
        } else {
            if self.max_file_size.is_some_and(|limit| size > limit) {
                task.warn(format!(
                    "{key} is over the size limit, but only archives can be split"
                ));
            }
            copy(source, &file, dir).context(format!("cannot write {}", file.display()))?;
            split::remove(&file)?;
        }
        task.log(format!("added {key}"));
        let mut state = self.state();
        state.wanted.insert(key.clone(), true);
        state.manifest.files.insert(
            key,
            Item {
                sha256: sha256.into(),
                size,
                repacked,
            },
        );
        Ok(())
    }

    /// Whether the origin's own bytes are there, whole or in parts of any size.
    fn has_original(&self, key: &str) -> bool {
        let (file, state) = (self.dir.join(key), self.state());
        state.manifest.files.get(key).is_some_and(|item| {
            let is_whole = file.metadata().is_ok_and(|it| it.len() == item.size);
            !item.repacked && (is_whole || split::is_written(&file, &item.sha256, u64::MAX))
        })
    }

    pub fn has_repacked(&self, kind: MirrorKind, path: &str) -> bool {
        let files = &self.state().manifest.files;
        files
            .get(&format!("{kind}/{path}"))
            .is_some_and(|item| item.repacked)
    }

    /// A file for work in progress, on the mirror's own disk. The next sync removes it after a kill.
    pub fn temporary_file(&self) -> Result<tempfile::NamedTempFile> {
        Ok(tempfile::Builder::new()
            .prefix(STAGED)
            .tempfile_in(&self.dir)?)
    }

    /// Writes a page or a checksum, if its text has changed.
    pub fn write(&self, kind: MirrorKind, path: &str, text: &str) -> Result<()> {
        let file = self.path(kind, path);
        if std::fs::read(&file).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        files::write_atomic(&file, text)
    }

    pub fn path(&self, kind: MirrorKind, path: &str) -> PathBuf {
        self.dir.join(kind.name()).join(path)
    }

    /// The files of one kind that this sync or an earlier one put here.
    pub fn items(&self, kind: MirrorKind) -> Vec<(String, Item)> {
        let (prefix, state) = (format!("{kind}/"), self.state());
        let items = state
            .manifest
            .files
            .iter()
            .filter(|(key, _)| self.dir.join(key).is_file());
        items
            .filter_map(|(key, item)| Some((key.strip_prefix(&prefix)?.into(), item.clone())))
            .collect()
    }

    pub fn save(&self) -> Result<()> {
        let (path, state) = (self.dir.join(MANIFEST), self.state());
        if Manifest::load(&path)?.as_ref() != Some(&state.manifest) {
            state.manifest.save(&path)?;
        }
        Ok(())
    }

    pub fn tally(&self) -> Tally {
        let State { manifest, wanted } = &*self.state();
        let added = || {
            manifest
                .files
                .iter()
                .filter(|(key, _)| wanted.get(*key) == Some(&true))
        };
        Tally {
            added: added().count(),
            added_bytes: added().map(|(_, item)| item.size).sum(),
            kept: wanted.len() - added().count(),
        }
    }

    fn part_size(&self, key: &str, size: u64, repacked: bool) -> Option<u64> {
        let limit = self
            .max_file_size
            .filter(|&limit| can_be_split(key) && size > limit);
        limit.or(repacked.then_some(u64::MAX))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn copy(source: &Path, file: &Path, dir: &Path) -> std::io::Result<()> {
    let mut staged = tempfile::Builder::new()
        .prefix(STAGED)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(dir)?;
    std::io::copy(&mut File::open(source)?, staged.as_file_mut())?;
    staged.persist(file)?;
    Ok(())
}

/// Removes the files that a killed sync was writing.
fn sweep(dir: &Path) -> Result<()> {
    let below = MirrorKind::ALL.map(|kind| WalkDir::new(dir.join(kind.name())));
    let walks = below.into_iter().chain([WalkDir::new(dir).max_depth(1)]);
    for entry in walks.flatten().flatten() {
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_file() && name.starts_with(STAGED) {
            files::remove(entry.path())?;
        }
    }
    Ok(())
}
