//! Starts each step on a thread of its own as soon as what it needs is done.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use crate::base::cancel::{Cancel, POLL};
use crate::base::error::{Error, Kind, Result};
use crate::engine::event::{Event, PlannedStep, Status};
use crate::engine::task::Task;
use crate::impala::plan::{Graph, Step};
use crate::impala::workspace::Workspace;

/// After Ctrl-C, a step that is still stuck in a system call by now is left behind.
pub const PATIENCE: Duration = Duration::from_millis(1500);

/// The events that end a step and a run, from how they went.
pub struct Outcome<'a>(pub &'a Result<()>);

impl Outcome<'_> {
    fn status(&self) -> Status {
        match self.0 {
            Ok(()) => Status::Done,
            Err(error) if error.kind == Kind::Interrupted => Status::Interrupted,
            Err(_) => Status::Failed,
        }
    }

    pub fn of_step(&self, step: &str, started: Instant) -> Event {
        Event::StepFinished {
            step: step.to_owned(),
            status: self.status(),
            seconds: started.elapsed().as_secs_f64(),
            error: self.0.clone().err(),
        }
    }

    pub fn of_run(&self, started: Instant) -> Event {
        Event::RunFinished {
            status: self.status(),
            seconds: started.elapsed().as_secs_f64(),
            exit_status: self
                .0
                .as_ref()
                .map_or_else(|error| error.kind.exit_status(), |()| 0),
        }
    }
}

struct Running {
    started: Instant,
    heartbeats: u32,
}

struct Scheduler<'a> {
    workspace: Arc<Workspace>,
    /// What every step's task is made from.
    template: Task,
    log_dir: &'a Path,
    publish: &'a mut dyn FnMut(&Event),
    waiting: Vec<Step>,
    running: BTreeMap<String, Running>,
    done: Vec<String>,
    /// The first failure. After it no step starts, and those that run are let finish.
    failure: Option<Error>,
}

pub fn run(
    graph: Graph,
    workspace: Arc<Workspace>,
    log_dir: &Path,
    cancel: &Cancel,
    publish: &mut dyn FnMut(&Event),
) -> Result<()> {
    let started = Instant::now();
    publish(&Event::RunStarted {
        steps: graph.steps.iter().map(planned).collect(),
    });
    let (sender, events) = mpsc::channel();
    let mut scheduler = Scheduler {
        template: template(&graph, &workspace, cancel, sender),
        workspace,
        log_dir,
        publish,
        waiting: graph.steps,
        running: BTreeMap::new(),
        done: Vec::new(),
        failure: None,
    };
    for text in graph.warnings {
        scheduler.handle(Event::Warning { step: None, text });
    }

    let mut interrupted: Option<Instant> = None;
    loop {
        if cancel.signalled() {
            scheduler.failure = Some(Error::interrupted());
            if interrupted.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                scheduler.abandon();
            }
        }
        scheduler.start_ready();
        if scheduler.running.is_empty() {
            break;
        }
        if let Ok(event) = events.recv_timeout(POLL) {
            scheduler.handle(event);
        }
        scheduler.beat();
    }
    let result = scheduler.failure.map_or(Ok(()), Err);
    publish(&Outcome(&result).of_run(started));
    result
}

fn planned(step: &Step) -> PlannedStep {
    PlannedStep {
        id: step.id.clone(),
        stage: step.stage,
        needs: step.needs.clone(),
    }
}

fn template(graph: &Graph, workspace: &Workspace, cancel: &Cancel, events: Sender<Event>) -> Task {
    let mut env = workspace.checkout.env.clone();
    graph
        .env
        .iter()
        .for_each(|(name, value)| env.set(name, value));
    Task {
        cancel: cancel.clone(),
        events,
        ..Task::unobserved(env, workspace.checkout.root.clone())
    }
}

impl Scheduler<'_> {
    fn start_ready(&mut self) {
        while self.failure.is_none() {
            let is_ready = |step: &Step| step.needs.iter().all(|id| self.done.contains(id));
            let Some(index) = self.waiting.iter().position(is_ready) else {
                return;
            };
            let step = self.waiting.remove(index);
            if step
                .skip
                .as_ref()
                .is_some_and(|skip| skip.holds(&self.workspace.checkout))
            {
                self.done.push(step.id.clone());
                self.handle(Event::StepSkipped {
                    step: step.id,
                    why: step.why,
                });
            } else {
                self.start(step);
            }
        }
    }

    fn start(&mut self, step: Step) {
        let started = Instant::now();
        let log = self.log_dir.join(format!("{}.log", step.id));
        self.running.insert(
            step.id.clone(),
            Running {
                started,
                heartbeats: 0,
            },
        );
        self.handle(Event::StepStarted {
            step: step.id.clone(),
            log: Some(log.clone()),
        });

        let mut task = self.template.clone();
        task.step.clone_from(&step.id);
        let workspace = Arc::clone(&self.workspace);
        let names = [&step.id, &step.stage.to_string(), "default"];
        if let Some(limit) = names
            .iter()
            .find_map(|name| workspace.settings.timeouts.get(*name))
        {
            task.cancel = task.cancel.within(limit.0);
        }
        std::thread::spawn(move || {
            let work = AssertUnwindSafe(|| {
                task.log = Some(Arc::new(fs_err::File::create(&log)?.into_file()));
                step.actions
                    .iter()
                    .try_for_each(|action| super::perform(action, &workspace, &task))
            });
            let result = catch_unwind(work)
                .unwrap_or_else(|_| Err(Error::failed("buildall crashed; this is a bug")))
                .map_err(|error| explained(error, &step, &task, &log));
            let _ = task
                .events
                .send(Outcome(&result).of_step(&step.id, started));
        });
    }

    fn handle(&mut self, event: Event) {
        (self.publish)(&event);
        if let Event::StepFinished { step, error, .. } = event {
            self.running.remove(&step);
            let Some(error) = error else {
                return self.done.push(step);
            };
            let error = error.context(format!("step {step} failed"));
            match &mut self.failure {
                None => self.failure = Some(error),
                Some(first) if first.kind == Kind::Interrupted => {}
                Some(first) => {
                    first.evidence.push(format!("also {error}"));
                    first.evidence.extend(error.evidence);
                }
            }
        }
    }

    fn beat(&mut self) {
        let period = Duration::from_secs(self.workspace.settings.output.heartbeat_seconds.into());
        for (step, running) in &mut self.running {
            let elapsed = running.started.elapsed();
            if !period.is_zero() && elapsed >= period * (running.heartbeats + 1) {
                running.heartbeats += 1;
                (self.publish)(&Event::Heartbeat {
                    step: step.clone(),
                    seconds: elapsed.as_secs_f64(),
                });
            }
        }
    }

    fn abandon(&mut self) {
        for (step, running) in std::mem::take(&mut self.running) {
            self.handle(Outcome(&Err(Error::interrupted())).of_step(&step, running.started));
        }
    }
}

/// Completes a step's error with its log and a hint, and writes it into that log.
fn explained(mut error: Error, step: &Step, task: &Task, log: &Path) -> Error {
    if task.cancel.signalled() {
        // Whatever broke on the way down is no news.
        return Error::interrupted();
    }
    task.log(format!("error: {error}"));
    error.log = Some(log.into());
    if task.cancel.check().is_err() {
        return error.hint(format!(
            "allow more with --timeout {}=TIME, or in [timeouts]",
            step.id
        ));
    }
    error
}
