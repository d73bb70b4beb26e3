//! Runs one of the backend's GoogleTest programs as CTest would, with arguments of the user's.

use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use regex::regex;

use super::attempt::{Attempt, Ending};
use super::case::{Case, Outcome, Suite, Test};
use super::googletest::{Output, located};
use super::reports::Reports;
use super::results::Results;
use crate::base::error::{Error, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::tools::cmake::ctest;

const SANITIZERS: [&str; 3] = ["ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"];
const DUMP_CORE: &str = "disable_coredump=0:unmap_shadow_on_exit=1";
/// GoogleTest's exit status after ordinary failures.
const TESTS_FAILED: u8 = 1;
/// Some programs start a JVM or a server before they list their cases.
const TIME_TO_LIST: Duration = Duration::from_secs(120);

/// One of CTest's tests, with what bin/run-backend-tests.sh sets and bin/run-jvm-binary.sh does not.
pub fn command(listed: &[ctest::Test], program: &str) -> Result<Command> {
    let found = listed.iter().find(|test| test.name == program);
    let Some(test) = found.filter(|test| !test.argv.is_empty()) else {
        let names = listed.iter().map(|test| test.name.as_str());
        let error = Error::usage(format!("CTest knows no built test named {program}"));
        return Err(match found {
            Some(_) => error.hint("run it without --no-build"),
            None => {
                (error.hint("`buildall test be --list` shows the names")).suggest(program, names)
            }
        });
    };
    let mut command = test.command().env("HEAPCHECK", "");
    for name in SANITIZERS {
        let setting = command.env.entry(name.into());
        setting.or_insert_with(|| Some(DUMP_CORE.into()));
    }
    Ok(command)
}

/// The cases that `command` would run. What it writes besides goes to `scratch`.
pub fn list(task: &Task, command: &Command, program: &str, scratch: &Path) -> Result<Vec<Case>> {
    // Without an empty output, the list would be written as a report.
    let list = with_reports_in(command, scratch).args(["--gtest_list_tests", "--gtest_output="]);
    let (mut class, mut cases) = (String::new(), Vec::new());
    task.watch(&list, |line| {
        let listed = regex!(r"^(?:([\w/]+)\.|  ([\w/]+))(?: +#.*)?$");
        let Some(found) = listed.captures(line) else {
            return;
        };
        match found.get(2) {
            Some(name) if !class.is_empty() => {
                let case = Case::new(Suite::Be, &class, name.as_str(), Outcome::NotRun);
                cases.push(located(program, case));
            }
            Some(_) => {}
            None => found[1].clone_into(&mut class),
        }
    })?;
    Ok(cases)
}

/// A filter of names and not of patterns, because it replaces the one by which a unified test's
/// script keeps to its own cases.
pub fn filter_option(cases: &[Case]) -> String {
    format!("--gtest_filter={}", cases.iter().map(Case::title).join(":"))
}

/// Runs the cases of `program` that `tests` name.
pub fn run(attempt: &Attempt, command: Command, program: &str, tests: &[Test]) -> Result<Results> {
    let limited = Command {
        timeout: (attempt.policy.test_timeout).map(|limit| TIME_TO_LIST.max(*limit)),
        ..command.clone()
    };
    let scratch = tempfile::tempdir_in(&attempt.dir)?;
    let mut results = Results::default();
    let mut expected = match list(attempt.task, &limited, program, scratch.path()) {
        Ok(cases) => cases,
        Err(error) => {
            attempt.task.cancel.check()?;
            results.add(failure_outside_tests(attempt, program, tests, &error));
            return Ok(results);
        }
    };
    let listed = expected.len();
    expected.retain(|case| tests.iter().any(|test| test.includes(&case.test())));
    let matches = |test: &&Test| expected.iter().any(|case| test.includes(&case.test()));
    let is_filtered = |test: &&Test| test.name.as_deref() != Some(program);
    let unmatched = tests.iter().filter(is_filtered).filter(|it| !matches(it));
    results.unmatched.extend(unmatched.cloned());
    if expected.is_empty() && results.unmatched.len() == tests.len() {
        return Ok(results);
    }
    attempt.progress.expect(expected.len() as u64);

    let Attempt { checkout, dir, .. } = attempt;
    let command = with_reports_in(&command, dir);
    let command = command.arg_if(expected.len() < listed, filter_option(&expected));
    let reports = Reports::of_program(checkout, program, dir)?;
    let mut output = Output::of(program);
    let ending = attempt.watch(&command, reports, None, |line| output.event(line))?;

    let is_orderly = ending.is_orderly();
    let has_started = !ending.cut.is_empty() || ending.results.cases().next().is_some();
    let is_unexplained = !ending.was_stopped && !explains_exit(&ending, program);
    results.merge(ending.results);
    if is_orderly && !has_started {
        // It was told only to list its cases, or to print its help.
        return Ok(results);
    }
    for case in expected {
        let is_disabled = case
            .title()
            .split(['.', '/'])
            .any(|it| it.starts_with("DISABLED_"));
        match results.get(&case).map(|known| known.outcome) {
            None if is_disabled => results.add(Case {
                outcome: Outcome::Skipped,
                ..case
            }),
            // Only its last lines tell a skip from a failed SetUpTestSuite.
            Some(Outcome::Skipped) if !ending.has_report => results.add(case),
            None => results.add(case),
            Some(_) => {}
        }
    }
    let no_report = || Error::failed("it left no report that can be read");
    let error = ending.error.or((!ending.has_report).then(no_report));
    if let Some(error) = error {
        if is_unexplained {
            results.add(failure_outside_tests(attempt, program, tests, &error));
        }
        // With a hint, it names a cause that no case tells of, such as a full disk.
        results
            .problems
            .extend(error.hint.is_some().then_some(error));
    }
    if !ending.was_stopped {
        // Every case is now known by name, so none needs the program to stand for it.
        let finished = tests.iter().map(|it| (it.clone(), Default::default()));
        results.finished.extend(finished);
    }
    Ok(results)
}

/// Whether the failed cases account for how the program ended.
fn explains_exit(ending: &Ending, program: &str) -> bool {
    let is_usual = |error: &Error| error.exit_code == Some(TESTS_FAILED);
    let has_crashed_at_exit = ending.cut.is_empty() && !ending.error.as_ref().is_none_or(is_usual);
    let mut failures = (ending.results.cases()).filter(|it| it.outcome == Outcome::Failed);
    failures.any(|case| !has_crashed_at_exit || case.selector.as_deref() == Some(program))
}

/// A crash before the first case or after the last, such as a leak that is found at exit.
fn failure_outside_tests(attempt: &Attempt, program: &str, tests: &[Test], error: &Error) -> Case {
    let test = match tests {
        [only] => only.clone(),
        _ => Test::named(Suite::Be, program),
    };
    let message = [std::slice::from_ref(&error.message), &error.evidence].concat();
    let case = Case::standing_for(&test, Outcome::Failed).with_message(&message.join("\n"));
    attempt.progress.result(&case);
    case
}

fn with_reports_in(command: &Command, dir: &Path) -> Command {
    let dir = dir.to_string_lossy();
    let command = command.clone().env("GTEST_OUTPUT", format!("xml:{dir}/"));
    // A unified test's script takes its report's place from this.
    command.env(Suite::Be.row().logs, dir)
}
