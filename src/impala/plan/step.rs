//! One step of a plan: what it does, what it waits for, and why.

use crate::engine::event::Stage;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;
use crate::impala::{cluster, deps, snapshot, suite, tree};

#[derive(Clone, Debug)]
pub struct Step {
    pub id: String,
    pub stage: Stage,
    pub needs: Vec<String>,
    /// Performed in order.
    pub actions: Vec<Action>,
    /// The script of the checkout that this step stands for.
    pub replaces: Option<String>,
    /// Why it runs, or why it is skipped.
    pub why: String,
    pub skip: Option<Skip>,
    /// A check that protects these stages. It runs whenever one of them does, also on `--resume`.
    pub guards: Vec<Stage>,
}

impl Step {
    pub fn new(id: impl Into<String>, stage: Stage, why: impl Into<String>) -> Step {
        Step {
            id: id.into(),
            stage,
            needs: Vec::new(),
            actions: Vec::new(),
            replaces: None,
            why: why.into(),
            skip: None,
            guards: Vec::new(),
        }
    }

    pub fn does(self, action: impl Into<Action>) -> Step {
        self.does_all([action])
    }

    /// An `Option` adds one action or none.
    pub fn does_all(mut self, actions: impl IntoIterator<Item = impl Into<Action>>) -> Step {
        self.actions.extend(actions.into_iter().map(Into::into));
        self
    }

    pub fn needs(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Step {
        self.needs.extend(ids.into_iter().map(Into::into));
        self
    }

    pub fn replaces(mut self, script: &str) -> Step {
        self.replaces = Some(script.to_owned());
        self
    }

    pub fn skipped(mut self, skip: Skip) -> Step {
        self.skip = Some(skip);
        self
    }

    pub fn guards(mut self, stages: &[Stage]) -> Step {
        self.guards = stages.to_vec();
        self
    }

    /// Whether it is work that may run, and neither a check nor skipped for good.
    pub fn is_open(&self) -> bool {
        self.guards.is_empty() && self.skip != Some(Skip::Always)
    }

    pub fn commands(&self) -> Vec<Command> {
        self.actions.iter().flat_map(Action::commands).collect()
    }
}

/// The ground for skipping a step. It is checked again when the step's turn comes, because the steps
/// before it may have changed the answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Skip {
    Always,
    /// While the tree is as this cmake command left it.
    WhileConfigured(Vec<String>),
    WhileStamped,
}

impl Skip {
    pub fn holds(&self, checkout: &Checkout) -> bool {
        match self {
            Skip::Always => true,
            Skip::WhileConfigured(cmake) => {
                tree::Configured::current(checkout).is_ok_and(|last| last.command == *cmake)
            }
            Skip::WhileStamped => tree::stamp_drift(checkout).is_none(),
        }
    }
}

/// A command, or work that one of our modules does.
#[derive(Clone, Debug)]
pub enum Action {
    Run(Command),
    Tree(tree::Job),
    Deps(deps::Job),
    Cluster(cluster::Job),
    Snapshot(snapshot::Job),
    Suite(suite::Job),
}

impl Action {
    /// What it does besides its commands; empty if nothing.
    pub fn describe(&self) -> String {
        match self {
            Action::Run(_) => String::new(),
            Action::Tree(job) => job.describe(),
            Action::Deps(job) => job.describe(),
            Action::Cluster(job) => job.describe(),
            Action::Snapshot(job) => job.describe(),
            Action::Suite(job) => job.describe(),
        }
    }

    pub fn commands(&self) -> Vec<Command> {
        match self {
            Action::Run(command) => vec![command.clone()],
            Action::Tree(job) => job.commands(),
            Action::Cluster(job) => job.commands(),
            Action::Suite(job) => job.commands(),
            Action::Deps(_) | Action::Snapshot(_) => Vec::new(),
        }
    }
}

macro_rules! action_from {
    ($($variant:ident($payload:ty)),*) => {$(
        impl From<$payload> for Action {
            fn from(payload: $payload) -> Action {
                Action::$variant(payload)
            }
        }
    )*};
}

action_from!(
    Run(Command),
    Tree(tree::Job),
    Deps(deps::Job),
    Cluster(cluster::Job),
    Snapshot(snapshot::Job),
    Suite(suite::Job)
);
