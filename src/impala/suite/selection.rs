//! What the user asked to test.

use std::path::Path;
use std::str::FromStr;

use super::call::Caller;
use super::case::{Case, Conditions, Suite, Test};
use super::failed::FailedList;
use super::job::{Job, Policy};
use super::needs::Needs;
use super::services::Services;
use super::summary::command_for;
use super::table::Tool;
use super::{backend, frontend, pytest};
use crate::base::error::{Error, Result};
use crate::impala::checkout::Checkout;

/// One of N parts of a suite, counted from 1 as Impala's `--shard_tests` does.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .map(|(index, count)| (index.parse(), count.parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index, count })
            }
            _ => Err("write I/N, with I from 1 to N"),
        }
    }
}

impl Shard {
    /// Only pytest's suites can be split. The first shard runs the others whole.
    pub fn includes(self, suite: Suite) -> bool {
        self.index == 1 || suite.tool() == Tool::Pytest
    }

    pub(super) fn option(self) -> String {
        format!("--shard_tests={}/{}", self.index, self.count)
    }
}

/// Tests that run under the same conditions. A group without tests is every suite.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub tests: Vec<Test>,
    pub conditions: Conditions,
}

impl Group {
    /// Leaves out each test that another includes, so that none runs twice.
    pub fn new(tests: impl IntoIterator<Item = Test>, conditions: Conditions) -> Group {
        let mut kept: Vec<Test> = Vec::new();
        for test in tests {
            let stands_for =
                |outer: &Test, inner: &Test| outer == inner || is_plainly_in(outer, inner);
            if !kept.iter().any(|known| stands_for(known, &test)) {
                kept.retain(|known| !stands_for(&test, known));
                kept.push(test);
            }
        }
        Group {
            tests: kept,
            conditions,
        }
    }

    /// The tests of `suite` that the user typed the names of; all of them for no names.
    pub fn typed(root: &Path, suite: Suite, names: &[String]) -> Result<Vec<Test>> {
        let mut found = Vec::new();
        for name in names {
            match suite.tool() {
                Tool::GoogleTest => {
                    let (program, filter) = backend::split(name);
                    if program.is_empty() || program.starts_with('-') {
                        let message = format!("`{program}` is not the name of a test program");
                        return Err(Error::usage(message));
                    }
                    found.push(filter.map_or(program.into(), |it| format!("{program}:{it}")));
                }
                Tool::Maven => found.extend(frontend::selectors(root, suite, name)),
                _ => found.push(pytest::node_id(root, name)?),
            }
        }
        let named = found.into_iter().map(|name| Test::named(suite, name));
        Ok(named
            .chain(names.is_empty().then(|| Test::whole(suite)))
            .collect())
    }
}

/// A name with parameters, or with a negation, chooses less than its text seems to.
fn is_plainly_in(outer: &Test, inner: &Test) -> bool {
    let name = outer.name.as_deref().unwrap_or_default();
    let has_negation = outer.suite.tool() == Tool::GoogleTest
        && backend::split(name).1.is_some_and(|it| it.contains('-'));
    !has_negation && !name.contains(['[', '!']) && outer.includes(inner)
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// In running order.
    pub groups: Vec<Group>,
    pub shard: Option<Shard>,
    /// What was asked for and cannot be run.
    pub refused: Option<Error>,
    /// For `--failed`, what the run must take off the list.
    pub owed: FailedList,
}

impl Selection {
    /// These cases of the list of failures, each under the conditions in which it failed.
    pub fn failures(cases: &[Case], more_args: &[String]) -> Selection {
        let conditions = |case: &Case| case.conditions.clone().unwrap_or_default();
        let (named, nameless): (Vec<&Case>, Vec<&Case>) =
            (cases.iter()).partition(|case| case.selector.is_some() || !case.has_run());
        let mut groups: Vec<Group> = Vec::new();
        for case in &named {
            if groups.iter().all(|it| it.conditions != conditions(case)) {
                let alike = named.iter().filter(|it| conditions(it) == conditions(case));
                groups.push(Group::new(alike.map(|it| it.test()), conditions(case)));
            }
        }
        for group in &mut groups {
            group.conditions.args.extend_from_slice(more_args);
        }
        let only_with = |case: &&Case| {
            let command = command_for(case, &conditions(case));
            format!("{} runs only with `{command}`", case.title())
        };
        let refused = (!nameless.is_empty()).then(|| {
            Error::failed("some failures cannot be run by themselves")
                .evidence(nameless.iter().map(only_with))
                .hint("`buildall test --failed --forget` empties the list")
        });
        Selection {
            groups,
            shard: None,
            refused,
            owed: FailedList {
                cases: named.into_iter().cloned().collect(),
            },
        }
    }

    /// The job that runs them after a build, unless it is not `is_built`, and what they need.
    pub fn prepare(
        &self,
        checkout: &Checkout,
        policy: Policy,
        is_built: bool,
    ) -> Result<(Job, Needs)> {
        let mut tests = self.groups.iter().flat_map(|group| &group.tests);
        let is_whole = |test: &&Test| test.suite.tool() != Tool::Pytest;
        if let Some(test) = tests.find(is_whole).filter(|_| self.shard.is_some()) {
            return Err(
                Error::usage(format!("the {} suite cannot be sharded", test.suite))
                    .hint("--shard splits ee and custom; without a suite, shard 1 runs the others"),
            );
        }
        let caller = Caller {
            checkout,
            shard: self.shard,
            is_built,
        };
        let mut calls = Vec::new();
        for group in &self.groups {
            calls.extend(caller.calls(group)?);
        }
        let needs = Needs::of(checkout, &calls)?;
        let job = Job {
            calls,
            policy,
            is_built,
            uses_impala: needs.services == Services::Impala,
            uses_services: needs.services != Services::None,
            refused: self.refused.clone(),
            owed: self.owed.clone(),
        };
        Ok((job, needs))
    }
}
