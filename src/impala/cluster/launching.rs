//! The jobs that start Impala, which depend on its size and arguments.

use super::job::Job;
use super::launch::Launch;
use super::outdated;
use super::running::RunningCluster;
use super::table::Table;
use crate::base::error::Result;
use crate::engine::Action;
use crate::engine::Stamps;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::workspace::Workspace;

/// A job that works on the table that its plan was made from, instead of the settings' own.
pub struct Launching {
    job: Job,
    launch: Launch,
    only_if_outdated: bool,
}

impl Launching {
    pub fn new(job: Job, table: &Table) -> Launching {
        Launching {
            job,
            launch: table.launch.clone(),
            only_if_outdated: false,
        }
    }

    pub fn only_if_outdated(self) -> Launching {
        Launching {
            only_if_outdated: true,
            ..self
        }
    }
}

impl Action<Workspace> for Launching {
    fn describe(&self) -> String {
        self.job.describe()
    }

    fn commands(&self) -> Vec<Command> {
        self.job.commands()
    }

    fn stamps(&self, workspace: &Workspace) -> Result<Stamps, String> {
        if !self.only_if_outdated {
            return self.job.stamps(workspace);
        }
        let table = Table::of(workspace).map_err(|error| error.message)?;
        let running = RunningCluster::find(&table);
        let launch = Launch::of_running(workspace, &running).map_err(|error| error.message)?;
        outdated::stamps(&running, launch.args.size, &table.root)
    }

    fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let table = Table::with_launch(workspace, self.launch.clone())?;
        self.job.perform_on(&table, workspace, task)
    }
}
