//! The signals that come from earlier commits: which tests their authors touched.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::catalog::{Catalog, is_workload};
use super::diff::Diff;
use super::signal::{Signal, rarity};
use super::words::{folder, words};
use crate::base::error::Result;
use crate::base::paths::file_name;
use crate::tools::git::Git;

/// How many commits are read. Older ones add time and hardly change the ranking.
pub const DEPTH: usize = 4000;
/// The ages, in commits, at which a commit counts half.
const FILE_HALF_LIFE: f64 = 2000.0;
const SUBJECT_HALF_LIFE: f64 = 1000.0;
/// Keeps a file that changed only once from vouching fully for that commit's tests.
const DOUBT: f64 = 0.3;

/// Newest first.
pub struct History<'a>(Vec<Commit<'a>>);

struct Commit<'a> {
    id: &'a str,
    subject: &'a str,
    /// Its files that are neither tests nor workload files.
    sources: Vec<&'a str>,
    /// The tests that it touched, or whose workload files it touched.
    tests: BTreeSet<usize>,
}

/// The text that [`History::parse`] reads. Merges are left out, and so is the first commit of a
/// shallow clone, which seems to add every file.
pub fn log(git: &Git, newest: &str) -> Result<String> {
    let options = "log -z --name-only --no-renames --no-show-signature --encoding=UTF-8 \
                   --min-parents=1 --max-parents=1";
    let depth = format!("--max-count={DEPTH}");
    let rest = ["--format=%x00%H %s", &depth, newest, "--"];
    git.read(options.split(' ').chain(rest))
}

impl<'a> History<'a> {
    pub fn parse(log: &'a str, catalog: &Catalog) -> Self {
        let commit = |text: &'a str| {
            let text = text.trim_start_matches('\0');
            let (title, paths) = text.split_once("\0\n").unwrap_or((text, ""));
            let (id, subject) = title.split_once(' ')?;
            let (mut sources, mut tests) = (Vec::new(), BTreeSet::new());
            for path in paths.split_terminator('\0') {
                match catalog.find(path) {
                    Some(test) => _ = tests.insert(test),
                    None if is_workload(path) => tests.extend(catalog.runners(path)),
                    None => sources.push(path),
                }
            }
            Some(Commit {
                id,
                subject,
                sources,
                tests,
            })
        };
        History(log.split("\0\0").filter_map(commit).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Tests that were touched when a changed file was.
    pub fn changed_with_files(&self, diff: &Diff) -> Signal {
        self.changed_with(diff, |path| path, |path| file_name(path).into())
    }

    /// The same for their folders, which also speaks for a new file.
    pub fn changed_with_folders(&self, diff: &Diff) -> Signal {
        self.changed_with(diff, folder, |folder| match folder {
            "" => "files at the top".into(),
            _ => format!("files in {folder}/"),
        })
    }

    /// For each changed `place`, the chance that a commit to it touched the test. Recent commits and
    /// small ones count most.
    fn changed_with(
        &self,
        diff: &Diff,
        place: fn(&str) -> &str,
        describe: fn(&str) -> String,
    ) -> Signal {
        #[derive(Default)]
        struct Place {
            change: f64,
            commits: f64,
            /// The weight and the number of the commits that each test shares with it.
            tests: BTreeMap<usize, (f64, usize)>,
        }
        let mut changed: BTreeMap<&str, Place> = BTreeMap::new();
        for (path, weight) in &diff.files {
            changed.entry(place(path)).or_default().change += weight;
        }
        for (age, commit) in self.with_tests() {
            let places: BTreeSet<&str> = commit.sources.iter().map(|it| place(it)).collect();
            let weight = 0.5f64.powf(age / FILE_HALF_LIFE) / (places.len() as f64).sqrt();
            for name in places {
                let Some(place) = changed.get_mut(name) else {
                    continue;
                };
                place.commits += weight;
                for &test in &commit.tests {
                    let shared = place.tests.entry(test).or_default();
                    *shared = (shared.0 + weight * commit.focus(), shared.1 + 1);
                }
            }
        }
        let mut signal = Signal::default();
        for (name, place) in changed {
            for (test, (weight, count)) in place.tests {
                let amount = place.change * weight / (place.commits + DOUBT);
                let commits = if count == 1 { "commit" } else { "commits" };
                signal.add(test, amount, || {
                    format!("it changed with {} in {count} {commits}", describe(name))
                });
            }
        }
        signal
    }

    /// Tests that were touched by commits whose subjects have the words of the change.
    pub fn similar_commits(&self, diff: &Diff) -> Signal {
        let subjects: Vec<BTreeSet<String>> = (self.0.iter())
            .map(|commit| words(commit.subject).into_iter().collect())
            .collect();
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for word in subjects.iter().flatten() {
            *counts.entry(word).or_default() += 1;
        }
        let mut signal = Signal::with_noise(100.0);
        for (age, commit) in self.with_tests() {
            let (mut shared, mut all) = (0.0, f64::EPSILON);
            for word in &subjects[age as usize] {
                let weight = rarity(counts[word.as_str()], subjects.len()).powi(2);
                shared += weight * diff.words.get(word).unwrap_or(&0.0);
                all += weight;
            }
            let likeness = shared * shared / all;
            let amount = likeness * 0.5f64.powf(age / SUBJECT_HALF_LIFE) * commit.focus();
            for &test in &commit.tests {
                signal.add(test, amount, || {
                    let Commit { id, subject, .. } = commit;
                    format!("it changed in a similar commit, {id:.9} \"{subject}\"")
                });
            }
        }
        signal
    }

    /// The commits that touched a test, with their ages.
    fn with_tests(&self) -> impl Iterator<Item = (f64, &Commit<'a>)> {
        let commits = self.0.iter().enumerate();
        commits.filter_map(|(age, it)| (!it.tests.is_empty()).then_some((age as f64, it)))
    }
}

impl Commit<'_> {
    /// A commit that touched many tests says little about each.
    fn focus(&self) -> f64 {
        1.0 / (self.tests.len() as f64).sqrt()
    }
}
