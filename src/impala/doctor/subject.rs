//! All that a check may look at: a checkout, which may not even be loadable, on a machine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::finding::Finding;
use super::machine::Machine;
use super::prerequisites::Prerequisites;
use super::script::Script;
use crate::base::error::{Error, Result};
use crate::base::files::read_lossy;
use crate::base::host::{Env, Host};
use crate::engine::process::{Command, Output};
use crate::engine::task::Task;
use crate::impala::names::BOOTSTRAP_SYSTEM;
use crate::impala::settings::Settings;
use crate::impala::workspace::Workspace;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Subject<'a> {
    pub host: &'a Host,
    pub settings: &'a Settings,
    pub root: PathBuf,
    /// The error is why bin/impala-config.sh could not be sourced.
    pub workspace: Result<&'a Workspace, &'a Error>,
    pub machine: Machine,
    pub script: Script,
    prerequisites: Result<Prerequisites>,
    pub task: &'a Task,
}

impl<'a> Subject<'a> {
    pub fn new(
        host: &'a Host,
        settings: &'a Settings,
        root: &Path,
        workspace: Result<&'a Workspace, &'a Error>,
        sysroot: &Path,
        task: &'a Task,
    ) -> Self {
        let machine = Machine::new(host, sysroot);
        let script = Script::read(root);
        let prerequisites = Prerequisites::read(root, &machine, &script);
        Self {
            host,
            settings,
            root: root.to_owned(),
            workspace,
            machine,
            script,
            prerequisites,
            task,
        }
    }

    /// What a build would run with, or the user's own environment if that cannot be known.
    pub fn env(&self) -> &Env {
        self.workspace
            .map_or(&self.host.env, |workspace| &workspace.checkout.env)
    }

    pub fn prerequisites(&self) -> Result<&Prerequisites> {
        self.prerequisites.as_ref().map_err(Error::clone)
    }

    pub fn has(&self, program: &str) -> bool {
        self.env().which(program).is_some()
    }

    /// A file of the checkout; empty if there is none.
    pub fn source(&self, path: &str) -> String {
        read_lossy(&self.root.join(path))
    }

    /// Runs a command that changes nothing, in the language that we parse.
    pub fn ask(&self, command: Command) -> Result<Output> {
        let command = command.env("LC_ALL", "C").timeout(TIMEOUT);
        command.capture_until(self.env(), &self.task.cancel)
    }

    pub fn read(&self, command: Command) -> Result<String> {
        self.ask(command.clone())?.checked(&command)
    }

    /// The finding for something that this checkout's bootstrap script does not set up.
    pub fn not_needed(&self) -> Finding {
        Finding::skipped(match self.script.exists() {
            true => format!(
                "not needed: the checkout's {} does not set it up",
                BOOTSTRAP_SYSTEM
            ),
            false => format!("not needed: the checkout has no {}", BOOTSTRAP_SYSTEM),
        })
    }
}
