//! The JUnit files of one attempt. It starts with their directories empty of reports, because a
//! file's time proves nothing: a unified test's script rewrites the last report even after a crash.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::case::{Case, Outcome, Suite};
use super::table::Tool;
use super::{frontend, googletest, pytest};
use crate::base::error::Result;
use crate::base::files::{self, FileState};
use crate::impala::checkout::Checkout;
use crate::tools::junit::{self, Status};

/// Added to the name of an earlier report while an attempt runs.
const SET_ASIDE: &str = "earlier";

pub struct Reports {
    root: PathBuf,
    places: Vec<(PathBuf, Suite)>,
    /// The backend test that writes them, if there is only one. Its file may have another name.
    program: Option<String>,
    /// Where each report is copied to.
    copies: PathBuf,
    /// Each report as it was when it was last read to its end.
    read: BTreeMap<PathBuf, Option<FileState>>,
    /// Why each of the others could not be, which is normal while it is being written.
    flawed: BTreeMap<PathBuf, String>,
}

impl Reports {
    /// For a backend test that is told to write into `dir`, which is new. Its report is copied to
    /// the usual place.
    pub fn of_program(checkout: &Checkout, program: &str, dir: &Path) -> Result<Reports> {
        let copies = checkout.require(Suite::Be.row().logs)?.into();
        let mut reports = Reports::new(&checkout.root, vec![(dir.to_owned(), Suite::Be)], copies);
        reports.program = Some(program.to_owned());
        Ok(reports)
    }

    /// For a runner that writes where the checkout says. Earlier reports there are set aside until
    /// this is dropped.
    pub fn in_usual_places(checkout: &Checkout, copies: PathBuf) -> Result<Reports> {
        let mut places: Vec<(PathBuf, Suite)> = Vec::new();
        for suite in Suite::all().chain([Suite::Other]) {
            let below = if suite.tool() == Tool::Pytest {
                pytest::REPORTS_DIR
            } else {
                ""
            };
            let dir = checkout
                .env
                .path(suite.row().logs)
                .map(|dir| dir.join(below));
            // Suites may share one.
            let dir = dir.filter(|dir| places.iter().all(|(known, _)| known != dir));
            places.extend(dir.map(|dir| (dir, suite)));
        }
        // Surefire's own place, for a module that names none.
        let modules = frontend::modules(&checkout.root).into_iter();
        places.extend(modules.map(|it| (it.join("target/surefire-reports"), Suite::Fe)));
        places.push((checkout.logs_dir().join("verifiers"), Suite::Other));
        let reports = Reports::new(&checkout.root, places, copies);
        for (report, _) in reports.files("xml") {
            fs_err::rename(&report, report.with_added_extension(SET_ASIDE))?;
        }
        Ok(reports)
    }

    fn new(root: &Path, places: Vec<(PathBuf, Suite)>, copies: PathBuf) -> Reports {
        Reports {
            root: root.to_owned(),
            places,
            program: None,
            copies,
            read: BTreeMap::new(),
            flawed: BTreeMap::new(),
        }
    }

    /// The name and the cases of each report that is new or has changed. Those of a flawed report count only
    /// `at_the_end`.
    pub fn take_new(&mut self, at_the_end: bool) -> Vec<(PathBuf, Vec<Case>)> {
        let mut found = Vec::new();
        for (path, suite) in self.files("xml") {
            let state = FileState::of(&path);
            if self.read.get(&path) == Some(&state) {
                continue;
            }
            let mut cases = Vec::new();
            if let Err(error) = read(&path, suite, &mut cases) {
                self.flawed.insert(path.clone(), error.message);
                if !at_the_end {
                    continue;
                }
            } else {
                self.flawed.remove(&path);
                self.read.insert(path.clone(), state);
            }
            let name = match &self.program {
                Some(program) => PathBuf::from(format!("{program}.xml")),
                None => path.file_name().unwrap_or_default().into(),
            };
            // The copy is for people; the results do not depend on it.
            let _ = std::fs::copy(&path, self.copies.join(&name));
            let located = cases.into_iter().map(|it| locate(it, &name, &self.root));
            let cases = located.collect();
            found.push((name, cases));
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.read.is_empty()
    }

    /// The suite of each report that cannot be read to its end, and its path with the reason.
    pub fn flaws(&self) -> impl Iterator<Item = (Suite, String)> {
        self.files("xml").into_iter().filter_map(|(path, suite)| {
            Some((
                suite,
                format!("{}: {}", path.display(), self.flawed.get(&path)?),
            ))
        })
    }

    fn files(&self, extension: &str) -> Vec<(PathBuf, Suite)> {
        let mut found = Vec::new();
        for (dir, suite) in &self.places {
            let paths = files::entries(dir);
            let chosen = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
            found.extend(chosen.map(|path| (path, *suite)));
        }
        found
    }
}

/// Brings back the earlier reports that have no successor, also those that a killed run set aside.
impl Drop for Reports {
    fn drop(&mut self) {
        for (aside, _) in self.files(SET_ASIDE) {
            let report = aside.with_extension("");
            let _ = if report.exists() {
                std::fs::remove_file(aside)
            } else {
                std::fs::rename(aside, report)
            };
        }
    }
}

fn read(path: &Path, suite: Suite, cases: &mut Vec<Case>) -> Result<()> {
    junit::read(BufReader::new(std::fs::File::open(path)?), |test| {
        let outcome = match test.status {
            Status::Passed if test.is_uncounted && suite.tool() == Tool::Pytest => return,
            Status::Passed => Outcome::Passed,
            Status::Skipped => Outcome::Skipped,
            Status::Failed => Outcome::Failed,
        };
        let case = Case {
            seconds: test.seconds,
            ..Case::new(suite, &test.class, &test.name, outcome)
        };
        cases.push(case.with_message(&test.message));
    })
}

/// Works out how a case can be run by itself.
fn locate(mut case: Case, report: &Path, root: &Path) -> Case {
    match case.suite.tool() {
        Tool::GoogleTest => return googletest::located(googletest::program_of(report), case),
        Tool::Maven => return frontend::located(case),
        Tool::Pytest => {
            case.selector = pytest::selector(root, &case);
            case.suite =
                pytest::suite_within(case.suite, case.selector.as_deref().unwrap_or_default());
        }
        Tool::Script => {}
    }
    case
}
