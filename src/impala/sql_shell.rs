//! The command that opens an SQL shell on the running cluster.

use super::cluster::{self, ClusterTable, IMPALA};
use super::names::IMPALA_SHELL;
use super::workspace::Workspace;
use crate::base::error::{Error, Result};
use crate::engine::process::Command;

/// beeline for `hive`, else impala-shell. With a `query`, the shell runs that and exits.
pub fn command(workspace: &Workspace, hive: bool, query: Option<&str>) -> Result<Command> {
    let checkout = &workspace.checkout;
    let table = ClusterTable::of(workspace)?;
    let address = |service, port| {
        cluster::require(&table, service)?;
        match table.port(service, port) {
            Some(port) => Ok(format!("{}:{port}", table.host)),
            None => Err(Error::usage(format!(
                "{service} has no port named `{port}`"
            ))),
        }
    };
    let (shell, query_flag) = if hive {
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
    let query = query.into_iter().flat_map(|sql| [query_flag, sql]);
    Ok(shell.args(query))
}
