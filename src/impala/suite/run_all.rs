//! Whole suites, through bin/run-all-tests.sh, which knows each version's options and starts Impala.

use regex::regex;

use super::attempt::{Attempt, Ending};
use super::case::{Case, Outcome, Suite, Test};
use super::googletest::Output;
use super::reports::Reports;
use super::results::Results;
use super::shard::Shard;
use super::transcript::RunnerEvent;
use super::{frontend, pytest};
use crate::base::error::Result;
use crate::base::files::{self, FileState, read_lossy};
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    EE_TEST_SHARDS, ERASURE_CODING, MAKE_CMD, RUN_ALL_TESTS, RUN_BACKEND_TESTS,
    RUN_CUSTOM_CLUSTER_TESTS_ARGS, RUN_TESTS_ARGS, TARGET_FILESYSTEM,
};

/// CTest's list of failed programs, which tells of one that crashed before its report.
const CTEST_FAILURES: &str = "Testing/Temporary/LastTestsFailed.log";
/// Ninja takes make's `test ARGS=…` for a target that it does not know, and runs nothing.
const NINJA_WITH_ARGS: &str = r#"#!/bin/sh
set -f
case "$1 $2" in "test ARGS="*) exec ctest ${2#ARGS=} ;; esac
exec ninja "$@"
"#;

/// The suites that the script can run, in its order, each with the variable that turns it on.
fn switches() -> impl Iterator<Item = (Suite, &'static str)> {
    Suite::all().filter_map(|suite| Some((suite, suite.row().switch?)))
}

/// The script, for `only` one suite or for all.
pub fn command(
    checkout: &Checkout,
    only: Option<Suite>,
    strategy: &str,
    shard: Option<Shard>,
) -> Command {
    let mut command = checkout.script(RUN_ALL_TESTS).args(["-e", strategy]);
    for (suite, switch) in switches() {
        if let Some(only) = only {
            command = command.env(switch, (suite == only).to_string());
        } else if shard.is_some_and(|shard| !shard.includes(suite)) {
            command = command.env(switch, "false");
        }
    }
    if let Some(shard) = shard {
        // The script's own shards, which it runs in turn, would override ours.
        command = command.env(EE_TEST_SHARDS, "1");
        for name in [RUN_TESTS_ARGS, RUN_CUSTOM_CLUSTER_TESTS_ARGS] {
            let others = checkout.var(name).unwrap_or_default();
            command = command.env(name, format!("{others} {}", shard.option()).trim_start());
        }
    }
    command
}

/// The suites that `script` will run.
pub fn suites(checkout: &Checkout, script: &Command) -> Vec<Test> {
    let lacks_frontend =
        checkout.var(TARGET_FILESYSTEM) == Some("local") || checkout.is_true(ERASURE_CODING);
    let is_on = |(suite, switch): &(Suite, &str)| {
        let value = script.env.get(*switch).and_then(Option::as_deref);
        value.or(checkout.var(switch)).is_none_or(|it| it == "true")
            && !(*suite == Suite::Fe && lacks_frontend)
    };
    let on = switches().filter(is_on);
    on.map(|(suite, _)| Test::whole(suite)).collect()
}

pub fn run(attempt: &Attempt, script: &Command, suites: &[Test]) -> Result<Results> {
    let Attempt { checkout, dir, .. } = attempt;
    let mut script = script.clone();
    let is_ninja = attempt.task.env.get(MAKE_CMD) == Some("ninja");
    if is_ninja && read_lossy(&checkout.path(RUN_BACKEND_TESTS)).contains("ARGS=") {
        let ninja = dir.join("ninja");
        files::write_atomic(&ninja, NINJA_WITH_ARGS)?;
        fs_err::set_permissions(&ninja, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        script = script.env(MAKE_CMD, ninja.to_string_lossy());
    }
    let failures = checkout.path(CTEST_FAILURES);
    let before = FileState::of(&failures);
    let reports = Reports::in_usual_places(checkout, dir.clone())?;
    let mut replayed: Option<Output> = None;
    let event = |line: &str| {
        let event = ctest_event(line).or_else(|| pytest::event(line, None));
        match &event {
            // CTest goes on to print a failed program's output, which alone tells of a failed set-up.
            Some(RunnerEvent::Ended(it)) if it.suite == Suite::Be => {
                replayed = Some(Output::of(&it.name))
            }
            Some(_) => replayed = None,
            None => {}
        }
        let is_set_up =
            |it: &RunnerEvent| matches!(it, RunnerEvent::Ended(case) if !case.message.is_empty());
        event.or_else(|| replayed.as_mut()?.event(line).filter(is_set_up))
    };
    let mut ending = attempt.watch(&script, reports, frontend::maven_log(checkout), event)?;

    let list = (FileState::of(&failures) != before).then(|| read_lossy(&failures));
    for line in list.iter().flat_map(|list| list.lines()) {
        let program = Test::named(Suite::Be, line.split_once(':').map_or(line, |it| it.1));
        let explains = |it: &Case| it.outcome == Outcome::Failed && program.includes(&it.test());
        if !ending.results.cases().any(explains) {
            let crash = Case::standing_for(&program, Outcome::Failed);
            let message = "it failed without a report of why; see output.log";
            ending.results.add(crash.with_message(message));
        }
    }
    Ok(account_for(suites, ending))
}

/// The script goes on after a suite that fails, and its status is 1 whether or not it got to the
/// end. So once it has failed, a suite counts as finished only on the evidence of results.
fn account_for(suites: &[Test], ending: Ending) -> Results {
    let has_results = |suite| ending.results.cases().any(|case| case.suite == suite);
    // The frontend's run includes the JDBC class, so that shows nothing.
    let has_successor = |suite| {
        let later = Suite::all().filter(|it| !Suite::all().any(|other| it.is_part_of(other)));
        later.filter(|it| *it > suite).any(has_results)
    };
    let is_finished = |test: &&Test| {
        !ending.cut.contains(&test.suite)
            && match ending.error {
                None if !ending.was_stopped => true,
                _ => has_results(test.suite) && (ending.is_orderly() || has_successor(test.suite)),
            }
    };
    let (finished, unfinished): (Vec<&Test>, Vec<&Test>) = suites.iter().partition(is_finished);
    let is_orderly = ending.is_orderly() && unfinished.is_empty();

    let mut results = ending.results;
    let verifiers = is_orderly.then(|| Test::whole(Suite::Other));
    let finished = finished.into_iter().cloned().chain(verifiers);
    results.finished = finished.map(|it| (it, Default::default())).collect();
    for suite in unfinished {
        results.add(Case::standing_for(suite, Outcome::NotRun));
    }
    (results.problems).extend(ending.error.filter(|_| !is_orderly));
    results
}

fn ctest_event(line: &str) -> Option<RunnerEvent> {
    let ctest = regex!(r"^ *(?:Start +\d+: (\S+)$|\d+/\d+ Test +#\d+: (\S+) \.*(.*) sec$)");
    let found = ctest.captures(line)?;
    let program = found.get(1).or(found.get(2))?.as_str();
    let case = |outcome| Case::standing_for(&Test::named(Suite::Be, program), outcome);
    Some(match found.get(3).map(|it| it.as_str()) {
        None => RunnerEvent::Started(case(Outcome::NotRun)),
        Some(it) if !it.contains("***") || it.contains("Disabled") || it.contains("Skipped") => {
            RunnerEvent::Passed
        }
        Some(how) => {
            let words: Vec<&str> = how.split([' ', '*']).filter(|it| !it.is_empty()).collect();
            RunnerEvent::Ended(
                case(Outcome::Failed).with_message(&format!("CTest says: {} sec", words.join(" "))),
            )
        }
    })
}
