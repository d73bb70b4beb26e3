//! Runs chosen end-to-end and custom-cluster tests through the checkout's pytest.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::summary::{Case, Suite};
use crate::base::error::{Error, Result};
use crate::base::files::read_text;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;

/// Custom-cluster tests start Impala themselves, so they need its class path.
const WITH_CLASS_PATH: &str = r#". "$IMPALA_HOME/bin/set-classpath.sh" >/dev/null && exec "$@""#;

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
        let found = root.join("tests").join(&file).is_file();
        found.then(|| [&[file.as_str()], &parts[length..]].concat().join("::"))
    })
}

/// A node id relative to tests/, from one that may start at the checkout's root or at `/`.
pub fn node_id(root: &Path, typed: &str) -> Result<String> {
    let (file, within) = typed.split_at(typed.find("::").unwrap_or(typed.len()));
    let tests = root.join("tests");
    let found = [tests.join(file), root.join(file)]
        .into_iter()
        .find(|path| path.exists());
    match found
        .as_deref()
        .map(|path| path.strip_prefix(&tests).unwrap_or(path))
    {
        Some(path) => Ok(format!("{}{within}", path.display())),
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
    let files = WalkDir::new(root.join("tests").join(path))
        .into_iter()
        .flatten();
    files
        .map(DirEntry::into_path)
        .filter(|file| file.extension().is_some_and(|extension| extension == "py"))
}

/// The option that gives the checkout's large workloads an exploration strategy.
pub fn strategy_option(root: &Path, strategy: &str) -> Result<String> {
    let script = read_text(&root.join(super::RUN_ALL_TESTS))?.unwrap_or_default();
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
pub fn command(checkout: &Checkout, suite: Suite, node_ids: &[String]) -> Result<Command> {
    let tests = checkout.root.join("tests");
    let pytest = |command: Command, logs: &str| {
        command
            .arg(checkout.root.join("bin/impala-py.test"))
            .args(node_ids)
            .arg(format!(
                "--junitxml={logs}/results/TEST-impala-buildall.xml"
            ))
    };
    let command = match (suite, node_ids) {
        (Suite::Custom, []) => Command::new(tests.join("run-custom-cluster-tests.sh")),
        (Suite::Custom, _) => {
            let logs = checkout.require("IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR")?;
            let shell = Command::new("bash").args(["-c", WITH_CLASS_PATH, "bash"]);
            pytest(shell.env("HEAPCHECK", "").env("LOG_DIR", logs), logs)
        }
        (_, []) => Command::new(tests.join("run-tests.py")),
        _ => pytest(
            Command::default(),
            checkout.require("IMPALA_EE_TEST_LOGS_DIR")?,
        ),
    };
    Ok(command.dir(tests))
}
