//! Everything that the planner may know, gathered before it starts.

use crate::base::error::Result;
use crate::impala::checkout::Checkout;
use crate::impala::settings::Settings;
use crate::impala::workspace::Workspace;
use crate::impala::{cluster, deps, tree};

pub struct Facts<'a> {
    pub workspace: &'a Workspace,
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
            workspace,
            checkout: &workspace.checkout,
            settings: &workspace.settings,
            force: workspace.force,
            tree: tree::State::gather(&workspace.checkout),
            deps: deps::Facts::gather(workspace)?,
            cluster: cluster::Facts::gather(workspace)?,
        })
    }
}
