//! Folds the cases of many attempts into one outcome for each.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::case::{Case, Conditions, Key, Outcome, Test};
use crate::base::error::Error;

#[derive(Clone, Debug, Default)]
pub struct Results {
    cases: BTreeMap<Key, Case>,
    /// What a runner went through to its end.
    pub finished: Vec<(Test, Conditions)>,
    /// How runners failed, beyond saying that a test did.
    pub problems: Vec<Error>,
    /// The names that turned out to match no test.
    pub unmatched: Vec<Test>,
    pub unreadable: Vec<String>,
}

impl Results {
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.values()
    }

    pub fn cases_mut(&mut self) -> impl Iterator<Item = &mut Case> {
        self.cases.values_mut()
    }

    pub fn get(&self, case: &Case) -> Option<&Case> {
        self.cases.get(&case.key())
    }

    pub fn has_failure(&self) -> bool {
        self.cases().any(|case| case.outcome == Outcome::Failed)
    }

    pub fn has_result_in(&self, test: &Test) -> bool {
        let mut results = self.cases().filter(|it| it.outcome != Outcome::NotRun);
        results.any(|case| test.overlaps(&case.test()))
    }

    pub fn is_clean(&self) -> bool {
        !self.cases().any(Case::must_run_again)
            && self.problems.is_empty()
            && self.unmatched.is_empty()
            && self.unreadable.is_empty()
    }

    /// Of two results for one case, the worse counts; of two alike, the first.
    pub fn add(&mut self, case: Case) {
        match self.cases.entry(case.key()) {
            Entry::Vacant(place) => _ = place.insert(case),
            Entry::Occupied(mut known) if case.outcome > known.get().outcome => {
                known.insert(case);
            }
            Entry::Occupied(_) => {}
        }
    }

    /// Adds the results of another call, or of another round of the same.
    pub fn merge(&mut self, other: Results) {
        other.cases.into_values().for_each(|case| self.add(case));
        add_new(&mut self.finished, other.finished);
        add_new(&mut self.problems, other.problems);
        add_new(&mut self.unmatched, other.unmatched);
        add_new(&mut self.unreadable, other.unreadable);
    }

    /// Lets the results of a `retry` take the place of those before it.
    pub fn replace_with(&mut self, retry: Results) {
        self.cases.retain(|_, case| {
            if !case.must_run_again() || !retry.supersedes(case) {
                return true;
            }
            // A crash of a whole program that does not come back is flaky too.
            let test = case.test();
            let fails_within = |it: &Case| it.must_run_again() && test.overlaps(&it.test());
            let is_flaky = case.outcome == Outcome::Failed && !retry.cases().any(fails_within);
            let message = std::mem::take(&mut case.message);
            case.earlier_failures.push(message);
            case.outcome = Outcome::Passed;
            is_flaky
        });
        for (key, mut case) in retry.cases {
            match self.cases.remove(&key) {
                Some(old) if old.has_run() && !case.has_run() => case = old,
                Some(old) => {
                    case.earlier_failures = old.earlier_failures;
                    let failure = (old.outcome == Outcome::Failed).then_some(old.message);
                    case.earlier_failures.extend(failure);
                    case.logs = case.logs.or(old.logs);
                    case.span = case.span.or(old.span);
                    case.conditions = case.conditions.or(old.conditions);
                }
                None => {}
            }
            self.cases.insert(key, case);
        }
        if !self.cases().any(Case::must_run_again) {
            self.problems.clear();
            self.unreadable.clear();
        }
        add_new(&mut self.finished, retry.finished);
        add_new(&mut self.problems, retry.problems);
        add_new(&mut self.unreadable, retry.unreadable);
    }

    /// Whether `earlier` has no result of its own here, and yet is answered: all that it stands for
    /// has run to the end, under conditions that left none of it out.
    pub fn supersedes(&self, earlier: &Case) -> bool {
        let test = earlier.test();
        let then = earlier.conditions.clone().unwrap_or_default();
        // Variables that are not recorded can narrow the parameters of a whole suite's run.
        let has_parameters = earlier.name.contains('[') && !earlier.class.is_empty();
        // Nothing shows that the parameters with which it failed were among those of this run.
        if has_parameters && earlier.outcome == Outcome::Failed {
            return false;
        }
        let answers = |(finished, now): &(Test, Conditions)| {
            finished.includes(&test)
                && (finished.name.is_some() || !has_parameters)
                && (now.strategy == then.strategy || !test.suite.has_strategies())
                && (now.args.is_empty() || now.args == then.args)
        };
        let counts = |case: &Case| match case.outcome {
            Outcome::Skipped => earlier.outcome == Outcome::NotRun,
            _ => case.has_run(),
        };
        self.get(earlier).is_none()
            && self.finished.iter().any(answers)
            && (self.cases()).any(|case| counts(case) && test.overlaps(&case.test()))
    }

    /// Forgets what did not run in a round that was stopped, because earlier rounds ran it.
    pub fn drop_not_run(&mut self) {
        self.cases.retain(|_, case| case.outcome != Outcome::NotRun);
    }
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
