//! `buildall snapshot`.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use indicatif::HumanBytes;
use serde::Serialize;

use super::App;
use crate::base::error::{Error, Result};
use crate::base::files::Versioned;
use crate::engine::task::Task;
use crate::impala::cluster::Table;
use crate::impala::doctor;
use crate::impala::plan::{self, Facts};
use crate::impala::request::{Flag, Flags, Request};
use crate::impala::snapshot::{self, Dump, Policies, Save, Schema, Snapshots, Warehouse};
use crate::ui;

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

impl Args {
    pub fn has_plan(&self) -> bool {
        !matches!(self.command, Command::Inspect(_))
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    match args.command {
        Command::Save {
            dir,
            commit,
            overwrite,
        } => save(
            app,
            Save {
                dir: app.host.absolute(&dir),
                commit,
            },
            overwrite,
        ),
        Command::Load(files) => load(app, files.find(app)?),
        Command::Inspect(files) => inspect(app, files.find(app)?),
    }
}

fn save(app: &App, save: Save, overwrite: bool) -> Result<()> {
    if let Some(old) = save
        .files()
        .iter()
        .find(|file| !overwrite && file.is_file())
    {
        return Err(Error::usage(format!("{} exists", old.display()))
            .hint("choose another directory, or add --overwrite"));
    }
    app.run(|workspace| Ok(plan::snapshot::save(save, &Table::of(workspace)?)))
}

fn load(app: &App, snapshots: Snapshots) -> Result<()> {
    let flags = Flags {
        snapshot_file: snapshots.warehouse,
        metastore_snapshot_file: snapshots.metastore,
        ..Flags::of(&[Flag::NoClean, Flag::SkipTests])
    };
    let flags = flags.checked(&app.host.cwd)?;
    app.run(|workspace| {
        let request = Request::new(&flags, &workspace.checkout)?;
        let facts = Facts::gather(workspace)?;
        if !facts.tree.is_built {
            return Err(
                Error::usage("loading a snapshot needs the built frontend and impalad")
                    .hint("build them first, with `buildall -noclean -notests`"),
            );
        }
        let ranger = facts.cluster.table.get("ranger");
        let policies = ranger.map(|_| Policies::of(&workspace.checkout));
        let mut graph = plan::snapshot::load(request, policies.transpose()?, &facts)?;
        let warnings = doctor::preflight(workspace, &graph.open_stages());
        graph.warnings.extend(warnings);
        Ok(graph)
    })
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

fn inspect(app: &App, snapshots: Snapshots) -> Result<()> {
    let checkout = app.find_checkout()?;
    let inspection = app.perform("inspect", move |task| {
        let metastore = Inspected::of(task, snapshots.metastore, snapshot::check_metastore)?;
        let warehouse = Inspected::of(task, snapshots.warehouse, snapshot::check_warehouse)?;
        let schema = checkout
            .zip(warehouse.as_ref())
            .map(|(checkout, warehouse)| {
                Schema::since(
                    &Task {
                        dir: checkout.root,
                        ..task.clone()
                    },
                    &warehouse.content.commit,
                )
            });
        Ok(Inspection {
            schema: schema.transpose()?,
            warehouse,
            metastore,
        })
    })?;
    if app.globals.json {
        return ui::out_json(&Versioned {
            version: 1,
            body: inspection,
        });
    }

    if let Some(Inspected {
        path,
        bytes,
        content,
    }) = &inspection.warehouse
    {
        let (packed, unpacked) = (HumanBytes(*bytes), HumanBytes(content.unpacked_bytes));
        ui::out(format!("Warehouse snapshot {}", path.display()));
        ui::out(format!("  size       {packed}; {unpacked} unpacked"));
        ui::out(format!("  files      {}", content.files));
        ui::out(format!("  commit     {}", content.commit.escape_debug()));
    }
    if let Some(schema) = &inspection.schema {
        ui::out(format!("  schema     {}", schema.consequence()));
        if let Schema::Moved(files) = schema {
            files
                .iter()
                .for_each(|file| ui::out(format!("               {file}")));
        }
    }
    if let Some(Inspected {
        path,
        bytes,
        content,
    }) = &inspection.metastore
    {
        ui::out(format!("Metastore snapshot {}", path.display()));
        ui::out(format!("  size       {}", HumanBytes(*bytes)));
        ui::out(format!("  databases  {}", content.databases));
        ui::out(format!("  tables     {}", content.tables));
        if let Some(version) = &content.hive_schema {
            ui::out(format!("  Hive       {}", version.escape_debug()));
        }
    }
    Ok(())
}
