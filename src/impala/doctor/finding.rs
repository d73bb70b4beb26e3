//! What one check found, and what would mend it.

use serde::Serialize;

use super::change::Change;
use crate::base::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The checkout has no such need.
    Skipped,
    Ok,
    /// Likely to work, but slowly or not for everything.
    Warning,
    /// Some stage will fail.
    Problem,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    pub evidence: Vec<String>,
    /// What the user can do.
    pub advice: Option<String>,
    /// What `--fix` would do, in order.
    pub changes: Vec<Change>,
}

impl Finding {
    fn new(status: Status, message: String) -> Self {
        Self {
            check: "",
            status,
            message,
            evidence: Vec::new(),
            advice: None,
            changes: Vec::new(),
        }
    }

    pub fn skipped(message: impl Into<String>) -> Self {
        Self::new(Status::Skipped, message.into())
    }

    pub fn ok(message: impl Into<String>) -> Self {
        Self::new(Status::Ok, message.into())
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Status::Warning, message.into())
    }

    pub fn problem(message: impl Into<String>) -> Self {
        Self::new(Status::Problem, message.into())
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl ToString>) -> Self {
        self.evidence
            .extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn advice(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    pub fn changes(mut self, changes: impl IntoIterator<Item = Change>) -> Self {
        self.changes.extend(changes);
        self
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self {
            evidence: error.evidence,
            advice: error.hint,
            ..Self::problem(error.message)
        }
    }
}
