//! The three things that all work starts from: the machine, the settings and the checkout.

use crate::base::host::Host;
use crate::engine::Project;
use crate::impala::checkout::Checkout;
use crate::impala::settings::Settings;
use crate::impala::stage::Stage;

#[derive(Clone, Debug)]
pub struct Workspace {
    pub host: Host,
    pub settings: Settings,
    pub checkout: Checkout,
    /// `--force`: trust nothing that earlier runs remembered.
    pub force: bool,
    /// The steps that the run that is resumed has finished, by the names in its record.
    pub finished: Vec<String>,
}

impl Workspace {
    pub fn has_finished(&self, step: &str) -> bool {
        self.finished.iter().any(|finished| finished == step)
    }
}

impl Project for Workspace {
    type Stage = Stage;
}
