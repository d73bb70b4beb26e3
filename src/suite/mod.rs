//! Impala's test suites and their results.

use crate::error::Result;
use crate::process::Command;
use crate::task::Task;
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub enum Job {}

impl Job {
    /// What it does besides its commands, for the plan; empty if nothing.
    pub fn describe(&self) -> String {
        match *self {}
    }

    pub fn commands(&self) -> Vec<Command> {
        match *self {}
    }

    pub fn perform(&self, _workspace: &Workspace, _task: &Task) -> Result<()> {
        match *self {}
    }
}
