//! Impala's test suites: choosing tests, running them, and summing up their JUnit reports.

mod backend;
mod daemons;
mod frontend;
mod junit;
mod pytest;
mod reports;
mod selection;
mod summary;

use std::time::{Instant, SystemTime};

use reports::Reports;
pub use selection::{Needs, Selection, Services, Shard};
pub use summary::{Case, Conditions, Outcome, Suite, Summary};

use crate::base::error::{Error, Kind, Result};
use crate::base::files::Stored;
use crate::engine::Action;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::workspace::Workspace;

pub const RUN_ALL_TESTS: &str = "bin/run-all-tests.sh";
/// What the tests that restart daemons call, in the fe and custom suites.
pub const RESTARTERS: [&str; 5] = [
    "bin/start-impala-cluster.py",
    "testdata/bin/kill-hive-server.sh",
    "testdata/bin/run-hive-server.sh",
    "testdata/bin/kill-ranger-server.sh",
    "testdata/bin/run-ranger-server.sh",
];

/// One call of a test runner.
#[derive(Clone, Debug)]
enum Part {
    Script(Command),
    Maven(Command),
    Backend {
        program: String,
        filter: Option<String>,
        args: Vec<String>,
    },
}

/// A test run. A part that fails does not stop the next.
#[derive(Clone, Debug, Default)]
pub struct Job {
    parts: Vec<Part>,
    conditions: Conditions,
    /// For `--failed`: the failures so far, which stay on the list until they have run again.
    earlier: Vec<Case>,
    /// Whether the tests use the Impala that they find running.
    uses_impala: bool,
}

impl Job {
    /// Runs one of the checkout's scripts as it is.
    pub fn script(command: Command, strategy: &str) -> Self {
        Self {
            parts: vec![Part::Script(command)],
            conditions: Conditions::new(strategy, Vec::new()),
            ..Self::default()
        }
    }

    /// Lets the daemons that the tests start outlive Ctrl-C.
    pub fn sparing(mut self, daemons: &[String]) -> Self {
        for part in &mut self.parts {
            if let Part::Script(command) | Part::Maven(command) = part {
                command.daemons.extend_from_slice(daemons);
            }
        }
        self
    }
}

impl Action<Workspace> for Job {
    fn describe(&self) -> String {
        "sum up the JUnit reports that this writes".into()
    }

    fn commands(&self) -> Vec<Command> {
        let command = |part: &Part| match part {
            Part::Script(command) | Part::Maven(command) => command.clone(),
            Part::Backend { program, .. } => backend::lookup(program),
        };
        self.parts.iter().map(command).collect()
    }

    fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let checkout = &workspace.checkout;
        if self.uses_impala && daemons::run_old_code(checkout) {
            task.warn("Impala was started before the last build; --restart tests the new code");
        }
        let found_running = daemons::Daemons::now(checkout);
        let clock = Instant::now();
        let mut summary = Summary::new(SystemTime::now(), self.conditions.clone());
        let mut errors = Vec::new();
        for part in &self.parts {
            // First, because listing a program's cases touches its last report.
            let command = part.command(checkout, task);
            let before = Reports::now(checkout);
            let ran = command.and_then(|command| task.run(&command));
            before.add_newer(checkout, &mut summary);
            let Err(error) = ran else { continue };
            if let Part::Backend { program, .. } = part
                && error.kind == Kind::Failed
            {
                let message = [std::slice::from_ref(&error.message), &error.evidence].concat();
                reports::add_crash(&mut summary, program, &message.join("\n"));
            }
            errors.push(error);
            if task.cancel.check().is_err() {
                break;
            }
        }
        summary.seconds = clock.elapsed().as_secs_f64();
        summary.carry_over(&self.earlier);

        task.summarize(summary.to_string());
        // A typo or a compile error must not cost the list of failures.
        if !summary.cases.is_empty() {
            summary.save(&Summary::path(checkout))?;
        }
        found_running.record_newer(checkout)?;
        task.cancel.check()?;
        verdict(&summary, errors.into_iter().next())
    }
}

impl Part {
    fn command(&self, checkout: &Checkout, task: &Task) -> Result<Command> {
        match self {
            Part::Script(command) => Ok(command.clone()),
            Part::Maven(command) => frontend::with_jvm_options(command, checkout),
            Part::Backend {
                program,
                filter,
                args,
            } => {
                let command = backend::command(task, program)?;
                let is_unified = crate::impala::tree::companion_of(checkout, program).is_some();
                let filter = match filter {
                    Some(filter) if is_unified => Some(backend::narrowed(task, &command, filter)?),
                    _ => filter.clone(),
                };
                Ok(command
                    .args(args)
                    .args(filter.as_deref().map(backend::filter_option)))
            }
        }
    }
}

/// Runners exit with 0 when a filter matches nothing, so their word alone is not enough.
fn verdict(summary: &Summary, runner: Option<Error>) -> Result<()> {
    let passed = |case: &Case| case.outcome == Outcome::Passed && !case.is_after_the_tests();
    let none_passed = !summary.cases.iter().any(passed);
    match (summary.counts().failed, runner) {
        (0, Some(error)) if none_passed => Err(error.context("no test ran")),
        (0, Some(error)) => Err(error.context("no test failed, but the run did")),
        (0, None) if !summary.unreadable.is_empty() => {
            Err(Error::failed("a test report cannot be read").evidence(&summary.unreadable))
        }
        (0, None) if none_passed => Err(Error::failed("no test ran")
            .hint("check the names and filters; a test that is skipped does not count")),
        (0, None) => Ok(()),
        (failed, runner) => {
            let tests = if failed == 1 { "test" } else { "tests" };
            let mut error = Error::failed(format!("{failed} {tests} failed"));
            error.command = runner.and_then(|runner| runner.command);
            Err(error.hint("`buildall test --failed` runs the failures again"))
        }
    }
}
