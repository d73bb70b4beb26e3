//! One call of a test runner, and what it must account for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::attempt::{Attempt, Ending};
use super::case::{Case, Conditions, Outcome, Suite, Test};
use super::group::Group;
use super::reports::Reports;
use super::results::Results;
use super::selector;
use super::shard::Shard;
use super::table::Tool;
use super::{backend, frontend, goals, pytest, run_all, sources};
use crate::base::error::{Error, Result};
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;
use crate::impala::names::{FRONTEND_DIR, MAX_PYTEST_FAILURES};
use crate::tools::cmake::ctest;

#[derive(Clone, Debug)]
pub struct Call {
    /// What it is asked to run.
    pub tests: Vec<Test>,
    pub conditions: Conditions,
    pub is_sharded: bool,
    pub runner: Runner,
}

#[derive(Clone, Debug)]
pub enum Runner {
    RunAll(Command),
    Maven(Command),
    Pytest(Command),
    /// A program that CTest is asked for after the build.
    Backend(String),
    /// Every such program.
    AllBackend,
}

/// What decides the commands, besides the tests.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub checkout: &'a Checkout,
    pub shard: Option<Shard>,
    /// Whether the plan builds first.
    pub is_built: bool,
}

impl Caller<'_> {
    pub fn calls(&self, group: &Group) -> Result<Vec<Call>> {
        let Group { tests, conditions } = group;
        let strategy = conditions.strategy.as_deref();
        let call = |tests, runner| Call {
            tests,
            conditions: conditions.clone(),
            is_sharded: self.shard.is_some(),
            runner,
        };
        let whole = |only| {
            let strategy = strategy.unwrap_or("core");
            let script = run_all::command(self.checkout, only, strategy, self.shard);
            call(
                run_all::suites(self.checkout, &script),
                Runner::RunAll(script),
            )
        };
        if tests.is_empty() {
            return Ok(vec![whole(None)]);
        }
        let mut calls = Vec::new();
        for suite in Suite::all() {
            let mut tests: Vec<&Test> = tests.iter().filter(|it| it.suite == suite).collect();
            if tests.iter().any(|test| test.name.is_none()) {
                tests.retain(|test| test.name.is_none());
                let has_script = suite.row().switch.is_some() && suite.tool() != Tool::GoogleTest;
                if has_script && conditions.args.is_empty() {
                    calls.push(whole(Some(suite)));
                    continue;
                }
            }
            // One call for each program, for each Maven module, and for all of pytest's tests.
            let mut parts: BTreeMap<PathBuf, Vec<Test>> = BTreeMap::new();
            for test in tests {
                for home in self.homes_of(test) {
                    parts.entry(home).or_default().push(test.clone());
                }
            }
            for (home, tests) in parts {
                let runner = self.runner(suite, home, &tests, conditions)?;
                calls.push(call(tests, runner));
            }
        }
        Ok(calls)
    }

    fn homes_of(&self, test: &Test) -> Vec<PathBuf> {
        let (root, name) = (&self.checkout.root, test.name.as_deref());
        match (test.suite.tool(), name) {
            (Tool::GoogleTest, _) => vec![selector::split(name.unwrap_or_default()).0.into()],
            (Tool::Maven, Some(name)) => sources::modules_with(root, name),
            (Tool::Maven, None) => vec![root.join(FRONTEND_DIR)],
            _ => vec![PathBuf::new()],
        }
    }

    fn runner(
        &self,
        suite: Suite,
        home: PathBuf,
        tests: &[Test],
        how: &Conditions,
    ) -> Result<Runner> {
        let mut names: Vec<&str> = tests.iter().filter_map(|it| it.name.as_deref()).collect();
        Ok(match suite.tool() {
            Tool::GoogleTest if names.is_empty() => Runner::AllBackend,
            Tool::GoogleTest => Runner::Backend(home.to_string_lossy().into()),
            Tool::Maven => {
                if names.is_empty() {
                    names.extend(suite.row().owns);
                }
                let goals = goals::for_tests(self.checkout, &home, &how.args, self.is_built);
                let command = frontend::command(self.checkout, &home, &names, goals);
                Runner::Maven(command.args(&how.args))
            }
            _ => {
                let option = |name| pytest::strategy_option(&self.checkout.root, name);
                let strategy = how.strategy.as_deref().map(option).transpose()?;
                let options = strategy.into_iter().chain(self.shard.map(Shard::option));
                let command = pytest::command(self.checkout, suite, &names)?;
                Runner::Pytest(command.args(options).args(&how.args))
            }
        })
    }
}

impl Call {
    /// The command that a plan shows.
    pub fn command(&self) -> Command {
        match &self.runner {
            Runner::RunAll(it) | Runner::Maven(it) | Runner::Pytest(it) => it.clone(),
            Runner::Backend(_) | Runner::AllBackend => ctest::list_command(),
        }
    }

    /// A word for the names of its attempts' directories.
    pub fn label(&self) -> String {
        match (&self.runner, &self.tests[..]) {
            (Runner::Backend(program), _) => program.clone(),
            (Runner::RunAll(_), [_, _, ..]) | (_, []) => "all".into(),
            (_, [test, ..]) => test.suite.to_string(),
        }
    }

