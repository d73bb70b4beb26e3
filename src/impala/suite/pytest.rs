//! Runs chosen end-to-end and custom-cluster tests through the checkout's pytest.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::case::{Case, Outcome, Suite};
use super::transcript::RunnerEvent;
use crate::base::error::{Error, Result};
use crate::base::files::read_text;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;
use crate::impala::names::{LOG_DIR, PYTEST, RUN_ALL_TESTS, RUN_TESTS, TESTS_DIR};

/// The place of the reports in a suite's directory of logs.
pub const REPORTS_DIR: &str = "results";
/// Custom-cluster tests start Impala themselves, so they need its class path.
const WITH_CLASS_PATH: &str = r#". "$IMPALA_HOME/bin/set-classpath.sh" >/dev/null && exec "$@""#;

/// A test's line under `-v`, which Impala's pytest.ini sets. With xdist the outcome comes first.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    let outcome = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|xfail";
    let id = r"[\w/.-]+\.py::[\w:()]+(?:\[.*\])?";
    let pattern = format!(
        r"^(?:\[gw\d+\] (?:\[.{{4}}\] )?(?<before>{outcome}) )?(?<id>{id})(?: <- \S+)?(?: (?<after>{outcome})\b| |$)"
    );
    Regex::new(&pattern).expect("a valid pattern")
});
/// Cut off first, so that it is not taken for the end of the parameters.
static PERCENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" +\[ *\d+%\]$").expect("a valid pattern"));
static COLLECTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"collected (?:\d+ items?.* / )?(\d+) (?:items?|selected)$")
        .expect("a valid pattern")
});
/// Old versions leave out the `=` around a long line.
static LAST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^=* ?(no tests ran|\d+ [a-z][\w ,-]*) in [\d.]+(s| seconds)( \(.*\))? ?=*$";
    Regex::new(pattern).expect("a valid pattern")
});
static EARLY_STOP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^!+ .*(Interrupt|stopping after|Exit\b).* !+$").expect("a valid pattern")
});
/// The top of a traceback of the script that calls pytest once for each kind of test.
static SCRIPT_DIED: LazyLock<Regex> = LazyLock::new(|| {
    let script = regex::escape(RUN_TESTS);
    Regex::new(&format!(
        r#"^  File "(.*/)?{script}", line \d+, in <module>$"#
    ))
    .expect("a valid pattern")
});

pub fn suite_of(node_id: &str) -> Suite {
    Suite::Ee.or_owner_of(node_id.split('/').next().unwrap_or_default())
}

/// The suite of a test that was run as one of `suite`. Suites that share their logs are told apart.
pub fn suite_within(suite: Suite, node_id: &str) -> Suite {
    let owner = suite_of(node_id);
    if owner.row().logs == suite.row().logs {
        owner
    } else {
        suite
    }
}

