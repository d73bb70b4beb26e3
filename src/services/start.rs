//! Runs a service's launcher, once nothing is in its way, and waits until the service answers.

use std::collections::VecDeque;
use std::thread;

use itertools::Itertools;

use super::live::LiveServices;
use super::probe::PROBE_TIMEOUT;
use super::service::Service;
use super::table::ServiceTable;
use super::watch::Watch;
use super::{guard, stop};
use crate::base::error::{Error, Kind, Result};
use crate::base::parallel;
use crate::base::secret::scrub;
use crate::engine::process::Command;
use crate::engine::task::Task;

const LAUNCHER_LINES: usize = 8;

/// Leaves the service alone if it is ready; otherwise makes way for its launcher and runs that.
pub fn start(
    table: &ServiceTable,
    service: &Service,
    launcher: impl FnOnce() -> Result<Command>,
    task: &Task,
) -> Result<()> {
    let unit = table.launched_with(service);
    if unit[0].name != service.name {
        return Watch::new(table, &[service]).until_ready(task);
    }
    let needs = table.among(&service.needs);
    let live = LiveServices::scan(table, &[&unit[..], &needs].concat());
    let Err(reason) = unit.iter().try_for_each(|s| live.ready(s, PROBE_TIMEOUT)) else {
        task.note(format!("{} is already running", service.name));
        return Ok(());
    };
    let Some(script) = service.start.first() else {
        let name = &service.name;
        return Err(reason.context(format!("{name} is not ready")).hint(format!(
            "buildall does not start {name}; start it yourself, and see `buildall doctor`"
        )));
    };
    guard::check(&live, &unit, &[script], task)?;
    if !service.external {
        make_way(&live, &unit, reason, task)?;
    }
    for need in needs.iter().filter(|it| !it.external && !live.runs(it)) {
        if !table.trusts_launchers {
            let (name, need) = (&service.name, &need.name);
            let cure = format!("run `buildall cluster start {need}`");
            task.warn(format!("{name} needs {need}: {cure}"));
        }
    }
    launch(table, &unit, &launcher()?, task)
}

/// Stops what there is of an unready service, but never from under services that are using it.
fn make_way(live: &LiveServices, unit: &[&Service], reason: Error, task: &Task) -> Result<()> {
    let table = live.table;
    let runs = |service: &&Service| live.runs(service);
    let tidy = || (unit.iter()).try_for_each(|s| stop::remove_stale_pid_files(live, s, task));
    // A stop would begin with a scan of its own, which is wasted when nothing runs.
    if unit.iter().all(|it| !runs(it) && it.stop.is_empty()) {
        return tidy();
    }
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
        return tidy();
    }
    let users = users.iter().map(|user| &user.name).join(", ");
    let error = reason.context(format!("{name} is not ready"));
    Err(error.hint(format!(
        "run `buildall cluster restart {name}`, which also restarts what is using it: {users}"
    )))
}

/// Runs the launcher of `unit`, whatever is running, and waits until its services are ready.
pub fn launch(
    table: &ServiceTable,
    unit: &[&Service],
    command: &Command,
    task: &Task,
) -> Result<()> {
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
        let launched = launching.watch(command, |line| {
            if output.len() == LAUNCHER_LINES {
                output.pop_front();
            }
            output.push_back(scrub(line).into_owned());
        });
        launching.cancel.stop();
        (launched, parallel::join(watcher))
    });
    let outcome = watched.and_then(|()| match launched {
        Err(error) if error.kind != Kind::Interrupted => Err(watch.with_logs(unit[0], error, None)),
        Ok(()) if !table.trusts_launchers => watch.until_ready(task),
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
