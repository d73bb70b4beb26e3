//! The minicluster.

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

/// What the planner needs to know. Gathered for every run, so it must cost next to nothing.
#[derive(Clone, Debug)]
pub struct Facts {}

impl Facts {
    pub fn gather(_workspace: &Workspace) -> Result<Facts> {
        Ok(Facts {})
    }
}

/// Variables that every child gets.
pub fn environment(_workspace: &Workspace) -> Result<Vec<(String, String)>> {
    Ok(Vec::new())
}
