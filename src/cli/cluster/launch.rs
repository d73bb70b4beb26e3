//! `buildall cluster start` and `buildall cluster restart`.

use super::Services;
use crate::base::error::{Error, Result};
use crate::cli::App;
use crate::impala::cluster::{
    self, ClusterArgs, IMPALA, Launch, MOST_IMPALADS, Role, RunningCluster, Table,
};
use crate::impala::plan::{self, Graph};
use crate::impala::workspace::Workspace;

#[derive(clap::Args)]
pub struct StartArgs {
    #[command(flatten)]
    services: Services,
    /// Run Impala's launchers even if they would kill processes that are not this checkout's.
    #[arg(long)]
    kill_others: bool,
    /// How many impalads to start.
    #[arg(short, long, value_name = "N", aliases = ["cluster-size", "cluster_size"])]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=i64::from(MOST_IMPALADS)))]
    size: Option<u16>,
    /// Flags for every impalad, such as '--mem_limit=4g --v=2'.
    #[arg(
        long,
        value_name = "ARGS",
        alias = "impalad_args",
        allow_hyphen_values = true
    )]
    impalad_args: Vec<String>,
    /// Flags for catalogd.
    #[arg(
        long,
        value_name = "ARGS",
        alias = "catalogd_args",
        allow_hyphen_values = true
    )]
    catalogd_args: Vec<String>,
    /// Flags for statestored.
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    #[arg(aliases = ["state-store-args", "state_store_args", "statestored_args"])]
    statestored_args: Vec<String>,
}

#[derive(clap::Args)]
pub struct RestartArgs {
    #[command(flatten)]
    start: StartArgs,
    /// Forget the running Impala's size and flags, and begin from the settings.
    #[arg(long)]
    reset: bool,
}

impl StartArgs {
    fn typed(&self) -> Result<ClusterArgs> {
        let mut typed = ClusterArgs {
            size: self.size,
            ..ClusterArgs::default()
        };
        for (role, texts) in [
            (Role::Impalad, &self.impalad_args),
            (Role::Catalogd, &self.catalogd_args),
            (Role::Statestored, &self.statestored_args),
        ] {
            texts
                .iter()
                .try_for_each(|text| typed.add_typed(role, text))?;
        }
        Ok(typed)
    }

    /// Runs the steps that `add_steps` makes from the settings' table and what was typed.
    fn run(
        &self,
        app: &App,
        add_steps: impl FnOnce(&mut Graph, &Workspace, Table, ClusterArgs) -> Result<()>,
    ) -> Result<()> {
        let typed = self.typed()?;
        app.run(|workspace| {
            workspace.settings.cluster.kill_others |= self.kill_others;
            let mut graph = Graph::default();
            graph.add(plan::log_dirs());
            add_steps(&mut graph, workspace, Table::of(workspace)?, typed)?;
            Ok(graph)
        })
    }
}

pub fn start(app: &App, args: &StartArgs) -> Result<()> {
    args.run(app, |graph, workspace, mut table, typed| {
        let names = &args.services.names;
        if table.select(names)?.iter().any(|it| it.name == IMPALA) {
            let running = Launch::of_running(workspace, &RunningCluster::find(&table))?;
            if !running.args.includes(&typed) && cluster::require(&table, IMPALA).is_ok() {
                return Err(Error::failed(
                    "Impala is already running, with another size or other flags",
                )
                .hint("give the same options to `buildall cluster restart impala`"));
            }
            let launch = running.next(typed, None, workspace)?;
            table = Table::with_launch(workspace, launch)?;
        } else if !typed.is_empty() {
            return Err(without_impala());
        }
        plan::cluster::start(graph, &table, &table.select(names)?);
        Ok(())
    })
}

pub fn restart(app: &App, args: &RestartArgs) -> Result<()> {
    let names = &args.start.services.names;
    args.start.run(app, |graph, workspace, table, typed| {
        // A fork's table may have a service of that name.
        let is_named = |role: &Role| {
            names
                .iter()
                .any(|it| it == role.program() && table.get(it).is_none())
        };
        let only = Role::ESSENTIAL.into_iter().find(is_named);
        let running = RunningCluster::find(&table);
        let mut launch = Launch::of_running(workspace, &running)?;
        let again = match only {
            Some(role) => check_alone(role, names, &typed, running.missing(launch.args.size))
                .map(|()| vec![IMPALA.into()])?,
            None => to_start_again(&table, names)?,
        };
        if (args.reset || !typed.is_empty()) && !again.iter().any(|name| name == IMPALA) {
            return Err(without_impala());
        }
        if args.reset {
            launch = launch.reset(only);
        }
        let launch = launch.next(typed, only, workspace)?;
        let table = Table::with_launch(workspace, launch)?;
        match only {
            Some(role) => plan::cluster::restart_daemon(graph, &table, role)?,
            None => {
                plan::cluster::restart(graph, &table, &table.select(names)?, &table.among(&again))
            }
        }
        Ok(())
    })
}

/// The named services, and those of their dependents that are running.
fn to_start_again(table: &Table, names: &[String]) -> Result<Vec<String>> {
    let services = table.select(names)?;
    let statuses = cluster::status(table, &table.with_dependents(&services));
    let running = statuses
        .into_iter()
        .filter(|status| !status.pids.is_empty());
    let named = services.iter().map(|service| service.name.clone());
    Ok(named.chain(running.map(|status| status.name)).collect())
}

fn check_alone(
    role: Role,
    names: &[String],
    typed: &ClusterArgs,
    mut missing: impl Iterator<Item = Role>,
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
