//! Gathers the JUnit files that one run wrote, among those that earlier runs left.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::summary::{Case, Outcome, Suite, Summary};
use super::{backend, frontend, junit, pytest};
use crate::base::error::Result;
use crate::base::files::FileState;
use crate::impala::checkout::Checkout;

/// The variable that names a log directory, the reports' place in it, and whose they are.
const PLACES: [(&str, &str, Suite); 6] = [
    ("IMPALA_BE_TEST_LOGS_DIR", "", Suite::Be),
    ("IMPALA_FE_TEST_LOGS_DIR", "", Suite::Fe),
    ("IMPALA_EE_TEST_LOGS_DIR", "results", Suite::Ee),
    (
        "IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR",
        "results",
        Suite::Custom,
    ),
    ("IMPALA_JS_TEST_LOGS_DIR", "", Suite::Other),
    ("IMPALA_LOGS_DIR", "verifiers", Suite::Other),
];
/// CTest's list of failed programs, which alone tells of one that crashed before its report.
const CTEST_FAILURES: &str = "Testing/Temporary/LastTestsFailed.log";

/// The reports as they are at one moment. Comparing two moments needs no trust in clocks.
pub struct Reports {
    files: BTreeMap<(Suite, PathBuf), Option<FileState>>,
    ctest_failures: Option<FileState>,
}

impl Reports {
    pub fn now(checkout: &Checkout) -> Self {
        let mut files = BTreeMap::new();
        for (variable, below, suite) in PLACES {
            let Some(dir) = checkout.env.path(variable) else {
                continue;
            };
            for path in dir.join(below).read_dir().into_iter().flatten().flatten() {
                let path = path.path();
                if path.extension().is_some_and(|extension| extension == "xml") {
                    files.insert((suite, path.clone()), FileState::of(&path));
                }
            }
        }
        Self {
            files,
            ctest_failures: FileState::of(&checkout.root.join(CTEST_FAILURES)),
        }
    }

    /// Adds to `summary` what has been reported since this moment.
    pub fn add_newer(&self, checkout: &Checkout, summary: &mut Summary) {
        let now = Self::now(checkout);
        for (key @ (suite, path), stamp) in &now.files {
            if self.files.get(key) == Some(stamp) {
                continue;
            }
            let mut cases = Vec::new();
            if let Err(error) = read(path, *suite, &mut cases) {
                summary
                    .unreadable
                    .push(format!("{}: {error}", path.display()));
            }
            summary.cases.extend(
                cases
                    .into_iter()
                    .map(|case| locate(case, path, &checkout.root)),
            );
        }
        if now.ctest_failures != self.ctest_failures {
            let list = fs_err::read_to_string(checkout.root.join(CTEST_FAILURES));
            for (_, program) in list
                .unwrap_or_default()
                .lines()
                .filter_map(|l| l.split_once(':'))
            {
                add_crash(
                    summary,
                    program,
                    "it failed without a report of why; see the step's log",
                );
            }
        }
    }
}

/// Records that a backend test program failed, unless one of its cases says so already.
pub fn add_crash(summary: &mut Summary, program: &str, message: &str) {
    let of_program = |selector: &str| backend::split(selector).0 == program;
    if !summary
        .failures()
        .any(|case| case.selector.as_deref().is_some_and(of_program))
    {
        summary.cases.push(Case {
            suite: Suite::Be,
            class: String::new(),
            name: program.to_owned(),
            outcome: Outcome::Failed,
            seconds: 0.0,
            message: message.to_owned(),
            selector: Some(program.to_owned()),
        });
    }
}

fn read(path: &Path, suite: Suite, cases: &mut Vec<Case>) -> Result<()> {
    junit::read(BufReader::new(std::fs::File::open(path)?), suite, cases)
}

/// Works out how a case can be run by itself.
fn locate(mut case: Case, report: &Path, root: &Path) -> Case {
    if case.suite == Suite::Fe && case.class.rsplit('.').next() == Some(frontend::JDBC_CLASS) {
        case.suite = Suite::Jdbc;
    }
    case.selector = match case.suite {
        Suite::Be => Some(backend::selector(report, &case)),
        Suite::Fe | Suite::Jdbc => Some(frontend::selector(&case)),
        Suite::Ee | Suite::Custom => pytest::selector(root, &case),
        Suite::Other => None,
    };
    case
}
