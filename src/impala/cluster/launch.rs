//! What Impala is started with: the settings, under what the running cluster has, under what was typed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::args::ClusterArgs;
use super::catalog;
use super::roles::Role;
use super::running::RunningCluster;
use crate::base::error::{Context, Result};
use crate::base::files::{self, Stored, Versioned};
use crate::base::secret;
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
struct Record {
    daemons: Vec<(u32, u64)>,
    launch: Launch,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

impl Launch {
    pub fn from_settings(workspace: &Workspace) -> Result<Launch> {
        let Checkout { root, env, .. } = &workspace.checkout;
        let settings = ClusterArgs::from_settings(&workspace.settings.cluster, root, env)?;
        let args = settings.clone();
        Ok(Launch { args, settings })
    }

    /// That of the running cluster. Of a cluster that buildall did not start, no setting is news.
    pub fn of_running(workspace: &Workspace, running: &RunningCluster) -> Result<Launch> {
        let seen = running.args();
        // The processes say nearly as much as a record that is damaged would have.
        let record = Record::load(&record_path(&workspace.checkout))
            .ok()
            .flatten();
        let knows = |record: &Record, it: &Daemon| record.daemons.contains(&it.identity());
        let Some(record) = record.filter(|it| running.daemons.iter().any(|d| knows(it, d))) else {
            let settings = Launch::from_settings(workspace)?.settings;
            return Ok(Launch {
                args: seen,
                settings,
            });
        };
        // Another may have restarted some of the daemons.
        let is_recorded = |role| running.of(role).all(|it| knows(&record, it));
        let mut args = record.launch.args.clone().part(is_recorded);
        let mut others = seen.part(|role| !is_recorded(role));
        match Role::ALL.into_iter().all(is_recorded) {
            true => others.options.clear(),
            false => args.options.clear(),
        }
        Ok(Launch {
            args: args.overlaid(others),
            settings: record.launch.settings,
        })
    }

    /// The launch that follows this one, for all daemons or `only` one kind. A setting that has
    /// changed since this one counts for more than what the daemons have.
    pub fn next(self, workspace: &Workspace, only: Option<Role>) -> Result<Launch> {
        let restarts = |role| only.is_none_or(|only| only == role);
        let now = Launch::from_settings(workspace)?.settings.part(restarts);
        let before = self.settings.clone().part(restarts);
        let mut kept = self.args;
        for changed in before.flags.iter().chain(&now.flags) {
            if before.flags.contains(changed) != now.flags.contains(changed) {
                kept.forget(changed.0, &changed.1);
            }
        }
        kept.size = kept.size.filter(|_| before.size == now.size);
        Ok(Launch {
            args: now.clone().overlaid(kept),
            settings: self.settings.part(|role| !restarts(role)).overlaid(now),
        })
    }

    /// Forgets all but the settings, for all daemons or `only` one kind.
    pub fn reset(mut self, only: Option<Role>) -> Launch {
        self.args = match only {
            Some(only) => self.args.part(|role| role != only),
            None => ClusterArgs::default(),
        };
        self
    }

    /// Puts what was typed on top, and checks the outcome.
    pub fn with_typed(mut self, typed: ClusterArgs, workspace: &Workspace) -> Result<Launch> {
        self.args = self.args.overlaid(typed);
        let per_node = self
            .args
            .per_node
            .iter()
            .flatten()
            .chain(&self.args.options);
        for flag in self.args.flags.iter().map(|(_, flag)| flag).chain(per_node) {
            secret::register_variable("", flag);
        }
        let arguments = self.args.for_launcher().join(" ");
        catalog::check(&arguments, None, &workspace.checkout.root, "the daemons' arguments")
            .hint("give both flags, or go back to the settings: `buildall cluster restart impala --reset`")?;
        Ok(self)
    }

    pub fn record(&self, checkout: &Checkout, running: &RunningCluster) -> Result<()> {
        let body = Record {
            daemons: running.daemons.iter().map(Daemon::identity).collect(),
            launch: self.clone(),
        };
        let version = Record::VERSION;
        // A flag may hold a password.
        files::write_private(
            &record_path(checkout),
            serde_json::to_vec_pretty(&Versioned { version, body })?,
        )
    }
}

fn record_path(checkout: &Checkout) -> PathBuf {
    checkout.state_dir().join("impala-launch.json")
}
