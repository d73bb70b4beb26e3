//! Starts each step on a thread of its own as soon as what it needs is done.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::action::Project;
use super::event::{Event, Listener, PlannedStep, Status};
use super::graph::Graph;
use super::journal::Journal;
use super::settings::{Limit, Output};
use super::step::{Skip, Step, StepId};
use super::task::Task;
use crate::base::cancel::POLL;
use crate::base::error::{Error, Kind, Result};

/// After Ctrl-C, a step that is still stuck in a system call by now is left behind.
const GRACE: Duration = Duration::from_millis(1500);

/// All that a graph is run with.
pub struct Run<'a, P> {
    pub project: Arc<P>,
    /// What every step's task is made from.
    pub template: Task,
    /// By step, by stage or as `default`.
    pub timeouts: &'a BTreeMap<String, Limit>,
    pub output: &'a Output,
    pub journal: &'a mut Journal,
    pub display: &'a mut dyn Listener,
}

struct Running {
    id: StepId,
    started: Instant,
    heartbeats: u32,
}

struct Scheduler<'a, P: Project> {
    run: Run<'a, P>,
    waiting: BTreeMap<StepId, Step<P>>,
    /// By name, as events have it.
    running: BTreeMap<String, Running>,
    done: Vec<StepId>,
    /// The first failure. After it no step starts, and those that are running may finish.
    failure: Option<Error>,
}

impl<P: Project> Run<'_, P> {
    pub fn execute(mut self, graph: Graph<P>) -> Result<()> {
        self.journal.rotate()?;
        let started = Instant::now();
        let planned = graph.steps().map(|step| PlannedStep {
            id: step.name.clone(),
            stage: step.stage.to_string(),
            needs: graph.names(&step.needs),
            achieves: step.achieves.clone(),
        });
        self.publish(&Event::RunStarted {
            steps: planned.collect(),
        });
        for text in graph.warnings {
            self.publish(&Event::Warning { step: None, text });
        }
        for (name, value) in graph.env {
            self.template.env.set(name, value);
        }
        let events;
        (self.template.events, events) = mpsc::channel();
        let mut scheduler = Scheduler {
            run: self,
            waiting: graph.steps,
            running: BTreeMap::new(),
            done: Vec::new(),
            failure: None,
        };

        let mut interrupted: Option<Instant> = None;
        loop {
            if scheduler.run.template.cancel.signalled() {
                scheduler.failure = Some(Error::interrupted());
                if interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE {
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
            scheduler.send_heartbeats();
        }
        let failure = scheduler.failure;
        scheduler.run.publish(&Event::RunFinished {
            status: status(failure.as_ref()),
            seconds: started.elapsed().as_secs_f64(),
            exit_status: failure.as_ref().map_or(0, |it| it.kind.exit_status()),
        });
        failure.map_or(Ok(()), Err)
    }

    fn publish(&mut self, event: &Event) {
        self.journal.event(event);
        self.display.event(event);
    }
}

impl<P: Project> Scheduler<'_, P> {
    fn start_ready(&mut self) {
        while self.failure.is_none() {
            let done = &self.done;
            let is_ready =
                |_: &_, step: &mut Step<P>| step.needs.iter().all(|id| done.contains(id));
            let Some((id, step)) = self.waiting.extract_if(.., is_ready).next() else {
                return;
            };
            let is_skipped = step.skip.is_some_and(|skip| match skip {
                Skip::Always => true,
                Skip::WhileUnchanged => step.change(&self.run.project).is_none(),
            });
            if is_skipped {
                self.done.push(id);
                self.run.publish(&Event::StepSkipped {
                    step: step.name,
                    why: step.why,
                });
            } else {
                self.start(id, step);
            }
        }
    }

    fn start(&mut self, id: StepId, step: Step<P>) {
        let started = Instant::now();
        let log = (self.run.journal.dir()).map(|dir| dir.join(format!("{}.log", step.name)));
        let running = Running {
            id,
            started,
            heartbeats: 0,
        };
        self.running.insert(step.name.clone(), running);
        self.run.publish(&Event::StepStarted {
            step: step.name.clone(),
            log: log.clone(),
        });

        let mut task = self.run.template.clone();
        task.step.clone_from(&step.name);
        let keys = [&step.name, &step.stage.to_string(), "default"];
        if let Some(limit) = keys.iter().find_map(|key| self.run.timeouts.get(*key)) {
            task.cancel = task.cancel.within(limit.0);
        }
        let project = Arc::clone(&self.run.project);
        std::thread::spawn(move || {
            let work = AssertUnwindSafe(|| {
                if let Some(log) = &log {
                    task.log = Some(Arc::new(fs_err::File::create(log)?.into_file()));
                }
                (step.actions.iter()).try_for_each(|action| action.perform(&project, &task))
            });
            let error = catch_unwind(work)
                .unwrap_or_else(|_| Err(Error::failed("buildall crashed; this is a bug")))
                .map_err(|error| explained(error, &task, log.as_deref()));
            let _ = task.events.send(finished(step.name, started, error.err()));
        });
    }

    fn handle(&mut self, event: Event) {
        self.run.publish(&event);
        if let Event::StepFinished { step, error, .. } = event {
            let id = self.running.remove(&step).map(|running| running.id);
            let Some(error) = error else {
                return self.done.extend(id);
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

    fn send_heartbeats(&mut self) {
        let period = Duration::from_secs(self.run.output.heartbeat_seconds.into());
        for (step, running) in &mut self.running {
            let elapsed = running.started.elapsed();
            if !period.is_zero() && elapsed >= period * (running.heartbeats + 1) {
                running.heartbeats += 1;
                self.run.publish(&Event::Heartbeat {
                    step: step.clone(),
                    seconds: elapsed.as_secs_f64(),
                });
            }
        }
    }

    fn abandon(&mut self) {
        for (step, running) in std::mem::take(&mut self.running) {
            self.handle(finished(step, running.started, Some(Error::interrupted())));
        }
    }
}

fn status(error: Option<&Error>) -> Status {
    match error.map(|error| error.kind) {
        None => Status::Done,
        Some(Kind::Interrupted) => Status::Interrupted,
        Some(_) => Status::Failed,
    }
}

fn finished(step: String, started: Instant, error: Option<Error>) -> Event {
    Event::StepFinished {
        step,
        status: status(error.as_ref()),
        seconds: started.elapsed().as_secs_f64(),
        error,
    }
}

/// Completes a step's error with its log and a hint, and writes it into that log.
fn explained(mut error: Error, task: &Task, log: Option<&Path>) -> Error {
    if task.cancel.signalled() {
        // Any other error is only a consequence of the interruption.
        return Error::interrupted();
    }
    task.log(format!("error: {error}"));
    error.log = log.map(Into::into);
    if task.cancel.check().is_err() {
        return error.hint(format!(
            "allow more with --timeout {}=TIME, or in [timeouts]",
            task.step
        ));
    }
    error
}
