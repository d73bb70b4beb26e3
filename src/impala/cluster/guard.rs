//! Refuses, before anything starts or stops, when a port is taken or a script would kill another's process.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::service::Service;
use super::survey::{Running, Survey, file_name};
use super::table::Table;
use super::{script, stop};
use crate::base::error::{Error, Result};
use crate::engine::process::quote;
use crate::engine::task::Task;
use crate::impala::settings::cluster::{KillRule, Launcher};

#[derive(Deserialize)]
struct Kills {
    tools: Vec<String>,
    callers: Vec<String>,
    rules: Vec<KillRule>,
}

/// Services that are about to be started, and scripts that are about to be run.
pub struct Guard<'a> {
    pub table: &'a Table,
    pub survey: &'a Survey<'a>,
    pub starting: &'a [&'a Service],
    pub scripts: &'a [&'a str],
}

impl Guard<'_> {
    /// [`Guard::check`], for a moment when nothing is starting. Scripts that kill by name also signal
    /// whatever their pid files name, so this deletes the stale ones.
    pub fn prepare(&self, task: &Task) -> Result<()> {
        let (table, survey) = (self.table, self.survey);
        self.check(task)?;
        if rules_reached(table, self.scripts)?.is_empty() {
            return Ok(());
        }
        (table.services.iter())
            .try_for_each(|s| stop::remove_stale_pid_files(table, survey, s, task))
    }

    /// Checks that the services can have their ports, and that the scripts would hit only this checkout.
    pub fn check(&self, task: &Task) -> Result<()> {
        let (table, survey) = (self.table, self.survey);
        let rules = rules_reached(table, self.scripts)?;
        let victims: Vec<(&KillRule, &Running)> = (survey.running.iter())
            .filter_map(|running| Some((rules.iter().find(|rule| hits(rule, running))?, running)))
            .filter(|(_, running)| within_reach(running) && !running.belongs_to(table))
            .collect();

        let doomed = |holder: &Running| victims.iter().any(|(_, v)| v.process == holder.process);
        if table.launcher == Launcher::Services {
            check_ports(table, survey, self.starting, |holder| {
                table.kill_others && doomed(holder)
            })?;
        }

        let lines = (victims.iter())
            .map(|(rule, victim)| format!("{} kills {}", rule.script, victim.describe(table)));
        if victims.is_empty() || table.kill_others {
            lines.for_each(|line| task.warn(line));
            return Ok(());
        }
        let stop = how_to_stop(table, victims.iter().map(|(_, victim)| *victim));
        Err(Error::failed(
            "Impala's scripts kill by name, and would hit processes that are not this checkout's",
        )
        .evidence(lines)
        .hint(format!(
            "{stop}, or allow it with BUILDALL_KILL_OTHERS=true"
        )))
    }
}

fn check_ports(
    table: &Table,
    survey: &Survey,
    starting: &[&Service],
    will_be_killed: impl Fn(&Running) -> bool,
) -> Result<()> {
    let mut lines = Vec::new();
    let mut holders = Vec::new();
    for service in starting {
        for taken in survey.taken_ports(service) {
            if !taken.holder.as_ref().is_some_and(&will_be_killed) {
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
    let stop = how_to_stop(table, holders.iter());
    Err(error.hint(format!("{stop}; the minicluster's ports are fixed")))
}

fn how_to_stop<'a>(table: &Table, processes: impl Iterator<Item = &'a Running>) -> String {
    let is_daemon = |p: &&Running| table.services.iter().any(|s| p.daemon_of(s).is_some());
    match (processes.filter(is_daemon)).find_map(|process| process.other_checkout(table)) {
        Some(home) => format!("run `buildall -C {} cluster stop` first", quote(&home)),
        None => "stop what is named above first".to_owned(),
    }
}

/// The rules that hold in this checkout for `scripts` and for the scripts that those mention.
fn rules_reached(table: &Table, scripts: &[&str]) -> Result<Vec<KillRule>> {
    let mut kills: Kills = toml::from_str(include_str!("kills.toml"))?;
    kills.rules.extend(table.kills.iter().cloned());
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
    Ok(rules.filter(holds).cloned().collect())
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
