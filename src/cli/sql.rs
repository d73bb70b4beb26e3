//! `buildall cluster sql`.

use super::{App, Output};
use crate::base::error::Result;
use crate::driver::Caller;
use crate::impala::sql_shell;

/// Open impala-shell, or beeline, on the running cluster.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall cluster sql
  buildall cluster sql -q 'select count(*) from functional.alltypes' -- -B
  buildall cluster sql --hive -q 'show databases'")]
pub struct Args {
    /// Use beeline and HiveServer2.
    #[arg(long)]
    hive: bool,
    /// Run this and exit.
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    query: Option<String>,
    /// More arguments for the shell.
    #[arg(last = true)]
    args: Vec<String>,
}

pub fn run(app: &App, args: Args) -> Result<Output> {
    let workspace = app.workspace()?;
    let shell = sql_shell::command(&workspace, args.hive, args.query.as_deref())?;
    Err(shell.args(&args.args).exec(&workspace.checkout.env))
}
