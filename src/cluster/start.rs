//! Runs a service's launcher and waits until the service answers, failing as soon as it dies.

use std::collections::VecDeque;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::guard::Guard;
use super::service::{Service, pid_in};
use super::survey::{Running, Survey, file_name};
use super::table::Table;
use super::{PATIENCE, logs, stop};
use crate::batch;
use crate::config::cluster::Launcher;
use crate::error::{Error, Kind, Result};
use crate::process::Command;
use crate::process::table::Process;
use crate::secret::scrub;
use crate::task::Task;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// While the launcher runs there are only deaths to notice, and the JVMs need the processor more.
const GLANCE_EVERY: Duration = Duration::from_millis(500);
/// A daemon that has just been forked cannot yet be told from its launcher.
const FORKING: Duration = Duration::from_secs(1);
const LAUNCHER_LINES: usize = 8;
const JAVA_OPTIONS_SCRIPT: &str = "bin/set-impala-java-tool-options.sh";

/// Leaves the service alone if it is ready; otherwise makes way for its launcher and runs that.
pub fn start(table: &Table, service: &Service, task: &Task) -> Result<()> {
    let unit = table.launched_with(service);
    if unit[0].name != service.name {
        return Watch::new(table, &[service]).until_ready(task);
    }
    let survey = Survey::take(table, &unit);
    let Err(reason) = unit.iter().try_for_each(|s| survey.ready(s, PATIENCE)) else {
        task.note(format!("{} is already running", service.name));
        return Ok(());
    };
    let Some(script) = service.start.first() else {
        let name = &service.name;
        return Err(reason.context(format!("{name} is not ready")).hint(format!(
            "buildall does not start {name}; start it yourself, and see `buildall doctor`"
        )));
    };
    let guard = Guard {
        table,
        survey: &survey,
        starting: &unit,
        scripts: &[script],
    };
    guard.check(task)?;
    if !service.external {
        make_way(table, &survey, &unit, reason, task)?;
    }
    let needs = table.among(&service.needs);
    let survey = Survey::take(table, &needs);
    for need in needs
        .iter()
        .filter(|need| !need.external && survey.members(need).is_empty())
    {
        if table.launcher == Launcher::Services {
            let (name, need) = (&service.name, &need.name);
            task.warn(format!(
                "{name} needs {need}: run `buildall cluster start {need}`"
            ));
        }
    }
    launch(table, &unit, task)
}

/// Stops what there is of an unready service, but never from under services that are using it.
fn make_way(
    table: &Table,
    survey: &Survey,
    unit: &[&Service],
    reason: Error,
    task: &Task,
) -> Result<()> {
    let runs = |service: &&Service| !survey.members(service).is_empty();
    let mut users = table.with_dependents(unit);
    users.retain(|user| runs(user) && unit.iter().all(|own| own.name != user.name));
    if users.is_empty() || !unit.iter().any(runs) {
        return stop::stop(table, unit, task);
    }
    let name = &unit[0].name;
    if unit[0].launcher_mends {
        task.note(format!(
            "{name} is not ready ({reason}); starting what it lacks"
        ));
        return (unit.iter())
            .try_for_each(|s| stop::remove_stale_pid_files(table, survey, s, task));
    }
    let users: Vec<&str> = users.iter().map(|user| user.name.as_str()).collect();
    let error = reason.context(format!("{name} is not ready"));
    Err(error.hint(format!(
        "run `buildall cluster restart {name}`, which also restarts what is using it: {}",
        users.join(", ")
    )))
}

fn launch(table: &Table, unit: &[&Service], task: &Task) -> Result<()> {
    let command = launcher(table, unit[0], task)?;
    let mut watch = Watch::new(table, unit);
    let launching = Task {
        cancel: task.cancel.child(),
        ..task.clone()
    };
    let mut output = VecDeque::new();
    let (launched, watched) = thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let verdict = watch.while_launching(&launching);
            launching.cancel.stop();
            verdict
        });
        let launched = launching.watch(&command, |line| {
            if output.len() == LAUNCHER_LINES {
                output.pop_front();
            }
            output.push_back(scrub(line).into_owned());
        });
        launching.cancel.stop();
        (launched, batch::join(watcher))
    });
    let outcome = watched.and_then(|()| match launched {
        Err(error) if error.kind != Kind::Interrupted => Err(watch.with_logs(unit[0], error, None)),
        Ok(()) if table.launcher == Launcher::Services => watch.until_ready(task),
        other => other,
    });
    outcome.map_err(|mut error| {
        // No daemon got as far as a log, so what the launcher did is all there is to show.
        if error.evidence.is_empty() && error.kind != Kind::Interrupted {
            error.command = Some(scrub(&command.to_string()).into_owned());
            error = error.evidence(output).evidence([format!(
                "(nothing was written to the logs of {} during this start)",
                unit[0].name
            )]);
        }
        error
    })
}

