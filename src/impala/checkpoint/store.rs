//! Where a checkout's checkpoints are kept: `<hash of the name>.json` describes each, and names the
//! directory that has its files and dumps.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::copy::{self, Count};
use crate::base::error::{Context, Error, Result, nearest};
use crate::base::files::{self, Stored};
use crate::base::paths::name_of;
use crate::engine::process::{Command, quote};
use crate::engine::task::Task;
use crate::impala::checkout;
use crate::impala::metastore::HIVE_USER;
use crate::impala::workspace::Workspace;
use crate::tools::git;
use crate::tools::postgres::Database;

const LONGEST_NAME: usize = 200;
const ID_DIGITS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub name: String,
    /// Names its directory and its databases, so that `name` is never a path or SQL.
    pub(super) id: String,
    /// In RFC 3339, UTC.
    pub saved: String,
    pub commit: Option<String>,
    /// By component.
    pub versions: BTreeMap<String, String>,
    /// Saved unasked, and deleted when newer ones take its place.
    pub automatic: bool,
    /// How many tables its metastore has.
    pub tables: u64,
    pub(super) services: BTreeMap<String, Part>,
}

/// What was saved of one service.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Part {
    pub trees: Vec<Tree>,
    pub has_database: bool,
}

/// A directory or a single file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tree {
    /// Relative to the checkout, if it is in there.
    pub path: PathBuf,
    #[serde(flatten)]
    pub count: Count,
}

impl Stored for Checkpoint {
    const VERSION: u32 = 1;
}

impl Checkpoint {
    pub fn age(&self) -> Option<Duration> {
        humantime::parse_rfc3339(&self.saved).ok()?.elapsed().ok()
    }

    /// The size of its files, whether or not it shares them.
    pub(super) fn bytes(&self) -> u64 {
        let trees = self.services.values().flat_map(|part| &part.trees);
        trees.map(|tree| tree.count.bytes).sum()
    }

    pub fn restore_command(&self) -> String {
        let restore = Command::new("buildall").args(["checkpoint", "restore"]);
        let restore = restore.arg_if(self.name.starts_with('-'), "--");
        restore.arg(&self.name).to_string()
    }

