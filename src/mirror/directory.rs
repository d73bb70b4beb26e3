//! The directory of a mirror, and the manifest of what was put in it.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::base::error::{Context, Error, Result};
use crate::base::files::{self, Stored};
use crate::engine::task::Task;
use crate::fetch::split;
use crate::impala::settings::mirrors::MirrorKind;

const MANIFEST: &str = "buildall-mirror.json";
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

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Manifest {
    files: BTreeMap<String, Item>,
}

impl Stored for Manifest {
    const VERSION: u32 = 1;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub sha256: String,
    pub size: u64,
}

/// What one sync did.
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
        let stored = match self.part_size(kind, path, item.size) {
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
        task.cancel.check()?;
        if !Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Error::failed(format!(
                "{path} would lie outside the mirror"
            )));
        }
        if self.keeps(kind, path, Some(sha256)) {
            return Ok(());
        }
        let key = format!("{kind}/{path}");
        let (file, size) = (self.dir.join(&key), fs_err::metadata(source)?.len());
        let dir = file.parent().unwrap_or(&self.dir);
        fs_err::create_dir_all(dir)?;
        if let Some(part_size) = self.part_size(kind, path, size) {
            split::write(source, &file, part_size)?;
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
            },
        );
        Ok(())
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

    /// Only buildall can join parts, and it looks for them only in place of an archive.
    fn part_size(&self, kind: MirrorKind, path: &str, size: u64) -> Option<u64> {
        let archive = matches!(kind, MirrorKind::Toolchain | MirrorKind::Apache)
            && !path.ends_with(".jar")
            && !path.contains("/maven/");
        self.max_file_size.filter(|&limit| archive && size > limit)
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
