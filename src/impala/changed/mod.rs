//! Ranks the checkout's test files by how likely each is to catch a change. It reads git and the
//! sources, and writes nothing.

mod catalog;
mod diff;
mod history;
mod signal;
mod text;
mod words;

use std::collections::BTreeMap;
use std::path::Path;

use catalog::Catalog;
use diff::Diff;
use history::History;
use signal::Signal;

use crate::base::error::Result;
use crate::base::host::Env;
use crate::base::parallel;
use crate::tools::git::Git;

#[derive(Debug, Default)]
pub struct Ranking {
    /// Every test file, best first; none if nothing differs.
    pub tests: Vec<RankedTest>,
    /// What the user should know about this answer.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct RankedTest {
    /// From the top of the checkout.
    pub file: String,
    pub reason: String,
    /// Whether it, or a workload file that it runs, was edited. These come first.
    pub is_changed: bool,
}

/// Ranks the tests for what differs between `revision`, or HEAD, and the files on disk.
pub fn rank(root: &Path, env: &Env, revision: Option<&str>) -> Result<Ranking> {
    let git = Git::open(root, env)?;
    let revision = revision.unwrap_or("HEAD");
    let base = git.resolve(revision)?;
    let (history, sources) = std::thread::scope(|scope| {
        let history = scope.spawn(|| history::log(&git, &base));
        let sources = read_sources(&git, &base);
        (parallel::join(history), sources)
    });
    let (log, (diff, catalog, text_signals)) = (history?, sources?);
    if diff.files.is_empty() {
        return Ok(Ranking::default());
    }
    let history = History::parse(&log, &catalog);

    // In the order in which they make a good reason.
    let [same_name, imports, mentions, topic] = text_signals;
    let signals = [
        (3.0, same_name),
        (0.3, imports),
        (0.6, history.changed_with_files(&diff)),
        (0.77, mentions),
        (0.42, topic),
        (0.67, history.similar_commits(&diff)),
        (0.1, history.changed_with_folders(&diff)),
    ];
    Ok(Ranking {
        tests: order(&catalog, &edited(&catalog, &diff), &signals),
        notes: notes(&git, revision, &base, history.len())?,
    })
}

/// All that needs no history, and so can be done while git reads that.
fn read_sources(git: &Git, base: &str) -> Result<(Diff, Catalog, [Signal; 4])> {
    let (diff, catalog) = (Diff::read(git, base)?, Catalog::read(git)?);
    let signals = [text::same_name, text::imports, text::mentions, text::topic];
    let signals = signals.map(|signal| signal(&catalog, &diff));
    Ok((diff, catalog, signals))
}

/// The tests that were edited, or whose workload files were, each with its reason.
fn edited(catalog: &Catalog, diff: &Diff) -> BTreeMap<usize, String> {
    let mut reasons = BTreeMap::new();
    for path in diff.files.keys() {
        let (verb, runners) = match catalog.runners(path) {
            [] => ("may run", catalog.likely_runners(path)),
            runners => ("runs", runners.to_vec()),
        };
        for test in runners {
            let reason = || format!("it {verb} {path}, which changed");
            reasons.entry(test).or_insert_with(reason);
        }
        reasons.extend(catalog.find(path).map(|test| (test, "it changed".into())));
    }
    reasons
}

/// Adds up the weighted signals. The weights were fitted to Impala's commits of 2019 to 2022, except
/// those of names and imports: authors seldom edit such a test, but it does run the changed code.
fn order(
    catalog: &Catalog,
    edited: &BTreeMap<usize, String>,
    signals: &[(f64, Signal)],
) -> Vec<RankedTest> {
    let mut ranked = Vec::new();
    for (index, test) in catalog.tests.iter().enumerate() {
        let points: Vec<(f64, &str)> = (signals.iter())
            .filter_map(|(weight, signal)| signal.of(index).map(|(it, why)| (weight * it, why)))
            .collect();
        let reason = edited.get(&index).cloned();
        let test = RankedTest {
            file: test.path.clone(),
            reason: reason.unwrap_or_else(|| explain(&points)),
            is_changed: edited.contains_key(&index),
        };
        ranked.push((points.iter().fold(0.0, |sum, it| sum + it.0), test));
    }
    ranked.sort_by(|(a_score, a), (b_score, b)| {
        (b.is_changed.cmp(&a.is_changed)).then(f64::total_cmp(b_score, a_score))
    });
    ranked.into_iter().map(|(_, test)| test).collect()
}

/// The first two reasons that weigh much, from each signal's points and reason.
fn explain(points: &[(f64, &str)]) -> String {
    let explained = || points.iter().filter(|(_, reason)| !reason.is_empty());
    let most = explained().map(|it| it.0).fold(0.0, f64::max);
    let weighty = explained().filter(|it| it.0 >= most / 4.0);
    let reasons: Vec<&str> = weighty.map(|it| it.1).take(2).collect();
    match (points, &reasons[..]) {
        ([], _) => "nothing links it to the change".into(),
        (_, []) => "it only shares some words with the change".into(),
        _ => reasons.join("; "),
    }
}

fn notes(git: &Git, revision: &str, base: &str, commits: usize) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if commits < history::DEPTH && git.is_shallow()? {
        notes.push(
            "this clone is shallow, so its history says less about which tests matter; \
             `git fetch --unshallow` brings the rest"
                .into(),
        );
    }
    if let Some(fork) = git.merge_base(base, "HEAD").filter(|fork| fork != base) {
        notes.push(format!(
            "{revision} has commits that HEAD lacks, and their changes count too; \
             for your own alone, give `--changed {fork:.10}`"
        ));
    }
    Ok(notes)
}
