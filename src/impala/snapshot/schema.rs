//! Whether the test tables' schemas have moved since the commit that a snapshot was made at.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::engine::task::Task;
use crate::impala::names::{AVRO_SCHEMAS, DATASETS};
use crate::tools::git::Git;

/// What testdata/bin/check-schema-diff.sh compares.
const SCHEMA_DIRS: [&str; 2] = [DATASETS, AVRO_SCHEMAS];

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "state", content = "files", rename_all = "snake_case")]
pub enum Schema {
    Same,
    Moved(Vec<String>),
    UnknownCommit,
}

impl Schema {
    /// Asks the git repository in the task's directory, and fetches nothing.
    pub fn since(task: &Task, commit: &str) -> Result<Self> {
        let git = Git::open(&task.dir, &task.env);
        let Some(git) = git.ok().filter(|_| is_hash(commit)) else {
            return Ok(Self::UnknownCommit);
        };
        let diff = git.command(["diff", "--name-only", &format!("{commit}..HEAD"), "--"]);
        let changed = match task.capture(&diff.args(SCHEMA_DIRS)) {
            Ok(output) if output.status.success() => output.text(),
            _ => return task.cancel.check().map(|()| Self::UnknownCommit),
        };
        Ok(match changed.as_str() {
            "" => Self::Same,
            files => Self::Moved(files.lines().map(str::to_owned).collect()),
        })
    }

    /// What loading the snapshot here would mean.
    pub fn consequence(&self) -> String {
        match self {
            Self::Same => "the schemas are the same as this checkout's".into(),
            Self::Moved(_) => {
                "the schemas have moved since then, so a load makes the metadata anew".into()
            }
            Self::UnknownCommit => "this checkout lacks that commit; a load fetches from git's \
                remotes, and makes the metadata anew unless the schemas prove the same"
                .into(),
        }
    }
}

/// The full hash of a revision. A source release has no history, so there it must be one already.
pub fn commit(task: &Task, revision: &str) -> Result<String> {
    let found = match Git::open(&task.dir, &task.env) {
        Err(_) if is_hash(revision) && revision.len() >= 40 => Ok(revision.to_owned()),
        git => git.and_then(|git| git.resolve(revision)),
    };
    found.map_err(|error| {
        Error::failed(format!("cannot find the commit {revision}: {error}")).hint(
            "a snapshot records the commit that its data was loaded at; give its full hash with --commit",
        )
    })
}

fn is_hash(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
