//! Everything that the planner may know, gathered before it starts.

use crate::checkout::Checkout;
use crate::config::Settings;
use crate::error::Result;
use crate::workspace::Workspace;
use crate::{cluster, deps, tree};

pub struct Facts<'a> {
    pub checkout: &'a Checkout,
    pub settings: &'a Settings,
    pub force: bool,
    pub tree: tree::State,
    pub deps: deps::Facts,
    pub cluster: cluster::Facts,
}

impl<'a> Facts<'a> {
    pub fn gather(workspace: &'a Workspace) -> Result<Facts<'a>> {
        Ok(Facts {
            checkout: &workspace.checkout,
            settings: &workspace.settings,
            force: workspace.force,
            tree: tree::State::gather(&workspace.checkout),
            deps: deps::Facts::gather(workspace)?,
            cluster: cluster::Facts::gather(workspace)?,
        })
    }
}
