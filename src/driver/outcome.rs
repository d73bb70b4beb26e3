//! What comes of a plan.

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::engine::{Graph, Project};
use crate::impala::suite::Summary;

pub enum Outcome<T> {
    Done(T),
    /// None of the plan's steps started, and the run before it can still be resumed.
    Refused(Error),
    Failed {
        error: Error,
        /// The results of the tests that this run ran.
        tests: Option<Box<Summary>>,
    },
}

impl<T> Outcome<T> {
    pub fn into_result(self) -> Result<T> {
        match self {
            Outcome::Done(value) => Ok(value),
            Outcome::Refused(error) | Outcome::Failed { error, .. } => Err(error),
        }
    }
}

/// A plan as `buildall plan` shows it.
pub struct Preview {
    pub text: String,
    pub json: Value,
    pub warnings: Vec<String>,
}

impl Preview {
    pub(super) fn of<P: Project>(graph: Graph<P>) -> Preview {
        Preview {
            text: graph.to_text(),
            json: graph.to_json(),
            warnings: graph.warnings,
        }
    }
}
