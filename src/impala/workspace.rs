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
}

impl Project for Workspace {
    type Stage = Stage;
}
