//! The steps that a run has finished, and what they achieved.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Something that a step achieves and that a later plan may ask about. The journal stores it.
pub trait Milestone: Copy + Serialize {
    fn stored(self) -> Value {
        serde_json::to_value(self).expect("a milestone is plain data")
    }
}

/// In the order of their plan. Only the engine sees their names: all other code asks for milestones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finished(Vec<FinishedStep>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredStep")]
struct FinishedStep(String, Option<Value>);

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredStep {
    Version1(String),
    Version2(String, Option<Value>),
}

impl From<StoredStep> for FinishedStep {
    fn from(stored: StoredStep) -> Self {
        match stored {
            StoredStep::Version1(name) => FinishedStep(name, None),
            StoredStep::Version2(name, achieved) => FinishedStep(name, achieved),
        }
    }
}

impl Finished {
    pub fn has(&self, milestone: impl Milestone) -> bool {
        self.position(milestone).is_some()
    }

    /// Forgets the step that achieved `milestone`, and all later ones.
    pub fn undo_from(&mut self, milestone: impl Milestone) {
        if let Some(first) = self.position(milestone) {
            self.0.truncate(first);
        }
    }

    /// Completes the steps of a record that stored no milestones. `infer` is given the name of one
    /// step, and the names of all.
    pub fn infer_milestones<M: Milestone>(&mut self, infer: fn(&str, &[String]) -> Option<M>) {
        let names: Vec<String> = self.0.iter().map(|step| step.0.clone()).collect();
        for FinishedStep(name, achieved) in &mut self.0 {
            *achieved = infer(name, &names).map(M::stored);
        }
    }

    pub(super) fn has_step(&self, name: &str) -> bool {
        self.0.iter().any(|step| step.0 == name)
    }

    pub(super) fn push(&mut self, name: &str, achieved: Option<Value>) {
        self.0.push(FinishedStep(name.into(), achieved));
    }

    /// Returns what the step had achieved, if it was finished.
    pub(super) fn remove(&mut self, name: &str) -> Option<Option<Value>> {
        let index = self.0.iter().position(|step| step.0 == name)?;
        Some(self.0.remove(index).1)
    }

    fn position(&self, milestone: impl Milestone) -> Option<usize> {
        let wanted = Some(milestone.stored());
        self.0.iter().position(|step| step.1 == wanted)
    }
}
