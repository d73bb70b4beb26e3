//! Whether the test tables' schemas have moved since the commit that a snapshot was made at.

use serde::Serialize;

use crate::base::error::{Context, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::names::{AVRO_SCHEMAS, DATASETS};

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
        if commit.is_empty() || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self::UnknownCommit);
        }
        let diff =
            Command::new("git").args(["diff", "--name-only", &format!("{commit}..HEAD"), "--"]);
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

/// The full hash of a revision.
pub fn commit(task: &Task, revision: &str) -> Result<String> {
    let resolve =
        Command::new("git").args(["rev-parse", "--verify", &format!("{revision}^{{commit}}")]);
    task.read(&resolve)
        .context(format!("cannot find the commit {revision}"))
        .hint("a snapshot records the commit that its data was loaded at; name it with --commit")
}
