//! The actions that start Impala, which depend on its size and arguments.

use super::action::ClusterAction;
use super::launch::Launch;
use super::outdated;
use super::running::RunningCluster;
use super::table::ClusterTable;
use crate::base::error::Result;
use crate::engine::Action;
use crate::engine::Stamps;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::workspace::Workspace;

/// An action that works on the table that its plan was made from, instead of the settings' own.
pub struct Launching {
    action: ClusterAction,
    launch: Launch,
    only_if_outdated: bool,
}

impl Launching {
    pub fn new(action: ClusterAction, table: &ClusterTable) -> Launching {
        Launching {
            action,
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
        self.action.describe()
    }

    fn commands(&self) -> Vec<Command> {
        self.action.commands()
    }

    fn stamps(&self, workspace: &Workspace) -> Result<Stamps, String> {
        if !self.only_if_outdated {
            return self.action.stamps(workspace);
        }
        let table = ClusterTable::of(workspace).map_err(|error| error.message)?;
        let running = RunningCluster::find(&table);
        let launch = Launch::of_running(workspace, &running).map_err(|error| error.message)?;
        outdated::stamps(&running, launch.args.size, &table.root)
    }

    fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let table = ClusterTable::with_launch(workspace, self.launch.clone())?;
        self.action.perform_on(&table, workspace, task)
    }
}
