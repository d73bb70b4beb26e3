//! What Impala is started with, from the settings, the running cluster and the command line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::args::ClusterArgs;
use super::catalog;
use super::roles::DaemonRole;
use super::running::RunningCluster;
use crate::base::error::{Context, Result};
use crate::base::files::{self, Stored};
use crate::impala::checkout::Checkout;
use crate::impala::workspace::Workspace;
use crate::services::daemons::Daemon;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub args: ClusterArgs,
    /// What the settings said, so that the next restart can tell what has changed in them.
    settings: ClusterArgs,
}

/// The last launch by buildall. It knows the flags of a daemon that has crashed since.
#[derive(Serialize, Deserialize)]
struct LastLaunch {
    daemons: Vec<(u32, u64)>,
    launch: Launch,
}

impl Stored for LastLaunch {
    const VERSION: u32 = 1;
}

impl Launch {
    pub fn from_settings(workspace: &Workspace) -> Result<Launch> {
        let Checkout { root, env, .. } = &workspace.checkout;
        let settings = ClusterArgs::from_settings(&workspace.settings.cluster, root, env)?;
        let args = settings.clone();
        Ok(Launch { args, settings })
    }

    /// That of the running cluster. If buildall did not start it, no setting counts as changed.
    pub fn of_running(workspace: &Workspace, running: &RunningCluster) -> Result<Launch> {
        let seen = running.args();
        // The processes say nearly as much as a record that is damaged would have.
        let record = LastLaunch::load(&record_path(&workspace.checkout))
            .ok()
            .flatten();
        let knows = |record: &LastLaunch, it: &Daemon| record.daemons.contains(&it.identity());
        let Some(record) = record.filter(|it| running.daemons.iter().any(|d| knows(it, d))) else {
            let settings = Launch::from_settings(workspace)?.settings;
            return Ok(Launch {
                args: seen,
                settings,
            });
        };
        // Someone else may have restarted some of the daemons.
        let is_recorded = |role| running.of(role).all(|it| knows(&record, it));
        let mut args = record.launch.args.clone().part(is_recorded);
        let mut others = seen.part(|role| !is_recorded(role));
        match DaemonRole::ALL.into_iter().all(is_recorded) {
            true => others.options.clear(),
            false => args.options.clear(),
        }
        Ok(Launch {
            args: args.overlaid(others),
            settings: record.launch.settings,
        })
    }

    /// The launch that follows this one, for all daemons or `only` one kind. What was `typed` counts
    /// most, then a setting that has changed since this one, and then what the daemons have.
    pub fn next(
        self,
        typed: ClusterArgs,
        only: Option<DaemonRole>,
        workspace: &Workspace,
    ) -> Result<Launch> {
        let restarts = |role| only.is_none_or(|only| only == role);
        let now = Launch::from_settings(workspace)?.settings.part(restarts);
        let before = self.settings.clone().part(restarts);
        let mut kept = self.args.clone();
        for setting @ (role, flag) in before.flags.iter().chain(&now.flags) {
            if before.flags.contains(setting) != now.flags.contains(setting) {
                kept.forget(*role, flag);
            }
        }
        kept.size = kept.size.filter(|_| before.size == now.size);
        let args = now.clone().overlaid(kept).overlaid(typed);
        args.register_secrets();
        // A cluster that already runs with an odd pair of catalog flags may go on so.
        if !self.args.includes(&args) || !args.includes(&self.args) {
            let (arguments, root) = (args.for_launcher().join(" "), &workspace.checkout.root);
            let hint = "give both flags to `buildall cluster restart impala`, or add --reset";
            catalog::check(&arguments, None, root, "the daemons' arguments").hint(hint)?;
        }
        let settings = self.settings.part(|role| !restarts(role)).overlaid(now);
        Ok(Launch { args, settings })
    }

    /// Forgets all but the settings, for all daemons or `only` one kind.
    pub fn reset(mut self, only: Option<DaemonRole>) -> Launch {
        self.args = match only {
            Some(only) => self.args.part(|role| role != only),
            None => ClusterArgs::default(),
        };
        self
    }

    pub fn record(&self, checkout: &Checkout, running: &RunningCluster) -> Result<()> {
        let record = LastLaunch {
            daemons: running.daemons.iter().map(Daemon::identity).collect(),
            launch: self.clone(),
        };
        // A flag may hold a password.
        files::write_private(&record_path(checkout), record.to_json()?)
    }
}

fn record_path(checkout: &Checkout) -> PathBuf {
    checkout.state_dir().join("impala-launch.json")
}
