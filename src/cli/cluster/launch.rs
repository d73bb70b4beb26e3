//! `buildall cluster start` and `buildall cluster restart`.

use super::Services;
use crate::base::error::Result;
use crate::cli::Work;
use crate::driver::Plan;
use crate::impala::cluster::{ClusterArgs, DaemonRole, MOST_IMPALADS};
use crate::impala::plan::{Graph, launch};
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
            (DaemonRole::Impalad, &self.impalad_args),
            (DaemonRole::Catalogd, &self.catalogd_args),
            (DaemonRole::Statestored, &self.statestored_args),
        ] {
            texts
                .iter()
                .try_for_each(|text| typed.add_typed(role, text))?;
        }
        Ok(typed)
    }

    /// The plan that `planner` makes from the services and the options that were typed.
    fn work(
        self,
        planner: impl FnOnce(&[String], ClusterArgs, &Workspace) -> Result<Graph> + 'static,
    ) -> Result<Work<'static>> {
        let typed = self.typed()?;
        Ok(Work::plan(Plan::new(move |workspace| {
            workspace.settings.cluster.kill_others |= self.kill_others;
            planner(&self.services.names, typed, workspace)
        })))
    }
}

pub fn start(args: StartArgs) -> Result<Work<'static>> {
    args.work(launch::start)
}

pub fn restart(RestartArgs { start, reset }: RestartArgs) -> Result<Work<'static>> {
    start.work(move |names, typed, workspace| launch::restart(names, typed, reset, workspace))
}
