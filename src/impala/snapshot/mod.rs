//! Snapshots of the warehouse and the metastore: checked whole, restored safely, and saved.

mod dump;
mod ranger;
mod rewrite;
pub mod room;
mod save;
mod schema;
mod source;
mod warehouse;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

pub use dump::Dump;
pub use ranger::Policies;
use rewrite::Rewrite;
pub use save::Save;
pub use schema::Schema;
pub use warehouse::Warehouse;

use crate::base::error::{Context, Error, Kind, Result};
use crate::base::host::Env;
use crate::engine::Action;
use crate::engine::task::Task;
use crate::impala::metastore;
use crate::impala::names::{
    DEFAULT_FS, FILESYSTEM_PREFIX, TEST_WAREHOUSE_DIR, WAREHOUSE, WAREHOUSE_LOCATION_PREFIX,
};
use crate::impala::workspace::Workspace;
use crate::tools::postgres::dump::{is_dump, script};

const WAREHOUSE_FILE: &str = "test-warehouse-SNAPSHOT.tar.gz";
const METASTORE_FILE: &str = "hive-metastore-SNAPSHOT.txt";

/// The HDFS cache directives that a dump names belong to the cluster that it came from.
/// The dump has emptied the search path by the time this runs.
const FORGET_CACHING: &str = r#"
RESET search_path;
DELETE FROM "TABLE_PARAMS" WHERE "PARAM_KEY" = 'cache_directive_id';
DELETE FROM "PARTITION_PARAMS" WHERE "PARAM_KEY" = 'cache_directive_id';
"#;

/// A pair of snapshots, or half of one.
#[derive(Clone, Debug, Default)]
pub struct Snapshots {
    pub warehouse: Option<PathBuf>,
    pub metastore: Option<PathBuf>,
}

impl Snapshots {
    /// Tells files apart by their first bytes. A directory stands for the pair that was saved in it.
    pub fn among(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let mut found = Self::default();
        let files = paths.into_iter().flat_map(|path| match path.is_dir() {
            true => vec![path.join(WAREHOUSE_FILE), path.join(METASTORE_FILE)],
            false => vec![path],
        });
        for file in files {
            if !file.is_file() {
                return Err(Error::usage(format!("there is no file {}", file.display()))
                    .hint("give snapshot files, or a directory that `snapshot save` wrote"));
            }
            let (slot, kind) = match is_archive(&file)? {
                true => (&mut found.warehouse, "archives, like a warehouse snapshot"),
                false => (&mut found.metastore, "text, like a metastore snapshot"),
            };
            if let Some(other) = slot.replace(file.clone()) {
                let (one, other) = (other.display(), file.display());
                return Err(Error::usage(format!("{one} and {other} are both {kind}"))
                    .hint("give one gzipped tar of the warehouse, one SQL dump, or both"));
            }
        }
        Ok(found)
    }

