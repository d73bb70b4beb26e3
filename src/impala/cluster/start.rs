//! Runs a service's launcher, once nothing is in its way, and waits until the service answers.

use std::collections::VecDeque;
use std::thread;

use super::guard::Guard;
use super::service::Service;
use super::survey::Survey;
use super::table::Table;
use super::watch::Watch;
use super::{PATIENCE, stop};
use crate::base::error::{Error, Kind, Result};
use crate::base::parallel;
use crate::base::secret::scrub;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::settings::cluster::Launcher;

const LAUNCHER_LINES: usize = 8;
const JAVA_OPTIONS_SCRIPT: &str = "bin/set-impala-java-tool-options.sh";

/// Leaves the service alone if it is ready; otherwise makes way for its launcher and runs that.
pub fn start(table: &Table, service: &Service, task: &Task) -> Result<()> {
    let unit = table.launched_with(service);
    if unit[0].name != service.name {
        return Watch::new(table, &[service]).until_ready(task);
    }
    let needs = table.among(&service.needs);
    let survey = Survey::take(table, &[&unit[..], &needs].concat());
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
    let tidy =
        || (unit.iter()).try_for_each(|s| stop::remove_stale_pid_files(table, survey, s, task));
    // A stop would begin with a survey of its own, which is wasted when nothing runs.
    if unit
        .iter()
        .all(|service| !runs(service) && service.stop.is_empty())
    {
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
        (launched, parallel::join(watcher))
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
