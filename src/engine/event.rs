//! Everything that a run has to say. The display, the JSON stream and the journal all fold these.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Not started: still to come, or cut off by a failure.
    Pending,
    Running,
    Done,
    Skipped,
    Failed,
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Bytes,
    Items,
    Percent,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedStep {
    pub id: String,
    pub stage: String,
    pub needs: Vec<String>,
    /// For the journal alone.
    #[serde(skip)]
    pub achieves: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        steps: Vec<PlannedStep>,
    },
    StepStarted {
        step: String,
        log: Option<PathBuf>,
    },
    StepSkipped {
        step: String,
        why: String,
    },
    Command {
        step: String,
        command: String,
    },
    /// A line that a command printed.
    Output {
        step: String,
        line: String,
    },
    /// How far the step has come or, with an `item`, one of the things that it works on at once.
    Progress {
        step: String,
        item: Option<String>,
        done: u64,
        total: Option<u64>,
        unit: Unit,
    },
    ProgressEnded {
        step: String,
        item: Option<String>,
    },
    Note {
        step: String,
        text: String,
    },
    Warning {
        step: Option<String>,
        text: String,
    },
    /// The step is still running.
    Heartbeat {
        step: String,
        seconds: f64,
    },
    /// Text for the end of the run, such as the test results.
    Summary {
        step: String,
        text: String,
    },
    StepFinished {
        step: String,
        status: Status,
        seconds: f64,
        error: Option<Error>,
    },
    RunFinished {
        status: Status,
        seconds: f64,
        exit_status: u8,
    },
}

/// Something that folds events.
pub trait Listener {
    fn event(&mut self, event: &Event);
}
