//! Refuses, before anything starts or stops, when a port is taken or a script would kill another's process.

use std::collections::BTreeSet;

use super::live::{LiveServices, Running};
use super::service::Service;
use super::settings::KillRule;
use super::table::ServiceTable;
use super::{script, stop};
use crate::base::error::{Error, Result};
use crate::base::paths::file_name;
use crate::engine::process::quote;
use crate::engine::task::Task;

/// [`check`], for a moment when nothing is starting. Scripts that kill by name also signal whatever
/// their pid files name, so this deletes the stale ones.
pub fn prepare(
    live: &LiveServices,
    starts: &[&Service],
    scripts: &[&str],
    task: &Task,
) -> Result<()> {
    check(live, starts, scripts, task)?;
    if rules_reached(live.table, scripts).is_empty() {
        return Ok(());
    }
    (live.table.services.iter()).try_for_each(|s| stop::remove_stale_pid_files(live, s, task))
}

/// Checks that the services can have their ports, and that the scripts would hit only this checkout.
pub fn check(
    live: &LiveServices,
    starts: &[&Service],
    scripts: &[&str],
    task: &Task,
) -> Result<()> {
    let table = live.table;
    let rules = rules_reached(table, scripts);
    let victims: Vec<(&KillRule, &Running)> = (live.running.iter())
        .filter_map(|running| Some((*rules.iter().find(|rule| hits(rule, running))?, running)))
        .filter(|(_, running)| within_reach(running) && !running.belongs_to(table))
        .collect();

    let doomed = |holder: &Running| victims.iter().any(|(_, v)| v.process == holder.process);
    if !table.trusts_launchers {
        check_ports(live, starts, |holder| table.kill_others && doomed(holder))?;
    }

    let lines = (victims.iter())
        .map(|(rule, victim)| format!("{} kills {}", rule.script, victim.describe(table)));
    if victims.is_empty() || table.kill_others {
        lines.for_each(|line| task.warn(line));
        return Ok(());
    }
    let stop = how_to_stop(table, victims.iter().map(|(_, victim)| *victim));
    let hint = format!("{stop}, or allow it with BUILDALL_KILL_OTHERS=true");
    let problem = "scripts that kill by name would hit processes that are not this checkout's";
    Err(Error::failed(problem).evidence(lines).hint(hint))
}

fn check_ports(
    live: &LiveServices,
    starts: &[&Service],
    dies: impl Fn(&Running) -> bool,
) -> Result<()> {
    let mut lines = Vec::new();
    let mut holders = Vec::new();
    for service in starts {
        for taken in live.taken_ports(service) {
            if !taken.holder.as_ref().is_some_and(&dies) {
                lines.push(taken.to_string());
                holders.extend(taken.holder);
            }
        }
    }
    let error = match &lines[..] {
        [] => return Ok(()),
        [only] => Error::failed(only),
        _ => Error::failed(format!("{} ports are taken", lines.len())).evidence(&lines),
    };
    let stop = how_to_stop(live.table, holders.iter());
    Err(error.hint(format!("{stop}; the services' ports are fixed")))
}

fn how_to_stop<'a>(table: &ServiceTable, processes: impl Iterator<Item = &'a Running>) -> String {
    let is_daemon = |p: &&Running| table.services.iter().any(|s| p.daemon_of(s).is_some());
    match (processes.filter(is_daemon)).find_map(|process| process.other_checkout(table)) {
        Some(home) => format!("run `buildall -C {} cluster stop` first", quote(&home)),
        None => "stop what is named above first".to_owned(),
    }
}

/// The rules that hold in this checkout for `scripts` and for the scripts that those mention.
fn rules_reached<'a>(table: &'a ServiceTable, scripts: &[&str]) -> Vec<&'a KillRule> {
    let kills = &table.kills;
    let code = |script: &str| script::code(&table.root, script);
    let known = || (kills.rules.iter().map(|rule| &rule.script)).chain(&kills.callers);

    let mut reached = BTreeSet::new();
    let mut unread = scripts.to_vec();
    while let Some(script) = unread.pop() {
        if reached.insert(script) {
            let code = code(script);
            let called = known().filter(|other| code.contains(file_name(other)));
            unread.extend(called.map(String::as_str));
        }
    }

    let uses_tool = |code: &str| kills.tools.iter().any(|tool| code.contains(tool));
    let holds = |rule: &&KillRule| {
        let own = code(&rule.script);
        let helper = rule.through.as_ref().filter(|h| own.contains(file_name(h)));
        uses_tool(&own) || helper.is_some_and(|helper| uses_tool(&code(helper)))
    };
    let rules = kills.rules.iter();
    let rules = rules.filter(|rule| reached.contains(rule.script.as_str()));
    rules.filter(holds).collect()
}

fn hits(rule: &KillRule, running: &Running) -> bool {
    let any_in = |words: &[String], arg: &String| words.iter().any(|word| arg.contains(word));
    rule.programs.iter().any(|name| running.program() == name)
        || running.argv.iter().any(|arg| any_in(&rule.arguments, arg))
        || (running.program() == "java" && shown_by_jps(running).any(|arg| any_in(&rule.java, arg)))
}

/// The main class and its arguments, without the JVM's options and the class path.
fn shown_by_jps(running: &Running) -> impl Iterator<Item = &String> {
    let is_option = |pair: &&[String]| {
        pair[1].starts_with('-') || ["-cp", "-classpath", "--class-path"].contains(&&*pair[0])
    };
    let pairs = running.argv.windows(2);
    pairs.skip_while(is_option).map(|pair| &pair[1])
}

fn within_reach(running: &Running) -> bool {
    let user = rustix::process::geteuid();
    user.is_root() || running.process.uid() == Some(user.as_raw())
}
