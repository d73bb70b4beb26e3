//! A graph as text for people and as JSON for programs.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::{Graph, Step};
use crate::base::secret::scrub;
use crate::engine::process::{Command, quote};

const FORMAT: u32 = 1;

impl Graph {
    pub fn to_json(&self) -> Value {
        let steps = self.steps.iter().map(|step| {
            json!({
                "id": step.id,
                "stage": step.stage,
                "needs": step.needs,
                "commands": step.commands().iter().map(Command::words).collect::<Vec<_>>(),
                "replaces": step.replaces,
                "does": descriptions(step).collect::<Vec<_>>(),
                "skipped": step.skip.is_some(),
                "why": step.why,
            })
        });
        json!({
            "version": FORMAT,
            "steps": steps.collect::<Vec<_>>(),
            "env": self.env,
            "warnings": self.warnings,
        })
    }

    /// Paths under `root` are written from `$IMPALA_HOME`.
    pub fn to_text(&self, root: &Path) -> String {
        let mut text = String::new();
        let mut previous = None;
        for step in &self.steps {
            let verdict = if step.skip.is_some() { "skipped: " } else { "" };
            let _ = writeln!(
                text,
                "{:<9} {} ({verdict}{})",
                step.stage, step.id, step.why
            );
            let mut detail = |line: String| text += &format!("{:11} {line}\n", "");
            // A step waits for the one above it unless this says otherwise.
            if !step.needs.iter().eq(previous) {
                let needs = step.needs.join(", ");
                detail(format!(
                    "after {}",
                    if needs.is_empty() { "nothing" } else { &needs }
                ));
            }
            previous = Some(&step.id);
            if step.skip.is_some() {
                continue;
            }
            if let Some(script) = &step.replaces {
                detail(format!("stands for {script}"));
            }
            for action in &step.actions {
                let description = Some(action.describe()).filter(|text| !text.is_empty());
                description.into_iter().for_each(&mut detail);
                action
                    .commands()
                    .iter()
                    .for_each(|command| detail(format!("$ {command}")));
            }
        }
        for (name, value) in &self.env {
            let _ = writeln!(text, "{:<9} {name}={}", "with", quote(&scrub(value)));
        }
        text.trim_end()
            .replace(&format!("{}/", root.display()), "$IMPALA_HOME/")
    }
}

fn descriptions(step: &Step) -> impl Iterator<Item = String> {
    step.actions
        .iter()
        .map(|action| action.describe())
        .filter(|text| !text.is_empty())
}
