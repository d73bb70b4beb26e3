//! `buildall checkpoint`.

use bytesize::ByteSize;
use indicatif::HumanDuration;
use itertools::Itertools;
use serde_json::json;

use super::{App, Output, Work};
use crate::base::error::Result;
use crate::driver::{Caller, Plan, Recovery};
use crate::engine::task::Task;
use crate::impala::checkpoint::{self, Checkpoint, Store};
use crate::impala::plan;
use crate::ui;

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

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    Ok(Work::plan(match args.command {
        Command::Save { name, overwrite } => {
            checkpoint::check_name(&name)?;
            Plan::new(move |it| plan::checkpoint::save(&name, overwrite, app.driver.finished(), it))
        }
        Command::Restore { name } => {
            Plan::new(move |it| plan::checkpoint::restore(&name, it)).recovery(Recovery::Attempted)
        }
        Command::Delete { name } => {
            Plan::new(move |it| plan::checkpoint::delete(&name, it)).recovery(Recovery::Never)
        }
        Command::List => return Ok(Work::without_plan(|| list(app))),
    }))
}

fn list(app: &App) -> Result<Output> {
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
    let entries = listed.iter().map(|((bytes, _), it)| {
        json!({
            "name": it.name, "saved": it.saved, "commit": it.commit, "versions": it.versions,
            "automatic": it.automatic, "tables": it.tables, "bytes": bytes,
        })
    });
    let lines = listed.iter().map(|((bytes, _), it)| describe(it, *bytes));
    let none = "This checkout has no checkpoints. `buildall checkpoint save NAME` makes one.";
    let output = Output::field("checkpoints", entries.collect_vec(), lines);
    Ok(output.remark(listed.is_empty().then_some(none)))
}

fn describe(checkpoint: &Checkpoint, bytes: u64) -> String {
    let Checkpoint { name, tables, .. } = checkpoint;
    let kind = if checkpoint.automatic {
        " (automatic)"
    } else {
        ""
    };
    let (age, size) = (
        HumanDuration(checkpoint.age().unwrap_or_default()),
        ByteSize(bytes),
    );
    let commit = (checkpoint.commit.iter())
        .map(|it| format!(" at commit {it:.10}"))
        .join("");
    let noun = if *tables == 1 { "table" } else { "tables" };
    let text =
        format!("{name}{kind}\n  saved {age} ago{commit}; {tables} {noun}; {size} of its own");
    let mut versions =
        (checkpoint.versions.iter()).map(|(name, version)| format!("{name} {version}"));
    match checkpoint.versions.is_empty() {
        true => text,
        false => format!("{text}\n  {}", versions.join(", ")),
    }
}
