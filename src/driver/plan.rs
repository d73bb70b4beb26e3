//! What a command hands to the driver.

use std::sync::mpsc::{self, Receiver};

use crate::base::error::Result;
use crate::base::host::Host;
use crate::engine::task::Task;
use crate::engine::{self, Graph, Step};
use crate::impala::workspace::Workspace;

/// Steps, the terms on which they run, and the value that they yield.
pub struct Plan<'a, T = ()> {
    pub(super) locks: Locks,
    pub(super) recovery: Recovery,
    pub(super) steps: Steps<'a, T>,
    /// Whether the command shows the value, and not the run's events.
    pub(super) is_for_value: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locks {
    Checkout,
    /// The work is not on a checkout, or the process that started this one holds the lock.
    Nothing,
}

/// Whether a save, a restore or a snapshot load that was cut short is finished first. A plan that
/// has recovered does so again if it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    Required,
    /// For a command that is the way out when the data cannot be recovered.
    Attempted,
    /// For a command that the recovery may be waiting for, or that is not about a checkout.
    Never,
}

/// A graph, and where its value arrives.
pub(super) type Planned<P, T> = (Graph<P>, Receiver<T>);
pub(super) type Planner<'a, T> =
    Box<dyn FnOnce(&mut Workspace) -> Result<Planned<Workspace, T>> + 'a>;

pub(super) enum Steps<'a, T> {
    /// Planned under the lock and after recovery, because both change what the planner finds.
    InCheckout(Planner<'a, T>),
    /// With no record, and in the user's own environment.
    OnMachine(Planned<Host, T>),
}

impl<'a> Plan<'a> {
    pub fn new(planner: impl FnOnce(&mut Workspace) -> Result<Graph<Workspace>> + 'a) -> Self {
        Plan::knowing(|workspace| Ok((planner(workspace)?, ())))
    }

    /// Describes work that needs the terminal to itself, and so is not done by steps. Each of its
    /// `parts` has a name, a reason, and what it does.
    pub fn outline(parts: Vec<(&str, String, Vec<String>)>) -> Self {
        let mut graph = Graph::default();
        for (name, why, descriptions) in parts {
            let only_shown = |text| engine::closure(text, |_: &Host, _| Ok(())).0;
            let step = Step::new(name, "machine", why).may_recur();
            graph.then(step.does_all(descriptions.into_iter().map(only_shown)));
        }
        Plan::of_machine((graph, arrived(())))
    }
}

impl<'a, T: 'static> Plan<'a, T> {
    /// Yields what the planner found out.
    pub fn knowing(
        planner: impl FnOnce(&mut Workspace) -> Result<(Graph<Workspace>, T)> + 'a,
    ) -> Self {
        let planner =
            |workspace: &mut _| planner(workspace).map(|(graph, value)| (graph, arrived(value)));
        Plan {
            is_for_value: false,
            ..Plan::for_value(planner)
        }
    }

    /// Yields the value of one of its steps, which is an [`engine::closure`].
    pub fn for_value(
        planner: impl FnOnce(&mut Workspace) -> Result<Planned<Workspace, T>> + 'a,
    ) -> Self {
        Plan {
            locks: Locks::Checkout,
            recovery: Recovery::Required,
            steps: Steps::InCheckout(Box::new(planner)),
            is_for_value: true,
        }
    }

    /// One step that works on the machine and not on a checkout, as `cache prune` does.
    pub fn on_machine(
        name: &str,
        description: &str,
        work: impl FnOnce(&Task) -> Result<T> + Send + 'static,
    ) -> Self
    where
        T: Send,
    {
        let (action, value) = engine::closure(description, move |_: &Host, task| work(task));
        Plan::of_machine((
            Graph::of(Step::new(name, "machine", "it was asked for").does(action)),
            value,
        ))
    }

    pub fn locks(self, locks: Locks) -> Self {
        Plan { locks, ..self }
    }

    pub fn recovery(self, recovery: Recovery) -> Self {
        Plan { recovery, ..self }
    }

    fn of_machine(planned: Planned<Host, T>) -> Self {
        Plan {
            locks: Locks::Nothing,
            recovery: Recovery::Never,
            steps: Steps::OnMachine(planned),
            is_for_value: true,
        }
    }
}

fn arrived<T>(value: T) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    let _ = sender.send(value);
    receiver
}
