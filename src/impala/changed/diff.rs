//! What differs between a commit and the files on disk.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use super::catalog::is_workload;
use super::words::{identifiers, stem, words};
use crate::base::error::Result;
use crate::tools::git::Git;

/// The text of this many files is read, and this much of each: more adds time and no knowledge.
const FILES_READ: usize = 400;
const LINES_READ: usize = 2000;
const BYTES_READ: u64 = 100_000;

#[derive(Default)]
pub struct Diff {
    /// Each file, with a weight that grows slowly with its changed lines. A renamed file is here
    /// under both names.
    pub files: BTreeMap<String, f64>,
    /// How often each is in the changed lines, or in the names of their functions and files.
    pub identifiers: BTreeMap<String, usize>,
    /// The words of those identifiers, with a weight that grows slowly with their count.
    pub words: BTreeMap<String, f64>,
}

impl Diff {
    pub fn read(git: &Git, base: &str) -> Result<Diff> {
        let mut diff = Diff::default();
        diff.add_tracked(git, base)?;
        diff.add_untracked(git)?;
        for (identifier, &count) in &diff.identifiers {
            for word in words(identifier) {
                *diff.words.entry(word).or_default() += count as f64;
            }
        }
        diff.words.values_mut().for_each(|it| *it = it.ln_1p());
        Ok(diff)
    }

    /// Through `diff-index`, which ignores the user's diff settings and never writes the index.
    fn add_tracked(&mut self, git: &Git, base: &str) -> Result<()> {
        let counts = git.read(["diff-index", "--numstat", "-z", base, "--"])?;
        let mut readable = Vec::new();
        for row in counts.split_terminator('\0') {
            let [added, removed, path] = row.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                continue;
            };
            // A binary file has dashes for counts.
            let lines = [added, removed].map(|count| count.parse().unwrap_or(0));
            self.add_file(path, lines.iter().sum());
            // Expected results are long, and the tests that run them come first anyway.
            if readable.len() < FILES_READ && !is_workload(path) {
                readable.push(path);
            }
        }
        if readable.is_empty() {
            return Ok(());
        }
        let command = ["--literal-pathspecs", "diff-index", "-U0", base, "--"];
        let patch = git.read(command.into_iter().chain(readable))?;
        for file in patch.split("\ndiff --git ") {
            let hunks = file.lines().skip_while(|line| !line.starts_with("@@"));
            let lines = hunks.filter(|line| !line.starts_with('\\'));
            lines.take(LINES_READ).for_each(|line| self.add_text(line));
        }
        Ok(())
    }

    fn add_untracked(&mut self, git: &Git) -> Result<()> {
        let paths = git.read(["ls-files", "-z", "--others", "--exclude-standard"])?;
        for (index, path) in paths.split_terminator('\0').enumerate() {
            let text = (index < FILES_READ).then(|| start_of(&git.root.join(path)));
            let text = text.flatten().unwrap_or_default();
            self.add_file(path, text.lines().count());
            self.add_text(&text);
        }
        Ok(())
    }

    fn add_file(&mut self, path: &str, lines: usize) {
        self.files.insert(path.into(), (lines as f64 + 3.0).ln());
        self.add_text(&stem(path).replace('-', "_"));
    }

    fn add_text(&mut self, text: &str) {
        for identifier in identifiers(text) {
            *self.identifiers.entry(identifier.into()).or_default() += 1;
        }
    }
}

/// `None` for anything but a plain text file: a link may lead to a pipe, which would never end.
fn start_of(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.take(BYTES_READ).read_to_end(&mut bytes).ok()?;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
