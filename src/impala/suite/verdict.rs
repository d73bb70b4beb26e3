//! Whether a run is green. Runners exit with 0 when a filter matches nothing, and with 1 for one
//! failure as for a dead JVM, so their word alone is not enough.

use super::case::{Case, Outcome, Test};
use super::results::Results;
use super::summary::Counts;
use crate::base::error::{Error, Result};

const RERUN: &str = "`buildall test --failed` runs the failures again";
const CHECK_NAMES: &str = "check the names and filters; a test that is skipped does not count";
const SKIPS_SHOWN: usize = 3;

pub fn of(results: &Results) -> Result<()> {
    let counts: Counts = results.cases().collect();
    let is_named = |case: &Case| {
        let mut asked = results.finished.iter().map(|(test, _)| test);
        asked.any(|test| test.name.is_some() && test.includes(&case.test()))
    };
    let passed = |case: &Case| {
        case.outcome == Outcome::Passed && (!case.is_after_the_tests() || is_named(case))
    };
    let has_pass = results.cases().any(passed);
    if has_pass && results.is_clean() {
        return Ok(());
    }
    // A problem with a hint is one whose cause is known, such as the watchdog or the network.
    let mut problems: Vec<&Error> = results.problems.iter().collect();
    problems.sort_by_key(|problem| problem.hint.is_none());
    let tests = |count| format!("{count} test{}", if count == 1 { "" } else { "s" });
    let (headline, hint) = match counts.failed {
        0 if !has_pass => ("no test ran".into(), CHECK_NAMES),
        0 if !problems.is_empty() => ("no test failed, but the run did".into(), RERUN),
        0 if !results.unreadable.is_empty() => ("a test report cannot be read".into(), RERUN),
        0 if counts.not_run == 0 => ("a name matches no test".into(), CHECK_NAMES),
        0 => (format!("{} did not run", tests(counts.not_run)), RERUN),
        failed if problems.is_empty() => (format!("{} failed", tests(failed)), RERUN),
        failed => (
            format!("{} failed, and so did the run", tests(failed)),
            RERUN,
        ),
    };
    let mut error = match problems.first() {
        Some(&problem) => problem.clone().context(headline),
        None => Error::failed(headline),
    };
    if hint == RERUN || problems.is_empty() {
        error.hint.get_or_insert(hint.into());
    }
    let unmatched = |Test { suite, name }: &Test| match name {
        Some(name) => format!("{name} matches no test of the {suite} suite"),
        None => format!("no test of the {suite} suite matches"),
    };
    let is_skip_with_reason = |it: &&Case| it.outcome == Outcome::Skipped && !it.message.is_empty();
    let skips = results
        .cases()
        .filter(|_| !has_pass)
        .filter(is_skip_with_reason);
    Err(error
        .evidence(
            skips
                .take(SKIPS_SHOWN)
                .map(|it| format!("{} was skipped: {}", it.title(), it.message)),
        )
        .evidence(problems.iter().skip(1))
        .evidence(results.unmatched.iter().map(unmatched))
        .evidence(&results.unreadable))
}

/// `--failed` is not green while a test that it set out to run is still on the list.
pub fn of_owed(still_listed: &[Case]) -> Result<()> {
    if still_listed.is_empty() {
        return Ok(());
    }
    Err(
        Error::failed("some failures were skipped or left out, and stay on the list")
            .evidence(still_listed.iter().map(Case::title))
            .hint("if that is as it should be, `buildall test --failed --forget` empties the list"),
    )
}
