//! Runs a graph: one run at a time in a checkout, steps side by side, everything journalled.

pub mod event;
mod journal;
mod junit;
mod lock;
pub mod process;
mod scheduler;
pub mod settings;
pub mod task;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub use journal::{Invocation, Record};
use scheduler::{Outcome, PATIENCE};

use crate::base::cancel::{Cancel, POLL};
use crate::base::error::{Kind, Result};
use crate::base::parallel;
use crate::engine::event::{Event, Listener};
use crate::engine::task::Task;
use crate::impala::plan::{Action, Graph};
use crate::impala::workspace::Workspace;
use journal::Journal;
pub use lock::Lock;

pub struct Run<'a> {
    pub workspace: &'a Workspace,
    pub invocation: Invocation,
    /// Where a JUnit file of the steps goes, besides the run's own directory.
    pub junit: Option<PathBuf>,
    pub cancel: Cancel,
    pub display: &'a mut dyn Listener,
}

impl Run<'_> {
    /// The caller holds the checkout's lock.
    pub fn execute(self, graph: Graph, _held: &Lock) -> Result<()> {
        let checkout = &self.workspace.checkout;
        let mut journal = Journal::begin(&checkout.state_dir(), self.invocation)?;
        let log_dir = journal.dir().to_owned();
        let mut publish = |event: &Event| {
            journal.event(event);
            self.display.event(event);
        };
        let workspace = Arc::new(self.workspace.clone());
        let result = scheduler::run(graph, workspace, &log_dir, &self.cancel, &mut publish);

        let record = journal.record();
        let written = junit::write(
            record,
            &log_dir,
            self.junit.as_deref(),
            &checkout.logs_dir(),
        );
        result.and(written)
    }
}

/// The one place where a plan's data becomes work.
fn perform(action: &Action, workspace: &Workspace, task: &Task) -> Result<()> {
    match action {
        Action::Run(command) => task.run(command),
        Action::Tree(job) => job.perform(&workspace.checkout, task),
        Action::Deps(job) => job.perform(workspace, task),
        Action::Cluster(job) => job.perform(workspace, task),
        Action::Snapshot(job) => job.perform(task),
        Action::Suite(job) => job.perform(workspace, task),
    }
}

/// Does one piece of work outside any plan, with the same progress display and the same Ctrl-C.
pub fn alone<T: Send>(
    mut task: Task,
    display: &mut dyn Listener,
    work: impl FnOnce(&Task) -> Result<T> + Send,
) -> Result<T> {
    let (sender, events) = std::sync::mpsc::channel();
    task.events = sender;
    let (step, cancel, started) = (task.step.clone(), task.cancel.clone(), Instant::now());
    display.event(&Event::StepStarted {
        step: step.clone(),
        log: None,
    });
    let result = std::thread::scope(|scope| {
        let worker = scope.spawn(move || work(&task));
        let mut interrupted = None;
        while !worker.is_finished() {
            if let Ok(event) = events.recv_timeout(POLL) {
                display.event(&event);
            }
            if cancel.signalled()
                && interrupted.get_or_insert_with(Instant::now).elapsed() > PATIENCE
            {
                // A scope cannot leave its thread behind.
                std::process::exit(Kind::Interrupted.exit_status().into());
            }
        }
        parallel::join(worker)
    });
    events.try_iter().for_each(|event| display.event(&event));
    let outcome = result.as_ref().map(|_| ()).map_err(Clone::clone);
    display.event(&Outcome(&outcome).of_step(&step, started));
    display.event(&Outcome(&outcome).of_run(started));
    result
}
