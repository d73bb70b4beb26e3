//! Stops this checkout's services by pid, each after those that need it.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::live::{LiveServices, Running};
use super::service::{Service, pid_in};
use super::table::ServiceTable;
use crate::base::cancel::POLL;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::engine::process::table::Process;
use crate::engine::task::Task;

/// How long a daemon gets to shut down cleanly, and then to die.
const GRACE: Duration = Duration::from_secs(30);

struct Stopping<'a> {
    service: &'a Service,
    /// Those whose turn it is: the daemons, and once they have gone the others.
    processes: Vec<Process>,
    /// Wrappers and helpers. HBase's wrapper answers SIGTERM by sending its daemon SIGKILL.
    others: Vec<Process>,
    asked: Option<Instant>,
}

pub fn stop(table: &ServiceTable, services: &[&Service], task: &Task) -> Result<()> {
    task.cancel.check()?;
    let live = LiveServices::scan(table, services);
    let mut left: Vec<Stopping> = (services.iter())
        .map(|service| Stopping::new(service, &live))
        .collect();
    let running = left.iter().filter(|entry| entry.is_running());
    let running: Vec<&str> = running.map(|entry| entry.service.name.as_str()).collect();

    while !left.is_empty() {
        let needed: Vec<&String> = left.iter().flat_map(|entry| &entry.service.needs).collect();
        for entry in &mut left {
            if !needed.contains(&&entry.service.name) {
                entry.advance(table, task)?;
            }
        }
        let before = left.len();
        left.retain(|entry| entry.asked.is_none() || entry.is_running());
        if left.len() == before {
            task.cancel.sleep(POLL)?;
        }
    }
    if !running.is_empty() {
        task.note(format!("stopped {}", running.join(", ")));
    }
    (services.iter()).try_for_each(|service| remove_stale_pid_files(&live, service, task))
}

impl<'a> Stopping<'a> {
    fn new(service: &'a Service, live: &LiveServices) -> Self {
        let members = live.members(service).into_iter();
        let ours = members.filter(|_| !service.external);
        let (daemons, others) = ours.partition(|member| member.daemon_of(service).is_some());
        let processes =
            |members: Vec<&Running>| members.iter().map(|m| m.process.clone()).collect();
        Stopping {
            service,
            processes: processes(daemons),
            others: processes(others),
            asked: None,
        }
    }

    fn is_running(&self) -> bool {
        !self.processes.is_empty() || !self.others.is_empty()
    }

    fn advance(&mut self, table: &ServiceTable, task: &Task) -> Result<()> {
        let name = &self.service.name;
        if self.asked.is_none() && !self.service.stop.is_empty() {
            task.run(&table.command(&self.service.stop))?;
        }
        self.processes.retain(Process::has_threads);
        if self.processes.is_empty() {
            self.processes.append(&mut self.others);
            self.asked = None;
        }
        let (signal, called) = match self.asked.map(|asked| asked.elapsed()) {
            None => {
                self.asked = Some(Instant::now());
                (Signal::TERM, "SIGTERM")
            }
            Some(waited) if waited < GRACE => return Ok(()),
            Some(waited) if waited < GRACE * 2 => (Signal::KILL, "SIGKILL"),
            Some(_) => {
                let pid = self.processes[0].pid;
                return Err(
                    Error::failed(format!("{name} (pid {pid}) survives SIGKILL"))
                        .hint("it may be another user's, or be waiting for a disk"),
                );
            }
        };
        for process in &self.processes {
            task.log(format!("{name}: {called} to pid {}", process.pid));
            process.signal(signal);
        }
        Ok(())
    }
}

/// Init scripts believe any live pid: they would skip the start, or signal a stranger.
pub fn remove_stale_pid_files(live: &LiveServices, service: &Service, task: &Task) -> Result<()> {
    let members = live.members(service);
    for path in service.pid_files() {
        let named = pid_in(&path).and_then(Process::find).map(Running::new);
        let shared = !(live.table.log_dirs.iter()).any(|dir| path.starts_with(dir));
        let valid = named.is_some_and(|named| {
            members.iter().any(|member| member.process == named.process)
                || (shared && named.daemon_of(service).is_some())
        });
        if !valid {
            task.log(format!("removing the stale {}", path.display()));
            // A shared file may be another user's, and then is not ours to mend.
            files::remove(&path).or_else(|error| if shared { Ok(()) } else { Err(error) })?;
        }
    }
    Ok(())
}
