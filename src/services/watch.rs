//! Follows the services of one launch until they are ready, failing as soon as one dies.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::live::{LiveServices, Running};
use super::logs;
use super::probe::PROBE_TIMEOUT;
use super::service::{Service, pid_in};
use super::table::ServiceTable;
use crate::base::error::{Error, Result};
use crate::base::paths::file_name;
use crate::engine::process::table::Process;
use crate::engine::task::Task;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// A scan reads every process and socket. While the launcher runs it can only find new daemons,
/// and those need the processor more.
const SCAN_EVERY: Duration = Duration::from_secs(2);
/// A daemon that has just been forked cannot yet be told from its launcher.
const FORKING: Duration = Duration::from_secs(1);

pub struct Watch<'a> {
    table: &'a ServiceTable,
    unit: &'a [&'a Service],
    began: Instant,
    /// Logs that have not been written since then tell of an earlier start.
    began_at: SystemTime,
    /// Daemons whose end is the end of their service.
    vital: Vec<(&'a Service, Running, String)>,
    /// Since when a service that should have a process has been seen to have none.
    absent_since: Option<Instant>,
}

impl<'a> Watch<'a> {
    pub fn new(table: &'a ServiceTable, unit: &'a [&'a Service]) -> Self {
        Watch {
            table,
            unit,
            began: Instant::now(),
            // File times come from a coarser clock.
            began_at: SystemTime::now() - Duration::from_secs(1),
            vital: Vec::new(),
            absent_since: None,
        }
    }

    /// Returns when `launching` is cancelled, or with the reason to give the launcher up.
    pub fn while_launching(&mut self, launching: &Task) -> Result<()> {
        let leader = self.unit[0];
        let mut scanned = Instant::now();
        while launching.cancel.sleep(LOOK_EVERY).is_ok() {
            if !leader.launcher_retries {
                self.check_deaths()?;
            }
            if scanned.elapsed() < SCAN_EVERY && self.absent_since.is_none() {
                continue;
            }
            scanned = Instant::now();
            let live = LiveServices::scan(self.table, self.unit);
            if !leader.launcher_retries {
                // Launchers run short-lived JVMs too: `namenode -format` has a daemon's name, and
                // Ranger's stop command takes its debug port.
                self.note_vital(&live, |service, member| {
                    member.daemon_of(service).is_some() && live.listens(member, service)
                });
            }
            let awaited = self.unit.iter().find(|s| self.is_awaited(&live, s));
            self.check_present(&live, awaited.copied())?;
            if self.began.elapsed() > leader.timeout {
                let reason = live.complete(leader, PROBE_TIMEOUT).err();
                let reason = reason.unwrap_or(Error::failed("its launcher does not end"));
                return Err(self.too_slow(leader, &reason));
            }
        }
        Ok(())
    }

    pub fn until_ready(&mut self, task: &Task) -> Result<()> {
        let mut told = String::new();
        self.absent_since = None;
        loop {
            self.check_deaths()?;
            let live = LiveServices::scan(self.table, self.unit);
            self.note_vital(&live, |service, member| {
                member.daemon_of(service).is_some() || live.listens(member, service)
            });
            let unready = (self.unit.iter())
                .find_map(|&service| Some((service, live.complete(service, PROBE_TIMEOUT).err()?)));
            let Some((service, reason)) = unready else {
                return Ok(());
            };
            self.check_present(&live, Some(service))?;
            if self.began.elapsed() > self.unit[0].timeout {
                return Err(self.too_slow(service, &reason));
            }
            if reason.message != told {
                task.log(format!("waiting for {}: {reason}", service.name));
                told = reason.message;
            }
            task.cancel.sleep(LOOK_EVERY)?;
        }
    }

    fn note_vital(&mut self, live: &LiveServices, is_vital: impl Fn(&Service, &Running) -> bool) {
        for &service in self.unit.iter().filter(|service| !service.external) {
            let mut daemons = live.members(service);
            daemons.retain(|member| is_vital(service, member));
            for &daemon in &daemons {
                let forked = daemon.is_fork_of(&daemons);
                if !forked && !self.vital.iter().any(|v| v.1.process == daemon.process) {
                    let who = daemon.describe(self.table);
                    self.vital.push((service, daemon.clone(), who));
                }
            }
        }
    }

    /// Reads only a few small files, so it can be done often.
    fn check_deaths(&self) -> Result<()> {
        if let Some((service, dead, who)) = self.vital.iter().find(|v| !v.1.process.is_alive()) {
            return Err(self.death(service, who, &dead.stdout));
        }
        let mut own = self.unit.iter().filter(|service| !service.external);
        own.try_for_each(|service| self.check_pid_files(service))
    }

    /// Only its pid file tells of a daemon that has ended before it was seen. The NameNode's init
    /// script would go on waiting for it.
    fn check_pid_files(&self, service: &Service) -> Result<()> {
        for file in service.pid_files() {
            let ours = logs::written_since(&file, self.began_at).is_some();
            if let Some(pid) = pid_in(&file).filter(|&pid| ours && Process::find(pid).is_none()) {
                let name = file.file_stem().unwrap_or_default().to_string_lossy();
                return Err(self.death(service, &format!("{name} (pid {pid})"), &file));
            }
        }
        Ok(())
    }

    /// `own_file` is a file of the daemon that has ended, which leads to its logs.
    fn death(&self, service: &Service, who: &str, own_file: &Path) -> Error {
        let error = Error::failed(format!("{} died while starting: {who} ended", service.name));
        self.with_logs(service, error, Some(own_file))
    }

    /// Fails when a service that should have a process by now has none.
    fn check_present(&mut self, live: &LiveServices, expected: Option<&Service>) -> Result<()> {
        let Some(service) = expected.filter(|it| !it.external && !live.runs(it)) else {
            self.absent_since = None;
            return Ok(());
        };
        if self.absent_since.get_or_insert_with(Instant::now).elapsed() > FORKING {
            let message = format!("{} died while starting: no process is left", service.name);
            return Err(self.with_logs(service, Error::failed(message), None));
        }
        Ok(())
    }

    fn is_awaited(&self, live: &LiveServices, service: &Service) -> bool {
        let Some(waiter) = &service.waiter else {
            return false;
        };
        live.running.iter().any(|running| {
            running.argv.iter().any(|arg| file_name(arg) == waiter)
                && running.belongs_to(self.table)
        })
    }

    fn too_slow(&self, service: &Service, reason: &Error) -> Error {
        let leader = self.unit[0];
        let limit = humantime::format_duration(leader.timeout);
        let error = Error::failed(format!(
            "{} is not ready after {limit}: {reason}",
            service.name
        ));
        self.with_logs(service, error, None).hint(format!(
            "it is left running: see `buildall cluster logs {}`; on a slow machine, run \
             `buildall config set cluster.services.{}.timeout_seconds {}`",
            service.name,
            leader.name,
            leader.timeout.as_secs().saturating_mul(2)
        ))
    }

    pub fn with_logs(&self, service: &Service, error: Error, near: Option<&Path>) -> Error {
        let hint = format!("`buildall cluster logs {}` shows more", service.name);
        let hint = error.hint.clone().unwrap_or(hint);
        let tails = logs::evidence(service, self.began_at, near);
        error.evidence(tails).hint(hint)
    }
}
