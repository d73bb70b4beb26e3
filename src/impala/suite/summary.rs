//! The outcome of a test run: what is shown at its end, and kept for `--failed` and reports.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::files::Stored;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;

const MESSAGE_LINES: usize = 6;
const MESSAGE_WIDTH: usize = 200;
const SLOWEST_SHOWN: usize = 5;

/// Impala's test suites, in the order in which it runs them.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// The backend's C++ unit tests
    Be,
    /// The frontend's Java tests
    Fe,
    /// The end-to-end tests, in Python
    Ee,
    /// The JDBC tests
    Jdbc,
    /// The tests that start an Impala cluster of their own
    Custom,
    /// What only run-all-tests.sh runs: the log verifiers and the web UI's tests.
    #[value(skip)]
    Other,
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub suite: Suite,
    pub class: String,
    pub name: String,
    pub outcome: Outcome,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The NAME that makes `buildall test SUITE` run it.
    pub selector: Option<String>,
}

impl Case {
    pub fn title(&self) -> String {
        format!("{}.{}", self.class, self.name)
            .trim_matches('.')
            .to_owned()
    }

    /// run-all-tests.sh verifies the cluster's logs after any run, even an empty one.
    pub(super) fn is_after_the_tests(&self) -> bool {
        self.suite == Suite::Other
            && self
                .class
                .trim_start_matches("tests.")
                .starts_with("verifiers.")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl<'a> FromIterator<&'a Case> for Counts {
    fn from_iter<I: IntoIterator<Item = &'a Case>>(cases: I) -> Self {
        let mut counts = Self::default();
        for case in cases {
            match case.outcome {
                Outcome::Passed => counts.passed += 1,
                Outcome::Failed => counts.failed += 1,
                Outcome::Skipped => counts.skipped += 1,
            }
        }
        counts
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} passed, {} failed, {} skipped",
            self.passed, self.failed, self.skipped
        )
    }
}

/// What a repeat needs to meet a test under the same conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    /// The exploration strategy, unless it is `core`.
    pub strategy: Option<String>,
    /// What followed `--`.
    pub args: Vec<String>,
}

impl Conditions {
    pub fn new(strategy: &str, args: Vec<String>) -> Self {
        Self {
            strategy: (strategy != "core").then(|| strategy.to_owned()),
            args,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub started: SystemTime,
    pub seconds: f64,
    #[serde(default)]
    pub conditions: Conditions,
    pub cases: Vec<Case>,
    /// Reports that could not be read to their end, each with the reason.
    #[serde(default)]
    pub unreadable: Vec<String>,
    /// After `--failed`, the earlier failures that it did not reach.
    #[serde(default)]
    pub not_rerun: Vec<Case>,
}

impl Stored for Summary {
    const VERSION: u32 = 1;
}

impl Summary {
    pub(super) fn new(started: SystemTime, conditions: Conditions) -> Self {
        Self {
            started,
            seconds: 0.0,
            conditions,
            cases: Vec::new(),
            unreadable: Vec::new(),
            not_rerun: Vec::new(),
        }
    }

    /// The checkout's last run in which a test ran.
    pub fn load(checkout: &Checkout) -> Result<Option<Self>> {
        <Self as Stored>::load(&Self::path(checkout))
    }

    pub(super) fn path(checkout: &Checkout) -> PathBuf {
        checkout.state_dir().join("tests.json")
    }

    /// Keeps those of the `earlier` failures that can be run by name and that this run did not reach.
    pub(super) fn carry_over(&mut self, earlier: &[Case]) {
        let ran: Vec<&str> = self
            .cases
            .iter()
            .filter_map(|case| case.selector.as_deref())
            .collect();
        // A whole program, class or file has run if any case in it has.
        let has_run = |selector: &str| {
            let mut rests = ran.iter().filter_map(|other| other.strip_prefix(selector));
            rests.any(|rest| rest.is_empty() || rest.starts_with([':', '#']))
        };
        let waits = |case: &&Case| case.selector.as_deref().is_some_and(|name| !has_run(name));
        self.not_rerun = earlier.iter().filter(waits).cloned().collect();
    }

    pub fn counts(&self) -> Counts {
        self.cases.iter().collect()
    }

    pub fn counts_by_suite(&self) -> Vec<(Suite, Counts)> {
        let suites: std::collections::BTreeSet<_> = self.cases.iter().map(|c| c.suite).collect();
        let counts = |suite| {
            self.cases
                .iter()
                .filter(|case| case.suite == suite)
                .collect()
        };
        suites
            .into_iter()
            .map(|suite| (suite, counts(suite)))
            .collect()
    }

    pub fn failures(&self) -> impl Iterator<Item = &Case> {
        self.cases
            .iter()
            .filter(|case| case.outcome == Outcome::Failed)
    }

    pub fn slowest(&self, count: usize) -> Vec<&Case> {
        let mut cases: Vec<_> = self
            .cases
            .iter()
            .filter(|case| case.seconds > 0.0)
            .collect();
        cases.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        cases.truncate(count);
        cases
    }

    /// The command line that runs `case` again.
    pub fn repeat(&self, case: &Case) -> String {
        let Conditions { strategy, args } = &self.conditions;
        Command::new("buildall")
            .arg("test")
            .arg_if(case.suite != Suite::Other, case.suite.to_string())
            .args(&case.selector)
            .args(
                strategy
                    .iter()
                    .flat_map(|strategy| ["--strategy", strategy]),
            )
            .arg_if(!args.is_empty(), "--")
            .args(args)
            .to_string()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in self.failures() {
            writeln!(f, "FAILED {} {}", case.suite, clipped(&case.title()))?;
            for line in case
                .message
                .lines()
                .filter(|l| !l.trim().is_empty())
                .take(MESSAGE_LINES)
            {
                writeln!(f, "    {}", clipped(line))?;
            }
            writeln!(f, "  repeat: {}\n", self.repeat(case))?;
        }
        let slowest = self.slowest(SLOWEST_SHOWN);
        if !slowest.is_empty() {
            writeln!(f, "Slowest:")?;
        }
        for case in slowest {
            writeln!(
                f,
                "  {:>8.2}s  {:<6} {}",
                case.seconds,
                case.suite,
                clipped(&case.title())
            )?;
        }
        let took = humantime::format_duration(Duration::from_secs(self.seconds.ceil() as u64));
        write!(f, "Tests: {} in {took}", self.counts())?;
        let by_suite = self.counts_by_suite();
        for (suite, counts) in by_suite.iter().filter(|_| by_suite.len() > 1) {
            write!(f, "\n  {suite:<6} {counts}")?;
        }
        if !self.not_rerun.is_empty() {
            write!(
                f,
                "\nEarlier failures that have not run again: {}",
                self.not_rerun.len()
            )?;
        }
        self.unreadable
            .iter()
            .try_for_each(|problem| write!(f, "\nNot read: {problem}"))
    }
}

fn clipped(text: &str) -> std::borrow::Cow<'_, str> {
    console::truncate_str(text, MESSAGE_WIDTH, "…")
}
