//! `buildall cluster sql`.

use super::App;
use crate::base::error::{Error, Result};
use crate::engine::process::Command;
use crate::impala::cluster::{self, IMPALA, Table};
use crate::impala::names::IMPALA_SHELL;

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

pub fn run(app: &App, args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let checkout = &workspace.checkout;
    let table = Table::of(&workspace)?;
    let address = |service, port| {
        cluster::require(&table, service)?;
        match table.port(service, port) {
            Some(port) => Ok(format!("{}:{port}", table.host)),
            None => Err(Error::usage(format!(
                "{service} has no port named `{port}`"
            ))),
        }
    };
    let (shell, query_flag) = if args.hive {
        table.named("hiveserver2")?;
        if checkout.env.which("beeline").is_none() {
            let hint = "it comes with Hive, which `buildall deps` downloads; if HIVE_HOME names your \
                        own Hive, that needs a bin/beeline";
            return Err(Error::failed("beeline is not on the checkout's PATH").hint(hint));
        }
        let url = format!(
            "jdbc:hive2://{}/default;",
            address("hiveserver2", "thrift")?
        );
        let user = checkout
            .var("USER")
            .into_iter()
            .flat_map(|user| ["-n", user]);
        // With Impala's class path, beeline logs to standard output.
        let beeline = Command::new("beeline").env_remove("HADOOP_CLASSPATH");
        (beeline.args(user).args(["-u", &url]), "-e")
    } else {
        let shell = checkout.script(IMPALA_SHELL);
        (shell.args(["-i", &address(IMPALA, "hs2")?]), "-q")
    };
    let query = args.query.iter().flat_map(|sql| [query_flag, sql]);
    Err(shell.args(query).args(&args.args).exec(&checkout.env))
}
