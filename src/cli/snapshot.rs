//! `buildall snapshot`.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use indicatif::HumanBytes;
use serde::Serialize;

use super::{App, Output, Work};
use crate::base::error::{Error, Result};
use crate::driver::Plan;
use crate::engine::task::Task;
use crate::impala::cluster::ClusterTable;
use crate::impala::plan;
use crate::impala::request::{Flag, Flags};
use crate::impala::snapshot::{self, Dump, Save, Schema, Snapshots, Warehouse};

/// Save, check and restore snapshots of the test warehouse and the metastore.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall snapshot save ~/snapshots/monday
  buildall snapshot inspect warehouse.tar.gz metastore.txt
  buildall snapshot load ~/snapshots/monday")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write this checkout's data as a pair of files that Impala's own loaders accept too.
    Save {
        /// Where the pair goes.
        #[arg(value_hint = ValueHint::DirPath)]
        dir: PathBuf,
        /// The commit that the data was loaded at.
        #[arg(long, value_name = "REV", default_value = "HEAD")]
        commit: String,
        /// Replace a pair that is already there.
        #[arg(long)]
        overwrite: bool,
    },
    /// Replace this checkout's data with a snapshot's. Restarts the services and builds nothing.
    Load(Files),
    /// Check snapshots whole, and show their sizes, their commit and whether the schemas have moved.
    Inspect(Files),
}

#[derive(clap::Args)]
struct Files {
    /// A directory that `save` wrote, or a warehouse snapshot, a metastore snapshot or both.
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
}

impl Files {
    fn find(&self, app: &App) -> Result<Snapshots> {
        Snapshots::among(self.paths.iter().map(|path| app.host.absolute(path)))
    }
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    match args.command {
        Command::Save {
            dir,
            commit,
            overwrite,
        } => {
            let dir = app.host.absolute(&dir);
            save(Save { dir, commit }, overwrite)
        }
        Command::Load(files) => load(app, files.find(app)?),
        Command::Inspect(files) => Ok(Work::without_plan(move || inspect(app, files.find(app)?))),
    }
}

fn save(save: Save, overwrite: bool) -> Result<Work<'static>> {
    if let Some(old) = save.files().iter().find(|it| !overwrite && it.is_file()) {
        return Err(Error::usage(format!("{} exists", old.display()))
            .hint("choose another directory, or add --overwrite"));
    }
    let plan = Plan::new(|workspace| Ok(plan::snapshot::save(save, &ClusterTable::of(workspace)?)));
    Ok(Work::plan(plan))
}

fn load(app: &App, snapshots: Snapshots) -> Result<Work<'_>> {
    let flags = Flags {
        snapshot_file: snapshots.warehouse,
        metastore_snapshot_file: snapshots.metastore,
        ..Flags::of(&[Flag::NoClean, Flag::SkipTests])
    };
    let (flags, finished) = (flags.checked(&app.host.cwd)?, app.driver.finished());
    let plan = Plan::new(move |workspace| plan::snapshot::load(&flags, finished, workspace));
    Ok(Work::plan(plan))
}

#[derive(Serialize)]
struct Inspection {
    warehouse: Option<Inspected<Warehouse>>,
    /// Left out without a warehouse snapshot or a checkout.
    schema: Option<Schema>,
    metastore: Option<Inspected<Dump>>,
}

#[derive(Serialize)]
struct Inspected<T> {
    path: PathBuf,
    bytes: u64,
    #[serde(flatten)]
    content: T,
}

impl<T> Inspected<T> {
    fn of(
        task: &Task,
        path: Option<PathBuf>,
        check: fn(&Task, &Path) -> Result<T>,
    ) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let content = check(task, &path)?;
        Ok(Some(Self {
            bytes: fs_err::metadata(&path)?.len(),
            path,
            content,
        }))
    }
}

fn inspect(app: &App, snapshots: Snapshots) -> Result<Output> {
    let checkout = app.find_checkout()?;
    let inspection = app.with_progress("inspect", move |task| {
        let metastore = Inspected::of(task, snapshots.metastore, snapshot::check_metastore)?;
        let warehouse = Inspected::of(task, snapshots.warehouse, snapshot::check_warehouse)?;
        let schema = checkout.zip(warehouse.as_ref()).map(|(checkout, it)| {
            let mut task = task.clone();
            task.dir = checkout.root;
            Schema::since(&task, &it.content.commit)
        });
        Ok(Inspection {
            schema: schema.transpose()?,
            warehouse,
            metastore,
        })
    })?;

    let mut lines = Vec::new();
    if let Some(it) = &inspection.warehouse {
        let (path, bytes, content) = (&it.path, it.bytes, &it.content);
        let (packed, unpacked) = (HumanBytes(bytes), HumanBytes(content.unpacked_bytes));
        lines.push(format!("Warehouse snapshot {}", path.display()));
        lines.push(format!("  size       {packed}; {unpacked} unpacked"));
        lines.push(format!("  files      {}", content.files));
        lines.push(format!("  commit     {}", content.commit.escape_debug()));
    }
    if let Some(schema) = &inspection.schema {
        lines.push(format!("  schema     {}", schema.consequence()));
        if let Schema::Moved(files) = schema {
            lines.extend(files.iter().map(|file| format!("               {file}")));
        }
    }
    if let Some(it) = &inspection.metastore {
        let (path, bytes, content) = (&it.path, it.bytes, &it.content);
        lines.push(format!("Metastore snapshot {}", path.display()));
        lines.push(format!("  size       {}", HumanBytes(bytes)));
        lines.push(format!("  databases  {}", content.databases));
        lines.push(format!("  tables     {}", content.tables));
        if let Some(version) = &content.hive_schema {
            lines.push(format!("  Hive       {}", version.escape_debug()));
        }
    }
    Ok(Output::new(&inspection, lines))
}
