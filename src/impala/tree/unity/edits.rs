//! The C++ that Impala's CI has not compiled: all that differs from the last pushed commit.

use sha2::{Digest, Sha256};

use crate::base::error::{Context, Result};
use crate::impala::checkout::Checkout;
use crate::tools::cmake::unity::Edits;
use crate::tools::cpp::Include;
use crate::tools::git::Git;

const CPP_FILES: [&str; 8] = [
    "--", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hpp", "*.hh", "*.inc",
];

pub struct Changes {
    /// The newest commit of `HEAD` that a remote has. With no such commit, it is `HEAD`.
    pub base: String,
    patch: String,
}

impl Changes {
    pub fn read(checkout: &Checkout) -> Result<Changes> {
        let git = git(checkout)?;
        // A commit that is not pushed is still the user's own work, and committing it recompiles nothing.
        let has_remote = !git
            .read(["for-each-ref", "--count=1", "refs/remotes"])?
            .is_empty();
        let own = match has_remote {
            true => git.read(["rev-list", "--boundary", "HEAD", "--not", "--remotes", "--"])?,
            false => String::new(),
        };
        let base = match own.lines().find_map(|line| line.strip_prefix('-')) {
            Some(pushed) => pushed.to_owned(),
            None => git.read(["rev-parse", "HEAD"])?,
        };
        let diff = [
            "-c",
            "core.quotePath=false",
            "diff-index",
            "-U0",
            "--text",
            &base,
        ];
        let patch = git.read(diff.into_iter().chain(CPP_FILES))?;
        Ok(Changes { base, patch })
    }

    pub fn fingerprint(&self) -> String {
        hex::encode(Sha256::digest(&self.patch))
    }

    pub fn edits(&self, checkout: &Checkout) -> Result<Edits> {
        let mut edits = Edits::default();
        let mut lost = None;
        for line in self.patch.lines() {
            if let Some((_, path)) =
                (line.strip_prefix("diff --git ")).and_then(|it| it.split_once(" b/"))
            {
                lost = Some(edits.changed.entry(path.to_owned()).or_default());
            } else if let Some((removed, lost)) = line.strip_prefix('-').zip(lost.as_mut())
                && removed
                    .trim_start_matches([' ', '\t', '#'])
                    .starts_with("include")
            {
                lost.extend(Include::of(removed).map(|it| it.name));
            }
        }
        let files = git(checkout)?.read(["ls-tree", "-r", "-z", "--name-only", &self.base])?;
        edits.pushed = files.split('\0').map(String::from).collect();
        Ok(edits)
    }

    /// Whether a line that the user has added or removed has this name in it.
    pub fn mentions(&self, name: &str) -> bool {
        let mut lines = self.patch.lines().filter(|it| it.starts_with(['+', '-']));
        let is_apart = |letter: char| !letter.is_alphanumeric() && letter != '_';
        lines.any(|line| line.split(is_apart).any(|word| word == name))
    }
}

fn git(checkout: &Checkout) -> Result<Git> {
    Git::open(&checkout.root, &checkout.env)
        .context("-unity cannot tell which sources are edited")
        .hint("build with -no_unity, or put the sources under git")
}
