//! `buildall checkpoint`.

use bytesize::ByteSize;
use indicatif::HumanDuration;
use serde_json::json;

use super::App;
use crate::base::error::{Error, Result};
use crate::engine::process::quote;
use crate::engine::task::Task;
use crate::impala::checkpoint::{self, Checkpoint, Store};
use crate::impala::plan;
use crate::ui;

const LIST_FORMAT: u32 = 1;

/// Save the whole state of the minicluster under a name, and go back to it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall checkpoint save loaded
  buildall checkpoint restore loaded
  buildall checkpoint list")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save all services' files and databases. Those that run are stopped, and started again.
    Save {
        /// Any line of text.
        name: String,
        /// Replace a checkpoint of that name, once the new one is complete.
        #[arg(long)]
        overwrite: bool,
    },
    /// Replace all services' data with a checkpoint's. With --force, also under other versions.
    Restore {
        /// As `list` shows it.
        name: String,
    },
    /// Delete a checkpoint.
    Delete {
        /// As `list` shows it.
        name: String,
    },
    /// Show each checkpoint's age, commit and versions, and the disk that it alone uses.
    List,
}

impl Args {
    pub fn has_plan(&self) -> bool {
        !matches!(self.command, Command::List)
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    match args.command {
        Command::Save { name, overwrite } => save(app, &name, overwrite),
        Command::Restore { name } => {
            app.run_even_if_unrecovered(|it| plan::checkpoint::restore(&name, it))
        }
        Command::Delete { name } => {
            app.run_without_recovery(|it| plan::checkpoint::delete(&name, it))
        }
        Command::List => list(app),
    }
}

fn save(app: &App, name: &str, overwrite: bool) -> Result<()> {
    checkpoint::check_name(name)?;
    app.run(|workspace| {
        // A resumed run may have saved it itself.
        let is_saved = plan::checkpoint::is_saved(workspace);
        if Store::of(workspace).has(name) && !overwrite && !is_saved {
            let message = format!("there is a checkpoint {} already", quote(name));
            return Err(Error::usage(message).hint("choose another name, or add --overwrite"));
        }
        plan::checkpoint::save(name, workspace)
    })
}

fn list(app: &App) -> Result<()> {
    let workspace = app.workspace()?;
    let checkout = &workspace.checkout;
    if checkpoint::is_unfinished(&checkout.root) {
        ui::warn(plan::checkpoint::UNFINISHED);
    }
    let task = Task::unobserved(checkout.env.clone(), checkout.root.clone());
    let mut listed = Vec::new();
    for store in Store::all(&workspace) {
        for checkpoint in store.list() {
            match checkpoint {
                Ok(checkpoint) => listed.push((store.own_bytes(&checkpoint, &task), checkpoint)),
                Err(error) => ui::warn(error),
            }
        }
    }
    if listed.iter().any(|((_, is_whole), _)| !is_whole) {
        ui::warn("PostgreSQL did not answer, so the sizes leave out the databases");
    }
    if app.globals.json {
        let entries = listed.iter().map(|((bytes, _), it)| {
            json!({
                "name": it.name, "saved": it.saved, "commit": it.commit, "versions": it.versions,
                "automatic": it.automatic, "tables": it.tables, "bytes": bytes,
            })
        });
        let entries: Vec<_> = entries.collect();
        return ui::out_json(&json!({ "version": LIST_FORMAT, "checkpoints": entries }));
    }
    if listed.is_empty() {
        ui::say("This checkout has no checkpoints. `buildall checkpoint save NAME` makes one.");
    }
    for ((bytes, _), checkpoint) in &listed {
        show(checkpoint, *bytes);
    }
    Ok(())
}

fn show(checkpoint: &Checkpoint, bytes: u64) {
    let kind = checkpoint.automatic.then_some(" (automatic)");
    ui::out(format!("{}{}", checkpoint.name, kind.unwrap_or_default()));
    let age = HumanDuration(checkpoint.age().unwrap_or_default());
    let commit = (checkpoint.commit.as_ref()).map(|it| format!(" at commit {it:.10}"));
    ui::out(format!(
        "  saved {age} ago{}; {} tables; {} of its own",
        commit.unwrap_or_default(),
        checkpoint.tables,
        ByteSize(bytes)
    ));
    let versions = (checkpoint.versions.iter()).map(|(name, version)| format!("{name} {version}"));
    if !checkpoint.versions.is_empty() {
        ui::out(format!("  {}", versions.collect::<Vec<_>>().join(", ")));
    }
}
