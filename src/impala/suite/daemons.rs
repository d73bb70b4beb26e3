//! Whether the Impala that is up is fit for tests: who started it, and from which build.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files::Stored;
use crate::engine::Action;
use crate::engine::process::table;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::cluster::{self, ClusterTable};
use crate::impala::names::BACKEND_BUILDS;
use crate::impala::workspace::Workspace;

/// Processes that run this checkout's programs.
#[derive(Serialize, Deserialize)]
pub struct Daemons {
    pids: BTreeSet<u32>,
}

impl Stored for Daemons {
    const VERSION: u32 = 1;
}

impl Daemons {
    pub fn now(checkout: &Checkout) -> Self {
        let pids = running(checkout).into_iter().map(|(pid, _)| pid).collect();
        Self { pids }
    }

    /// Remembers those that have started since this moment as the tests' own.
    pub fn record_newer(&self, checkout: &Checkout) -> Result<()> {
        let pids = &Self::now(checkout).pids - &self.pids;
        if pids.is_empty() {
            return Ok(());
        }
        Self { pids }.save(&path(checkout))
    }
}

/// Whether a daemon that a test run started, with flags of its own, is still up.
pub fn are_left_by_tests(checkout: &Checkout) -> Result<bool> {
    let left = Daemons::load(&path(checkout))?;
    Ok(left.is_some_and(|left| !left.pids.is_disjoint(&Daemons::now(checkout).pids)))
}

/// Whether a program or a jar of the running daemons has been built anew since they started.
pub fn run_old_code(workspace: &Workspace) -> Result<bool> {
    let mut programs = running(&workspace.checkout).into_iter().map(|(_, it)| it);
    Ok(
        programs.any(|it| it.to_string_lossy().ends_with(" (deleted)"))
            || cluster::is_outdated(&ClusterTable::of(workspace)?),
    )
}

/// Fails if the Impala that is up would answer the tests with older code than was just built.
pub struct RequireNewCode;

impl Action<Workspace> for RequireNewCode {
    fn describe(&self) -> String {
        "refuse an Impala that runs older code than the build".into()
    }

    fn perform(&self, workspace: &Workspace, _: &Task) -> Result<()> {
        if !run_old_code(workspace)? {
            return Ok(());
        }
        Err(Error::failed("Impala was started before the last build")
            .hint("--restart tests the new code, and --no-build the code that is running"))
    }
}

fn path(checkout: &Checkout) -> PathBuf {
    checkout.state_dir().join("test-daemons.json")
}

/// The id and the program of each process whose program is in be/build.
fn running(checkout: &Checkout) -> Vec<(u32, PathBuf)> {
    let Ok(built) = checkout.path(BACKEND_BUILDS).canonicalize() else {
        return Vec::new();
    };
    table::all()
        .into_iter()
        .filter_map(|process| Some((process.pid, process.exe()?)))
        .filter(|(_, program)| program.starts_with(&built))
        .collect()
}