/// `suite` is that of the call, if it has only one.
pub fn event(line: &str, suite: Option<Suite>) -> Option<RunnerEvent> {
    if line.starts_with('=') && line.contains("= test session starts =") {
        return Some(RunnerEvent::Opened(suite.unwrap_or(Suite::Ee)));
    } else if LAST_LINE.is_match(line) {
        return Some(RunnerEvent::Closed);
    } else if EARLY_STOP.is_match(line) {
        return Some(RunnerEvent::CutShort(suite));
    } else if SCRIPT_DIED.is_match(line) {
        return Some(RunnerEvent::CutShort(suite.or(Some(Suite::Ee))));
    } else if let Some(found) = COLLECTED.captures(line) {
        return found[1].parse().ok().map(RunnerEvent::Expects);
    }
    let line = PERCENT.replace(line, "");
    let found = RESULT.captures(&line)?;
    let id = found["id"].replace("::()", "");
    let id = id.strip_prefix("tests/").unwrap_or(&id);
    let (function, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
    let dotted = function
        .replacen(".py", "", 1)
        .replace('/', ".")
        .replace("::", ".");
    let (class, name) = dotted.rsplit_once('.')?;
    let suite = match suite {
        None if id.starts_with("verifiers/") => return Some(RunnerEvent::Passed),
        None => suite_of(id),
        Some(suite) => suite_within(suite, id),
    };
    let case = |outcome| Case {
        selector: Some(function.to_owned()),
        ..Case::new(suite, class, &format!("{name}{parameters}"), outcome)
    };
    let outcome = found.name("before").or(found.name("after"));
    Some(match outcome.map(|it| it.as_str()) {
        // The name is printed before the test runs, and is all that a crash leaves of the line.
        None => RunnerEvent::Started(case(Outcome::NotRun)),
        Some("PASSED") => RunnerEvent::Ended(case(Outcome::Passed)),
        Some("FAILED" | "ERROR") => RunnerEvent::Ended(case(Outcome::Failed)),
        Some(_) => RunnerEvent::Ended(case(Outcome::Skipped)),
    })
}

/// The node id of a case's function. Its parameters are left out: they run to hundreds of
/// characters, and pytest finds them only if they are generated in just the same way again.
pub fn selector(root: &Path, case: &Case) -> Option<String> {
    let title = case.title();
    let dotted = title.split('[').next()?;
    let parts: Vec<&str> = dotted
        .strip_prefix("tests.")
        .unwrap_or(dotted)
        .split('.')
        .collect();
    // JUnit joins directories, module and class alike with dots; only the tree tells them apart.
    (1..=parts.len()).find_map(|length| {
        let file = format!("{}.py", parts[..length].join("/"));
        let found = root.join(TESTS_DIR).join(&file).is_file();
        found.then(|| [&[file.as_str()], &parts[length..]].concat().join("::"))
    })
}

/// A node id relative to tests/, from one that may start at the checkout's root or at `/`.
pub fn node_id(root: &Path, typed: &str) -> Result<String> {
    let (file, within) = typed.split_at(typed.find("::").unwrap_or(typed.len()));
    let tests = root.join(TESTS_DIR);
    let found = [tests.join(file), root.join(file)]
        .into_iter()
        .find(|path| path.exists());
    match found
        .as_deref()
        .map(|path| path.strip_prefix(&tests).unwrap_or(path))
    {
        Some(path) => {
            let path: PathBuf = path.components().collect();
            Ok(format!("{}{within}", path.display()))
        }
        None => Err(
            Error::usage(format!("there is no {}", tests.join(file).display())).hint(
                "name a file or directory in tests/, as in query_test/test_limit.py::TestLimit, \
             or search by name with `-- -k WORD`",
            ),
        ),
    }
}

/// The Python files that a node id covers.
pub fn sources(root: &Path, node_id: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let path = node_id.split("::").next().unwrap_or_default();
    let files = WalkDir::new(root.join(TESTS_DIR).join(path))
        .into_iter()
        .flatten();
    files
        .map(DirEntry::into_path)
        .filter(|file| file.extension().is_some_and(|extension| extension == "py"))
}

/// The option that gives the checkout's large workloads an exploration strategy.
pub fn strategy_option(root: &Path, strategy: &str) -> Result<String> {
    let script = read_text(&root.join(RUN_ALL_TESTS))?.unwrap_or_default();
    let before_each = script.split_inclusive(":${EXPLORATION_STRATEGY}");
    let workloads: Vec<String> = before_each
        .filter_map(|text| {
            text.strip_suffix(":${EXPLORATION_STRATEGY}")?
                .rsplit(['"', ',', '='])
                .next()
        })
        .map(|workload| format!("{workload}:{strategy}"))
        .collect();
    Ok(if workloads.is_empty() {
        format!("--exploration_strategy={strategy}")
    } else {
        format!("--workload_exploration_strategy={}", workloads.join(","))
    })
}

/// Without node ids, the suite's own script, which knows its directories, gets the arguments.
pub fn command(checkout: &Checkout, suite: Suite, node_ids: &[&str]) -> Result<Command> {
    let tests = checkout.root.join(TESTS_DIR);
    let row = suite.row();
    if let Some(script) = row.script.filter(|_| node_ids.is_empty()) {
        return Ok(Command::new(tests.join(script)).dir(tests));
    }
    let logs = checkout.require(row.logs)?;
    let mut command = Command::default();
    if row.restarts_daemons {
        command = command.args(["bash", "-c", WITH_CLASS_PATH, "bash"]);
        command = command.env("HEAPCHECK", "").env(LOG_DIR, logs);
    }
    Ok(command
        .arg(checkout.root.join(PYTEST))
        .args(if node_ids.is_empty() {
            row.owns
        } else {
            node_ids
        })
        .arg(format!(
            "--junitxml={logs}/{REPORTS_DIR}/TEST-impala-buildall.xml"
        ))
        .dir(tests))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        match event(line, None) {
            Some(RunnerEvent::Started(case) | RunnerEvent::Ended(case)) => {
                format!("{} {:?} {}", case.suite, case.outcome, case.title())
            }
            Some(RunnerEvent::Closed) => "closed".into(),
            Some(RunnerEvent::CutShort(_)) => "cut".into(),
            Some(RunnerEvent::Expects(count)) => count.to_string(),
            _ => String::new(),
        }
    }

    #[test]
    fn reads_the_lines_of_old_and_new_versions() {
        for (line, expected) in [
            (
                "a/test_x.py::T::test_y[f: [1] | g] PASSED   [ 50%]",
                "ee Passed a.test_x.T.test_y[f: [1] | g]",
            ),
            (
                "a/test_x.py::T::()::test_y <- a/base.py FAILED",
                "ee Failed a.test_x.T.test_y",
            ),
            (
                "[gw3] [  7%] ERROR custom_cluster/test_x.py::test_y ",
                "custom Failed custom_cluster.test_x.test_y",
            ),
            (
                "[gw0] xfail a/test_x.py::test_y[1] ",
                "ee Skipped a.test_x.test_y[1]",
            ),
            (
                "a/test_x.py::test_y Fatal Python error: Aborted",
                "ee NotRun a.test_x.test_y",
            ),
            ("FAILED a/test_x.py::test_y - assert 0", ""),
            (
                "collecting ... collected 9 items / 7 deselected / 2 selected",
                "2",
            ),
            ("=== 1 failed, 2 passed in 75.10s (0:01:15) ===", "closed"),
            (
                " 2900 passed, 31 skipped, 2 pytest-warnings in 7200.55 seconds ",
                "closed",
            ),
            ("!!!! Interrupted: stopping after 1 failures !!!!", "cut"),
            ("!!! a test's own words !!!", ""),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }
}
