//! The plans of `buildall cluster start`, `stop` and `restart`: which services, and with what flags.

use super::{Graph, log_dirs};
use crate::base::error::{Error, Result};
use crate::impala::cluster::{
    self, ClusterArgs, ClusterTable, DaemonRole, IMPALA, Launch, RunningCluster,
};
use crate::impala::workspace::Workspace;

/// Starts the services of these `names`. An Impala that is running must have what was `typed`.
pub fn start(names: &[String], typed: ClusterArgs, workspace: &Workspace) -> Result<Graph> {
    let mut table = ClusterTable::of(workspace)?;
    if table.select(names)?.iter().any(|it| it.name == IMPALA) {
        let running = Launch::of_running(workspace, &RunningCluster::find(&table))?;
        if !running.args.includes(&typed) && cluster::require(&table, IMPALA).is_ok() {
            let message = "Impala is already running, with another size or other flags";
            let hint = "give the same options to `buildall cluster restart impala`";
            return Err(Error::failed(message).hint(hint));
        }
        table = ClusterTable::with_launch(workspace, running.next(typed, None, workspace)?)?;
    } else if !typed.is_empty() {
        return Err(without_impala());
    }
    let mut graph = Graph::of(log_dirs());
    super::cluster::start(&mut graph, &table, &table.select(names)?);
    Ok(graph)
}

pub fn stop(names: &[String], workspace: &Workspace) -> Result<Graph> {
    let (table, mut graph) = (ClusterTable::of(workspace)?, Graph::of(log_dirs()));
    super::cluster::stop(&mut graph, &table, &table.select(names)?);
    Ok(graph)
}

/// Restarts services, or one kind of Impala's daemons. Impala keeps its size and its flags but for
/// what was `typed`, unless the user `resets` them.
pub fn restart(
    names: &[String],
    typed: ClusterArgs,
    resets: bool,
    workspace: &Workspace,
) -> Result<Graph> {
    let table = ClusterTable::of(workspace)?;
    // A fork's table may have a service of that name.
    let is_named = |role: &DaemonRole| {
        (names.iter()).any(|it| it == role.program() && table.get(it).is_none())
    };
    let only = DaemonRole::ESSENTIAL.into_iter().find(is_named);
    let running = RunningCluster::find(&table);
    let mut launch = Launch::of_running(workspace, &running)?;
    let again = match only {
        Some(role) => check_single_role(role, names, &typed, running.missing(launch.args.size))
            .map(|()| vec![IMPALA.into()])?,
        None => to_start_again(&table, names)?,
    };
    if (resets || !typed.is_empty()) && !again.iter().any(|name| name == IMPALA) {
        return Err(without_impala());
    }
    if resets {
        launch = launch.reset(only);
    }
    let table = &ClusterTable::with_launch(workspace, launch.next(typed, only, workspace)?)?;
    let mut graph = Graph::of(log_dirs());
    match only {
        Some(role) => super::cluster::restart_daemon(&mut graph, table, role)?,
        None => super::cluster::restart(
            &mut graph,
            table,
            &table.select(names)?,
            &table.among(&again),
        ),
    }
    Ok(graph)
}

/// The named services, and those of their dependents that are running.
fn to_start_again(table: &ClusterTable, names: &[String]) -> Result<Vec<String>> {
    let services = table.select(names)?;
    let statuses = cluster::status(table, &table.with_dependents(&services));
    let running = statuses
        .into_iter()
        .filter(|status| !status.pids.is_empty());
    let named = services.iter().map(|service| service.name.clone());
    Ok(named.chain(running.map(|status| status.name)).collect())
}

fn check_single_role(
    role: DaemonRole,
    names: &[String],
    typed: &ClusterArgs,
    mut missing: impl Iterator<Item = DaemonRole>,
) -> Result<()> {
    let name = role.program();
    let error = if names.len() > 1 {
        Error::usage(format!("{name} can only be restarted alone"))
    } else if !typed.clone().part(|other| other != role).is_empty() {
        Error::usage(format!(
            "some of these options are for other daemons than {name}"
        ))
    } else if let Some(other) = missing.find(|other| *other != role) {
        let other = other.program();
        Error::failed(format!(
            "{name} cannot be restarted alone, because the cluster lacks {other}"
        ))
    } else {
        return Ok(());
    };
    Err(error.hint("`buildall cluster restart impala` restarts all of Impala's daemons"))
}

fn without_impala() -> Error {
    Error::usage("the size and the daemons' flags are for Impala, which this would not start")
        .hint("add `impala` to the services")
}
