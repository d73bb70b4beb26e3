//! What a build needs from elsewhere: the toolchain, Python packages and Maven artifacts.

pub mod toolchain;

use crate::error::Result;
use crate::process::Command;
use crate::task::Task;
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub enum Job {
    Python,
    Prefetch,
    Toolchain,
}

impl Job {
    /// What it does besides its commands, for the plan; empty if nothing.
    pub fn describe(&self) -> String {
        match self {
            Job::Python => "download the pinned Python packages that are missing",
            Job::Prefetch => "download the missing archives into the cache",
            Job::Toolchain => "install the missing archives",
        }
        .into()
    }

    pub fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    pub fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        match self {
            Job::Python => task.run(
                &workspace
                    .checkout
                    .script("infra/python/deps/download_requirements"),
            ),
            Job::Prefetch => toolchain::prefetch(workspace, task),
            Job::Toolchain => toolchain::install(workspace, task),
        }
    }
}

/// What the planner needs to know. Gathered for every run, so it must cost next to nothing.
#[derive(Clone, Debug)]
pub struct Facts {
    /// Whether `NATIVE_TOOLCHAIN_HOME` has been cloned.
    pub has_native_toolchain: bool,
    /// Whether the aarch64 Hadoop libraries that 4.3 and older use have been cloned.
    pub has_arm_libraries: bool,
}

impl Facts {
    pub fn gather(workspace: &Workspace) -> Result<Facts> {
        let checkout = &workspace.checkout;
        let native = checkout.var("NATIVE_TOOLCHAIN_HOME");
        Ok(Facts {
            has_native_toolchain: native.is_some_and(|dir| checkout.path(dir).is_dir()),
            has_arm_libraries: checkout.path("../hadoopAarch64NativeLibs").is_dir(),
        })
    }
}

/// Variables that every child gets. It writes nothing: `plan` calls it too.
pub fn environment(_workspace: &Workspace) -> Result<Vec<(String, String)>> {
    Ok(Vec::new())
}

/// Writes the files that `environment` names. Called before any run, `env` and `exec`.
pub fn prepare(_workspace: &Workspace) -> Result<()> {
    Ok(())
}
