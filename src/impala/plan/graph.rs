//! Steps and what each waits for, kept in an order that could run.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;

use super::Step;
use crate::base::error::{Error, Result, nearest};
use crate::engine::event::Stage;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub steps: Vec<Step>,
    /// Variables that every step gets, on top of the checkout's environment.
    pub env: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

impl Graph {
    /// Adds a step that waits only for its own `needs`, which must be in the graph. Returns its id.
    pub fn add(&mut self, mut step: Step) -> String {
        debug_assert!(!self.has(&step.id), "two steps are called {}", step.id);
        debug_assert!(
            step.needs.iter().all(|id| self.has(id)),
            "{} needs a later step",
            step.id
        );
        dedup(&mut step.needs);
        let id = step.id.clone();
        self.steps.push(step);
        id
    }

    /// Adds a step that waits for everything so far. Returns its id.
    pub fn then(&mut self, step: Step) -> String {
        self.add(step.needs(self.ends()))
    }

    /// The steps that nothing waits for: once they are done, all are.
    pub fn ends(&self) -> Vec<String> {
        let needed = |id: &String| self.steps.iter().any(|step| step.needs.contains(id));
        self.steps
            .iter()
            .map(|step| step.id.clone())
            .filter(|id| !needed(id))
            .collect()
    }

    pub fn has(&self, id: &str) -> bool {
        self.steps.iter().any(|step| step.id == id)
    }

    /// The stages, in order, in which something may run.
    pub fn open_stages(&self) -> Vec<Stage> {
        let open = self.steps.iter().filter(|step| step.is_open());
        let stages: BTreeSet<Stage> = open.map(|step| step.stage).collect();
        stages.into_iter().collect()
    }

    /// Refuses a name for a timeout that is a near miss of a step or a stage. Any other name may be
    /// a step of another job that is run with the same flags.
    pub fn check_names<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let stages = Stage::value_variants()
            .iter()
            .map(Stage::to_string)
            .chain(["default".to_owned()]);
        let known: Vec<String> = stages
            .chain(self.steps.iter().map(|step| step.id.clone()))
            .collect();
        for name in names {
            let near = known
                .iter()
                .filter(|known| strsim::damerau_levenshtein(name, known) <= 1);
            if let Some(meant) =
                nearest(name, near.map(String::as_str)).filter(|meant| *meant != name)
            {
                return Err(Error::usage(format!("there is no step or stage `{name}`"))
                    .hint(format!("did you mean `{meant}`?")));
            }
        }
        Ok(())
    }

    /// Drops steps. What waited for a dropped step waits for that step's needs instead.
    pub fn retain(&mut self, keep: impl Fn(&Step) -> bool) {
        let mut dropped: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for mut step in std::mem::take(&mut self.steps) {
            let inherit = |id: String| dropped.get(&id).cloned().unwrap_or_else(|| vec![id]);
            step.needs = step.needs.into_iter().flat_map(inherit).collect();
            dedup(&mut step.needs);
            if keep(&step) {
                self.steps.push(step);
            } else {
                dropped.insert(step.id, step.needs);
            }
        }
    }
}

fn dedup(ids: &mut Vec<String>) {
    let mut seen = BTreeSet::new();
    ids.retain(|id| seen.insert(id.clone()));
}
