//! The checkout's test files, and the workload files that each runs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::words::{file_name, folder, stem};
use crate::base::error::Result;
use crate::base::files::read_lossy;
use crate::impala::git::Git;
use crate::impala::suite::Suite;

const WORKLOADS: &str = "testdata/workloads/";
/// The folder of the workload files that Java tests run. They leave it out of the names.
const PLANNER_TEST: &str = "PlannerTest";
const JDBC_TEST: &str = "JdbcTest.java";
/// Backend code of other projects, and trials. Few of their test files are ever built.
const SELDOM_BUILT: [&str; 3] = ["be/src/kudu/", "be/src/gutil/", "be/src/experiments/"];
/// The folders in tests/ whose tests start their own cluster.
const CUSTOM_FOLDERS: [&str; 2] = ["custom_cluster", "authorization"];
/// The folders in tests/ that no suite runs, though they have files named like tests.
const HELPER_FOLDERS: [&str; 7] = [
    "benchmark",
    "common",
    "comparison",
    "experiments",
    "performance",
    "util",
    "verifiers",
];

pub struct TestFile {
    pub path: String,
    pub suite: Suite,
    pub text: String,
}

/// Tests are known by their place in `tests`.
pub struct Catalog {
    /// Sorted by path.
    pub tests: Vec<TestFile>,
    pub workload_files: Vec<String>,
    /// The tests that have each name in quotes.
    quoted: HashMap<String, Vec<usize>>,
}

impl Catalog {
    pub fn read(git: &Git) -> Result<Catalog> {
        let listing = git.read(["ls-files", "-z", "-c", "-o", "--exclude-standard"])?;
        let paths: BTreeSet<&str> = listing.split_terminator('\0').collect();
        let read = |path: &&str| TestFile::read(&git.root, path);
        let tests: Vec<TestFile> = paths.iter().filter_map(read).collect();
        let mut quoted: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, test) in tests.iter().enumerate() {
            for name in test.quoted_names() {
                quoted.entry(name).or_default().push(index);
            }
        }
        let workload_files = paths.into_iter().filter(|path| is_workload(path));
        Ok(Catalog {
            workload_files: workload_files.map(Into::into).collect(),
            tests,
            quoted,
        })
    }

    pub fn find(&self, path: &str) -> Option<usize> {
        let by_path = |test: &TestFile| test.path.as_str().cmp(path);
        self.tests.binary_search_by(by_path).ok()
    }

    /// The tests that name this workload file. Any other file has none.
    pub fn runners(&self, path: &str) -> &[usize] {
        split_workload(path).map_or(&[], |(_, name)| self.quoting(name))
    }

    /// For a workload file whose name is put together in code: the tests that quote the longest
    /// start of the name, as in `'tpch-q{0}'`, or else its end, as in `get_workload() + '-q9'`.
    pub fn likely_runners(&self, path: &str) -> Vec<usize> {
        let Some((workload, name)) = split_workload(path) else {
            return Vec::new();
        };
        let starts = (1..name.len()).rev().filter_map(|end| name.get(..end));
        // A bare word or folder is quoted for many other reasons.
        let mut starts = starts.filter(|start| file_name(start).contains(['-', '_']));
        if let Some(start) = starts.find(|start| self.quoted.contains_key(*start)) {
            return self.quoting(start).to_vec();
        }
        let end = name.strip_prefix(workload);
        let mut tests = end.map_or(Vec::new(), |end| self.quoting(end).to_vec());
        tests.retain(|test| self.quoting(workload).contains(test));
        tests
    }

    fn quoting(&self, name: &str) -> &[usize] {
        self.quoted.get(name).map_or(&[], Vec::as_slice)
    }
}

impl TestFile {
    /// `None` if `path` is no test, or has been deleted.
    fn read(root: &Path, path: &str) -> Option<TestFile> {
        let suite = suite_by_name(path).filter(|_| root.join(path).is_file())?;
        let text = read_lossy(&root.join(path));
        let runs = match suite {
            Suite::Be if SELDOM_BUILT.iter().any(|it| path.starts_with(it)) => {
                let cmake = read_lossy(&root.join(folder(path)).join("CMakeLists.txt"));
                let call = format!("TEST({}", stem(path));
                (cmake.lines()).any(|line| line.contains("_BE_") && line.contains(&call))
            }
            // Helpers and base classes are named like tests too.
            Suite::Fe => {
                (path.ends_with("Test.java") || text.contains("@Test"))
                    && !text.contains(&format!("abstract class {} ", stem(path)))
            }
            _ => true,
        };
        runs.then(|| TestFile {
            path: path.into(),
            suite,
            text,
        })
    }

    /// Its strings that could name a workload file, each up to its first placeholder.
    fn quoted_names(&self) -> BTreeSet<String> {
        let prefix = match self.suite {
            Suite::Ee | Suite::Custom => String::new(),
            Suite::Fe if self.text.contains(PLANNER_TEST) => format!("{PLANNER_TEST}/"),
            _ => return BTreeSet::new(),
        };
        let is_name = |text: &&str| {
            let is_plain = |c: char| c.is_alphanumeric() || "/_-.".contains(c);
            text.len() > 2 && text.chars().all(is_plain)
        };
        (self.text.split(['"', '\'']))
            .filter_map(|text| text.split(['{', '%']).next().filter(is_name))
            .map(|name| format!("{prefix}{name}"))
            .collect()
    }
}

fn suite_by_name(path: &str) -> Option<Suite> {
    let name = file_name(path);
    if let Some(within) = path.strip_prefix("tests/") {
        let top = within.split('/').next()?;
        let is_test = name.starts_with("test_") && name.ends_with(".py");
        let suite = match CUSTOM_FOLDERS.contains(&top) {
            true => Suite::Custom,
            false => Suite::Ee,
        };
        (is_test && !HELPER_FOLDERS.contains(&top)).then_some(suite)
    } else if path.contains("/src/test/java/") && name.ends_with(".java") {
        let suite = match name {
            JDBC_TEST => Suite::Jdbc,
            _ => Suite::Fe,
        };
        (name.starts_with("Test") || name.ends_with("Test.java")).then_some(suite)
    } else {
        (path.starts_with("be/src/") && name.ends_with("-test.cc")).then_some(Suite::Be)
    }
}

pub fn is_workload(path: &str) -> bool {
    split_workload(path).is_some()
}

/// A `.test` file's workload, and its name within that.
fn split_workload(path: &str) -> Option<(&str, &str)> {
    let within = path.strip_prefix(WORKLOADS)?.strip_suffix(".test")?;
    within.split_once("/queries/")
}