/// Does for `admin` what run-mini-dfs.sh does before it calls it.
fn launcher(table: &Table, service: &Service, task: &Task) -> Result<Command> {
    let command = table.command(&service.start);
    let script = table.root.join(JAVA_OPTIONS_SCRIPT);
    if !service.java_options || !script.is_file() {
        return Ok(command);
    }
    let print = r#". "$0" >&2 && echo "$IMPALA_JAVA_TOOL_OPTIONS ${JAVA_TOOL_OPTIONS-}""#;
    let options = task.read(&Command::new("bash").args(["-c", print]).arg(script))?;
    Ok(command.env("JAVA_TOOL_OPTIONS", options))
}

/// Follows the services of one launch until they are ready.
struct Watch<'a> {
    table: &'a Table,
    unit: &'a [&'a Service],
    began: Instant,
    /// Logs that have not been written since then tell of an earlier start.
    began_at: SystemTime,
    /// Daemons whose end is the end of their service.
    vital: Vec<(&'a Service, Running, String)>,
    last_alive: Instant,
}

impl<'a> Watch<'a> {
    fn new(table: &'a Table, unit: &'a [&'a Service]) -> Self {
        Watch {
            table,
            unit,
            began: Instant::now(),
            // File times come from a coarser clock.
            began_at: SystemTime::now() - Duration::from_secs(1),
            vital: Vec::new(),
            last_alive: Instant::now(),
        }
    }

    /// Returns when `launching` is cancelled, or with the reason to give the launcher up.
    fn while_launching(&mut self, launching: &Task) -> Result<()> {
        let leader = self.unit[0];
        while launching.cancel.sleep(GLANCE_EVERY).is_ok() {
            let survey = Survey::take(self.table, self.unit);
            if !leader.launcher_retries {
                // Launchers run short-lived JVMs too: `namenode -format` has a daemon's name, and
                // Ranger's stop command takes its debug port.
                self.check_vital(&survey, |service, member| {
                    member.daemon_of(service).is_some() && survey.listens(member, service)
                })?;
            }
            let awaited = self.unit.iter().find(|s| self.is_awaited(&survey, s));
            self.check_present(&survey, awaited.copied())?;
            if self.began.elapsed() > leader.timeout {
                let reason = survey.complete(leader, PATIENCE).err();
                let reason = reason.unwrap_or(Error::failed("its launcher does not end"));
                return Err(self.too_slow(leader, &reason));
            }
        }
        Ok(())
    }

    fn until_ready(&mut self, task: &Task) -> Result<()> {
        let mut told = String::new();
        self.last_alive = Instant::now();
        loop {
            let survey = Survey::take(self.table, self.unit);
            self.check_vital(&survey, |service, member| {
                member.daemon_of(service).is_some() || survey.listens(member, service)
            })?;
            let unready = (self.unit.iter())
                .find_map(|&service| Some((service, survey.complete(service, PATIENCE).err()?)));
            let Some((service, reason)) = unready else {
                return Ok(());
            };
            self.check_present(&survey, Some(service))?;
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

    fn check_vital(
        &mut self,
        survey: &Survey,
        is_vital: impl Fn(&Service, &Running) -> bool,
    ) -> Result<()> {
        if let Some((service, dead, who)) = self.vital.iter().find(|v| !v.1.process.is_alive()) {
            return Err(self.death(service, who, &dead.stdout));
        }
        for &service in self.unit.iter().filter(|service| !service.external) {
            self.check_pid_files(service)?;
            let mut daemons = survey.members(service);
            daemons.retain(|member| is_vital(service, member));
            for &daemon in &daemons {
                let forked = daemon.is_fork_of(&daemons);
                if !forked && !self.vital.iter().any(|v| v.1.process == daemon.process) {
                    let who = daemon.describe(self.table);
                    self.vital.push((service, daemon.clone(), who));
                }
            }
        }
        Ok(())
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
    fn check_present(&mut self, survey: &Survey, expected: Option<&Service>) -> Result<()> {
        match expected.filter(|service| !service.external && survey.members(service).is_empty()) {
            None => self.last_alive = Instant::now(),
            Some(service) if self.last_alive.elapsed() > FORKING => {
                let message = format!("{} died while starting: no process is left", service.name);
                return Err(self.with_logs(service, Error::failed(message), None));
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn is_awaited(&self, survey: &Survey, service: &Service) -> bool {
        let Some(waiter) = &service.waiter else {
            return false;
        };
        survey.running.iter().any(|running| {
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
            "it is left running: see `buildall cluster logs {}`; on a slow machine, raise \
             cluster.services.{}.timeout_seconds",
            service.name, leader.name
        ))
    }

    fn with_logs(&self, service: &Service, error: Error, near: Option<&Path>) -> Error {
        let hint = format!("`buildall cluster logs {}` shows more", service.name);
        let hint = error.hint.clone().unwrap_or(hint);
        let tails = logs::evidence(service, self.began_at, near);
        error.evidence(tails).hint(hint)
    }
}
