//! The checkout's test files, and the workload files that each runs.

use std::collections::{BTreeSet, HashMap};

use crate::base::error::Result;
use crate::base::files::read_lossy;
use crate::base::paths::file_name;
use crate::impala::names::WORKLOADS;
use crate::impala::suite::{Suite, sources};
use crate::tools::git::Git;

/// The folder of the workload files that Java tests run. They leave it out of the names.
const PLANNER_TEST: &str = "PlannerTest";

pub struct TestFile {
    pub path: String,
    suite: Suite,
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
        let mut entries = sources::all(&git.root);
        // A backend test with no source of its own has no text to compare with a change.
        entries.retain(|entry| file_name(&entry.file) != "CMakeLists.txt");
        entries.sort_by(|a, b| a.file.cmp(&b.file));
        entries.dedup_by(|a, b| a.file == b.file);
        let read = |entry: sources::Entry| TestFile {
            text: read_lossy(&git.root.join(&entry.file)),
            path: entry.file,
            suite: entry.suite,
        };
        let tests: Vec<TestFile> = entries.into_iter().map(read).collect();
        let mut quoted: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, test) in tests.iter().enumerate() {
            for name in test.quoted_names() {
                quoted.entry(name).or_default().push(index);
            }
        }
        let listing = git.read(["ls-files", "-zco", "--exclude-standard", WORKLOADS])?;
        let workload_files = listing.split('\0').filter(|path| is_workload(path));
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

pub fn is_workload(path: &str) -> bool {
    split_workload(path).is_some()
}

/// A `.test` file's workload, and its name within that.
fn split_workload(path: &str) -> Option<(&str, &str)> {
    let within = path
        .strip_prefix(WORKLOADS)?
        .strip_prefix('/')?
        .strip_suffix(".test")?;
    within.split_once("/queries/")
}