    /// The database that holds its copy of the service's.
    pub(super) fn template(&self, service: &str) -> Database {
        HIVE_USER.database(&format!("{}{service}", database_prefix(&self.id)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Store {
    pub(super) dir: PathBuf,
}

impl Store {
    /// The one that new checkpoints go to.
    pub fn of(workspace: &Workspace) -> Store {
        let root = &workspace.checkout.root;
        let Some(shared) = &workspace.settings.checkpoints.dir else {
            return Store::inside(root);
        };
        let shared = workspace.host.expand(shared, root);
        let dir = shared.join(format!("checkout-{}", hash(root.as_os_str().as_bytes())));
        Store { dir }
    }

    /// That one, and the checkout's own, which has those from before `checkpoints.dir` was set.
    pub fn all(workspace: &Workspace) -> Vec<Store> {
        let root = &workspace.checkout.root;
        let mut all = vec![Store::of(workspace), Store::inside(root)];
        all.dedup();
        all
    }

    /// The first that has the checkpoint `name`.
    pub fn holding(name: &str, workspace: &Workspace) -> Result<Store> {
        let found = Store::all(workspace).into_iter().find(|it| it.has(name));
        found.ok_or_else(|| Store::of(workspace).no_such(name))
    }

    fn inside(root: &Path) -> Store {
        let dir = lasting_dir(root).join("checkpoints");
        Store { dir }
    }

    /// Newest first. One that cannot be read is an error in its place, at the end.
    pub fn list(&self) -> Vec<Result<Checkpoint>> {
        let is_manifest = |path: &PathBuf| path.extension().is_some_and(|it| it == "json");
        let manifests = files::entries(&self.dir).filter(is_manifest);
        let mut all: Vec<_> = manifests
            .filter_map(|path| Checkpoint::load(&path).transpose())
            .collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.as_ref().ok().map(|it| it.saved.clone())));
        all
    }

    pub fn has(&self, name: &str) -> bool {
        self.manifest(name).exists()
    }

    pub fn get(&self, name: &str) -> Result<Checkpoint> {
        Checkpoint::load(&self.manifest(name))?.ok_or_else(|| self.no_such(name))
    }

    fn no_such(&self, name: &str) -> Error {
        let all: Vec<Checkpoint> = self.list().into_iter().flatten().collect();
        let hint = match nearest(name, all.iter().map(|it| it.name.as_str())) {
            Some(near) => format!("did you mean {}?", quote(near)),
            None => "`buildall checkpoint list` shows this checkout's".into(),
        };
        Error::usage(format!("there is no checkpoint {}", quote(name))).hint(hint)
    }

    /// The disk that deleting it would free. The second value is false if PostgreSQL did not answer,
    /// and its databases are left out.
    pub fn own_bytes(&self, checkpoint: &Checkpoint, task: &Task) -> (u64, bool) {
        let files = copy::unshared_bytes(&self.dir.join(&checkpoint.id));
        let databases = match checkpoint.services.values().any(|part| part.has_database) {
            true => HIVE_USER
                .databases(task, &database_prefix(&checkpoint.id))
                .ok(),
            false => Some(Vec::new()),
        };
        let bytes: u64 = databases.iter().flatten().map(|(_, bytes)| bytes).sum();
        (files + bytes, databases.is_some())
    }

    /// Makes the directory of a new checkpoint, and returns its id.
    pub(super) fn begin(&self) -> Result<String> {
        let unique = format!("{:?} {:?}", self.dir, SystemTime::now());
        let id = hash(unique.as_bytes());
        fs_err::create_dir_all(self.dir.join(&id))?;
        Ok(id)
    }

    pub(super) fn tree(&self, checkpoint: &Checkpoint, service: &str, index: usize) -> PathBuf {
        (self.dir.join(&checkpoint.id)).join(format!("{service}.{index}"))
    }

    pub(super) fn dump(&self, checkpoint: &Checkpoint, service: &str) -> PathBuf {
        (self.dir.join(&checkpoint.id)).join(format!("{service}.sql"))
    }

    /// From this instant the name means the new checkpoint.
    pub(super) fn publish(&self, checkpoint: &Checkpoint) -> Result<()> {
        checkpoint.save(&self.manifest(&checkpoint.name))
    }

    /// From this instant the checkpoint is gone. [`Store::sweep`] frees its disk.
    pub(super) fn forget(&self, name: &str) -> Result<()> {
        files::remove(&self.manifest(name))
    }

    /// Deletes the files and databases that belong to no checkpoint. While a manifest cannot be read,
    /// any of them may be its own, and all stay.
    pub(super) fn sweep(&self, task: &Task) -> Result<()> {
        let all: Vec<Checkpoint> = self.list().into_iter().collect::<Result<_>>()?;
        for dir in files::entries(&self.dir) {
            let id = name_of(&dir);
            let is_id = id.len() == ID_DIGITS && id.bytes().all(|it| it.is_ascii_hexdigit());
            if !is_id || all.iter().any(|checkpoint| checkpoint.id == id) {
                continue;
            }
            // Files first, because PostgreSQL needs room to work. The dumps go last: each is
            // created before its database, and is the only sign that there may be one.
            let inside = fs_err::read_dir(&dir)?.flatten().map(|entry| entry.path());
            let (dumps, trees): (Vec<_>, Vec<_>) =
                inside.partition(|path| path.extension().is_some_and(|it| it == "sql"));
            trees.iter().try_for_each(|tree| files::remove(tree))?;
            if !dumps.is_empty() {
                let databases = HIVE_USER.databases(task, &database_prefix(&id));
                for (database, _) in databases.context("cannot drop its databases")? {
                    database.discard(task)?;
                }
            }
            files::remove(&dir)?;
        }
        Ok(())
    }

    fn manifest(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{}.json", hash(name.as_bytes())))
    }
}

pub fn check_name(name: &str) -> Result<()> {
    let problem = match name {
        _ if name.trim().is_empty() => "is empty",
        _ if name.contains(char::is_control) => "has a control character in it",
        _ if name.chars().count() > LONGEST_NAME => "is too long",
        _ => return Ok(()),
    };
    Err(
        Error::usage(format!("the checkpoint's name {problem}")).hint(format!(
            "use one line of any text, of up to {LONGEST_NAME} characters"
        )),
    )
}

/// A directory of this checkout's own that `git clean -xdf` leaves alone.
pub(super) fn lasting_dir(root: &Path) -> PathBuf {
    git::dir(root).map_or_else(|| checkout::state_dir(root), |dir| dir.join("buildall"))
}

fn database_prefix(id: &str) -> String {
    format!("buildall_checkpoint_{id}_")
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..ID_DIGITS / 2])
}