    /// The results of not running it.
    pub fn not_run(&self) -> Results {
        let mut results = Results::default();
        for test in &self.tests {
            results.add(Case {
                conditions: Some(self.conditions.clone()),
                ..Case::standing_for(test, Outcome::NotRun)
            });
        }
        results
    }

    /// `listed` is CTest's list, and `daemons` are the patterns of what outlives a stop.
    pub fn attempt(
        &self,
        attempt: &Attempt,
        listed: &[ctest::Test],
        daemons: &[String],
    ) -> Results {
        let mut results = self.run(attempt, listed, daemons).unwrap_or_else(|error| {
            let mut results = self.not_run();
            results.problems.push(error);
            results
        });
        results.finished.retain(|_| !self.is_sharded);
        for (_, conditions) in &mut results.finished {
            conditions.clone_from(&self.conditions);
        }
        for case in results.cases_mut().filter(|case| case.must_run_again()) {
            case.conditions = Some(self.conditions.clone());
            case.logs = Some(attempt.dir.clone());
        }
        results
    }

    fn run(
        &self,
        attempt: &Attempt,
        listed: &[ctest::Test],
        daemons: &[String],
    ) -> Result<Results> {
        let checkout = attempt.checkout;
        let command = self.command().sparing(daemons.iter().cloned());
        let reports = || Reports::in_usual_places(checkout, attempt.dir.clone());
        let stops = attempt.policy.stops_at_once();
        match &self.runner {
            Runner::RunAll(_) if stops => {
                run_all::run(attempt, &command.env(MAX_PYTEST_FAILURES, "1"), &self.tests)
            }
            Runner::RunAll(_) => run_all::run(attempt, &command, &self.tests),
            Runner::Maven(_) => {
                let command = frontend::with_jvm_options(&command, checkout)?;
                let log = frontend::maven_log(checkout);
                Ok(self.account_for_maven(attempt.watch(&command, reports()?, log, |_| None)?))
            }
            Runner::Pytest(_) => {
                let suite = self.tests.first().map(|test| test.suite);
                let event = |line: &str| pytest::event(&console::strip_ansi_codes(line), suite);
                let command = command.arg_if(stops, "-x");
                Ok(self.account_for_pytest(attempt.watch(&command, reports()?, None, event)?))
            }
            Runner::Backend(program) => {
                let command = backend::command(listed, program)?.args(&self.conditions.args);
                backend::run(attempt, command, program, &self.tests)
            }
            Runner::AllBackend => Err(Error::failed("the backend's programs were not listed")),
        }
    }

    /// Surefire cannot list tests, and passes over a name that matches none. It writes a report as
    /// each class ends, so a class that has one is finished, whatever becomes of the JVM later.
    fn account_for_maven(&self, ending: Ending) -> Results {
        let is_orderly = ending.is_orderly();
        let Ending { mut results, .. } = ending;
        let has_flaw = !results.unreadable.is_empty();
        // A lone name needs no matching, which is as well: a JUnit suite reports other classes.
        let has_any = self.tests.len() == 1 && results.cases().next().is_some();
        for test in &self.tests {
            let is_many = test.name.as_deref().is_none_or(frontend::is_pattern);
            let is_negated = test
                .name
                .as_deref()
                .is_some_and(|it| it.contains(['!', '%']));
            let has_case = results.cases().any(|case| test.overlaps(&case.test()));
            if is_orderly && !(has_case || has_any || is_negated) {
                results.unmatched.push(test.clone());
            } else if is_orderly || (results.has_result_in(test) && !is_many && !has_flaw) {
                results.finished.push((test.clone(), Conditions::default()));
            } else {
                results.add(Case::standing_for(test, Outcome::NotRun));
            }
        }
        (results.problems).extend(ending.error.filter(|_| !is_orderly));
        results
    }

    /// pytest itself refuses a name that it cannot find, and writes its report only at its end.
    fn account_for_pytest(&self, mut ending: Ending) -> Results {
        let is_empty = ending.results.cases().next().is_none();
        ending.has_no_match = is_empty && ending.has_report;
        let is_orderly = ending.is_orderly() && ending.has_report;
        let Ending { mut results, .. } = ending;
        for test in &self.tests {
            let is_only_case = |case: &Case| case.test() == *test && !case.name.contains('[');
            if is_orderly && is_empty {
                results.unmatched.push(test.clone());
            } else if is_orderly {
                results.finished.push((test.clone(), Conditions::default()));
            } else if !results.cases().any(is_only_case) {
                results.add(Case::standing_for(test, Outcome::NotRun));
            }
        }
        // A stop at a failure, as under -x, is told by what did not run.
        let has_cause = ending.error.as_ref().is_some_and(|it| it.hint.is_some());
        if has_cause || !(is_orderly || (ending.has_report && results.has_failure())) {
            let no_report = || Error::failed("pytest ended without a whole report");
            let error = ending.error.or((!ending.was_stopped).then(no_report));
            results.problems.extend(error);
        }
        results
    }
}