    /// Refuses what the loaders would fail on only after they have deleted the old data.
    fn check(&self, task: &Task) -> Result<()> {
        let staging = self.warehouse.as_deref().map(staging_dir).transpose()?;
        if let Some(file) = &self.metastore {
            check_metastore(task, file)?;
        }
        if let (Some(file), Some(staging)) = (&self.warehouse, staging) {
            let warehouse = check_warehouse(task, file)?;
            room::check_free(staging, warehouse.unpacked_bytes).hint(
                "the snapshot is unpacked beside itself: make room (a failed load may have left \
                 hdfs-staging-tmp there), or move it to a larger disk",
            )?;
            let schema = Schema::since(task, &warehouse.commit)?;
            if schema != Schema::Same && self.metastore.is_some() {
                let commit = warehouse.commit.escape_debug();
                task.warn(format!(
                    "the snapshot is from {commit}: {}",
                    schema.consequence()
                ));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub enum SnapshotAction {
    Check(Snapshots),
    RestoreMetastore(PathBuf),
    Save(Save),
}

impl Action<Workspace> for SnapshotAction {
    fn describe(&self) -> String {
        match self {
            SnapshotAction::Check(Snapshots {
                warehouse,
                metastore,
            }) => {
                let files = warehouse
                    .iter()
                    .chain(metastore)
                    .map(|file| file.display().to_string());
                format!("check all of {}", files.collect::<Vec<_>>().join(" and "))
            }
            SnapshotAction::RestoreMetastore(file) => {
                format!(
                    "restore {} into a scratch database, and swap that in",
                    file.display()
                )
            }
            SnapshotAction::Save(save) => format!("save both snapshots in {}", save.dir.display()),
        }
    }

    fn perform(&self, _: &Workspace, task: &Task) -> Result<()> {
        match self {
            SnapshotAction::Check(snapshots) => snapshots.check(task),
            SnapshotAction::RestoreMetastore(file) => restore_metastore(task, file),
            SnapshotAction::Save(save) => save.perform(task),
        }
    }
}

pub fn check_warehouse(task: &Task, file: &Path) -> Result<Warehouse> {
    let top = warehouse_top(&task.env);
    source::read(task, file, |archive| warehouse::check(archive, &top))
        .map_err(|error| refusal(error, "warehouse", file))
}

pub fn check_metastore(task: &Task, file: &Path) -> Result<Dump> {
    source::read(task, file, |file| dump::check(script(file)?))
        .map_err(|error| refusal(error, "metastore", file))
}

/// Whether it is gzipped, and not a dump.
fn is_archive(file: &Path) -> Result<bool> {
    let mut file = BufReader::new(fs_err::File::open(file)?);
    let is_gzipped = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let holds_dump = script(file).is_ok_and(|mut it| it.fill_buf().is_ok_and(is_dump));
    Ok(is_gzipped && !holds_dump)
}

fn refusal(error: Error, kind: &str, file: &Path) -> Error {
    if error.kind == Kind::Interrupted {
        return error;
    }
    let error = error.context(format!(
        "{} is not a usable {kind} snapshot",
        file.display()
    ));
    match error.hint {
        Some(_) => error,
        None => error.hint("download it again, or make a pair with `buildall snapshot save`"),
    }
}

/// The directory in which Impala's loader will unpack `file`, if it can.
fn staging_dir(file: &Path) -> Result<&Path> {
    if file
        .to_string_lossy()
        .contains(|c: char| c.is_whitespace() || "*?[".contains(c))
    {
        let message = format!("the path {file:?} has a blank or a wildcard in it");
        return Err(Error::usage(message)
            .hint("Impala's loader would split it after deleting the warehouse; move the file"));
    }
    let dir = file.parent().unwrap_or(Path::new("/"));
    room::check_writable(dir)
        .hint("the snapshot is unpacked beside itself: copy it to a directory of your own")?;
    Ok(dir)
}

fn restore_metastore(task: &Task, file: &Path) -> Result<()> {
    // Again, because a whole build may have passed since the first check.
    check_metastore(task, file)?;
    let var = |name| task.env.get(name).map(str::to_owned);
    let rewrite = Rewrite {
        user: var("USER")
            .or_else(|| var("LOGNAME"))
            .unwrap_or_else(|| rewrite::BUILD_USER.into()),
        filesystem: (var(FILESYSTEM_PREFIX).or_else(|| var(DEFAULT_FS)))
            .unwrap_or_else(|| rewrite::BUILD_FILESYSTEM.into()),
        location_prefix: var(WAREHOUSE_LOCATION_PREFIX).unwrap_or_default(),
        warehouse: warehouse_dir(&task.env).into(),
    };
    metastore::database(&task.env)?.replace(task, |psql| {
        let mut psql = std::io::BufWriter::new(psql);
        source::read(task, file, |file| rewrite.stream(script(file)?, &mut psql))?;
        psql.write_all(FORGET_CACHING.as_bytes())?;
        Ok(psql.flush()?)
    })
}

fn warehouse_dir(env: &Env) -> &str {
    env.get(TEST_WAREHOUSE_DIR)
        .unwrap_or(WAREHOUSE)
        .trim_end_matches('/')
}

/// The warehouse's directory in an archive.
fn warehouse_top(env: &Env) -> PathBuf {
    warehouse_dir(env).trim_start_matches('/').into()
}
