//! One commit's build and test, in a process that git starts, and what its ending says.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::leash;
use crate::base::error::{Error, Kind, Result};
use crate::base::files::Stored;
use crate::base::secret::scrubbed_json;
use crate::engine::Record;
use crate::engine::event::Status;
use crate::impala::checkout::state_dir;
use crate::impala::stage::Stage;
use crate::tools::git::Git;

/// The exit status that makes `git bisect run` give up.
pub const STOP: i32 = 255;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Good,
    Bad,
    /// The commit does not build, or lacks the test.
    Skipped {
        why: Error,
    },
    /// The trouble is not the commit's, and every other would meet it too.
    Stopped {
        why: Error,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub commit: String,
    pub title: String,
    /// `None` while it runs.
    #[serde(flatten)]
    pub verdict: Option<Verdict>,
}

/// The trials so far. They write this file and the bisection reads it.
#[derive(Default, Serialize, Deserialize)]
pub struct Trials {
    pub list: Vec<Trial>,
}

impl Stored for Trials {
    const VERSION: u32 = 1;
}

impl Trials {
    pub fn path(root: &Path) -> PathBuf {
        state_dir(root).join("bisect.json")
    }

    pub fn read(root: &Path) -> Result<Trials> {
        Ok(Trials::load(&Trials::path(root))?.unwrap_or_default())
    }

    pub fn has(&self, commit: &str) -> bool {
        self.list.iter().any(|trial| trial.commit == commit)
    }

    pub fn any_good(&self) -> bool {
        (self.list.iter()).any(|trial| matches!(trial.verdict, Some(Verdict::Good)))
    }

    /// A line for the start of each trial and one for its end. Later calls only add to them.
    pub fn news(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for trial in &self.list {
            lines.push(format!("trying {}", trial.title));
            let id = trial.title.split(' ').next().unwrap_or_default();
            lines.extend(match &trial.verdict {
                Some(Verdict::Good) => Some(format!("{id} is good")),
                Some(Verdict::Bad) => Some(format!("{id} is bad")),
                Some(Verdict::Skipped { why }) => Some(format!("{id} is skipped: {why}")),
                Some(Verdict::Stopped { .. }) | None => None,
            });
        }
        lines
    }
}

/// Makes a trial of HEAD, and returns the exit status that tells git its verdict. `test` builds and
/// tests as a run in the journal; `found_failure` says whether that run saw a test fail.
pub fn make(
    git: &Git,
    test: impl FnOnce() -> Result<()>,
    found_failure: impl FnOnce() -> Result<bool>,
) -> Result<i32> {
    let (root, state_dir) = (&git.root, state_dir(&git.root));
    leash::follow(root)?;
    let mut trials = Trials::read(root)?;
    let mut trial = Trial {
        commit: git.resolve("HEAD")?,
        title: git.title("HEAD")?,
        verdict: None,
    };
    trials.list.push(trial.clone());
    trials.save(&Trials::path(root))?;

    let before = std::fs::read_link(state_dir.join("runs/latest")).ok();
    let verdict = match test() {
        Ok(()) => Verdict::Good,
        Err(why) if matches!(why.kind, Kind::Network | Kind::Interrupted) => {
            Verdict::Stopped { why }
        }
        Err(why) => {
            // A run that is refused before its first step leaves no record.
            let has_run = before != std::fs::read_link(state_dir.join("runs/latest")).ok();
            let run = Record::last(&state_dir)?.filter(|_| has_run);
            match run.is_some_and(|run| failed_in_test_stage(&run)) && found_failure()? {
                true => Verdict::Bad,
                false => Verdict::Skipped { why },
            }
        }
    };
    let status = match verdict {
        Verdict::Good => 0,
        Verdict::Bad => 1,
        Verdict::Skipped { .. } => 125,
        Verdict::Stopped { .. } => STOP,
    };
    trial.verdict = Some(serde_json::from_value(scrubbed_json(&verdict)?)?);
    trials.list.pop();
    trials.list.push(trial);
    trials.save(&Trials::path(root))?;
    Ok(status)
}

fn failed_in_test_stage(run: &Record) -> bool {
    let stage = Stage::Test.to_string();
    (run.steps.iter()).any(|step| step.status == Status::Failed && step.stage == stage)
}
