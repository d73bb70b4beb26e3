//! `buildall cluster stacks` and `buildall cluster attach`.

use console::style;
use serde_json::json;

use crate::base::cancel::Cancel;
use crate::base::error::{Context, Result};
use crate::base::parallel;
use crate::cli::{App, Output};
use crate::driver::Caller;
use crate::engine::task::Task;
use crate::impala::cluster::{ClusterTable, DaemonRole};
use crate::services::{daemons, stacks};
use crate::ui;

/// Print the stacks of all threads of this checkout's daemons, with gdb and jstack.
///
/// A daemon stands still while gdb reads it, and then goes on.
#[derive(clap::Args)]
pub struct StacksArgs {
    /// A daemon (impalad, impalad_node1, NameNode), a service (impala, hdfs) or a pid; all by default.
    #[arg(value_name = "DAEMON")]
    name: Option<String>,
}

/// Attach gdb to one of this checkout's daemons.
#[derive(clap::Args)]
pub struct AttachArgs {
    /// A daemon (catalogd, impalad_node1) or its pid. Of several that fit, the first is taken.
    #[arg(value_name = "DAEMON", default_value = DaemonRole::Impalad.program())]
    name: String,
    /// More arguments for gdb.
    #[arg(last = true)]
    args: Vec<String>,
}

pub fn stacks(app: &App, args: &StacksArgs) -> Result<Output> {
    let table = ClusterTable::of(&app.workspace()?)?;
    let daemons = daemons::select(&table, args.name.as_deref())?;
    let task = Task {
        cancel: Cancel::on_signals()?,
        ..Task::unobserved(table.env.clone(), table.root.clone())
    };
    // Side by side, so that the stacks of a distributed hang are from one moment.
    let results =
        parallel::all_at_once(&daemons, |it| stacks::take(&it.process, &task).context(it));
    task.cancel.check()?;
    let taken = daemons.iter().zip(&results);
    let entries = taken.clone().map(|(daemon, result)| {
        json!({
            "service": daemon.service,
            "daemon": daemon.name,
            "pid": daemon.process.pid,
            "stacks": result.as_ref().ok(),
            "error": result.as_ref().err().map(|error| &error.message),
        })
    });
    let texts = taken.filter_map(|(daemon, result)| {
        let heading = style(format!("==> {daemon} <==")).bold();
        Some(format!("{heading}\n{}", result.as_ref().ok()?))
    });
    let output = Output::field("daemons", entries.collect::<Vec<_>>(), texts);
    let mut errors = results.into_iter().filter_map(Result::err);
    Ok(output.failure(errors.next()).warnings(errors))
}

pub fn attach(app: &App, args: &AttachArgs) -> Result<Output> {
    let table = ClusterTable::of(&app.workspace()?)?;
    let daemons = daemons::select(&table, Some(&args.name))?;
    let gdb = stacks::debugger(&daemons[0].process, &table.env)?;
    // Debug information has paths from the top of the checkout.
    let gdb = gdb.arg("-d").arg(&table.root);
    ui::say(format!("attaching to {}", daemons[0]));
    for other in &daemons[1..] {
        ui::say(format!(
            "`{}` also fits {other}; its pid picks it",
            args.name
        ));
    }
    Err(gdb.args(&args.args).exec(&table.env))
}
