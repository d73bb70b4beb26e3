//! Shows results as they arrive, and keeps the list of failures true should the run be killed.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use super::case::{Case, Outcome};
use super::failed::FailedList;
use super::summary::clipped;
use crate::base::error::Result;
use crate::engine::event::Unit;
use crate::engine::task::{Meter, Task};

/// A longer list is not rewritten for each failure. It has what was asked for, which includes them.
const LONGEST_REWRITTEN: usize = 500;

pub struct Progress<'a> {
    task: &'a Task,
    root: Option<&'a Path>,
    meter: Meter,
    expected: AtomicU64,
    done: AtomicU64,
    list: Mutex<FailedList>,
}

impl<'a> Progress<'a> {
    /// Stores `list`, which has all that is about to run as not run. No `root`, no storing.
    pub fn start(task: &'a Task, root: Option<&'a Path>, list: FailedList) -> Result<Self> {
        root.map(|root| list.write(root)).transpose()?;
        Ok(Progress {
            task,
            root,
            meter: task.progress(None, Unit::Items),
            expected: AtomicU64::new(0),
            done: AtomicU64::new(0),
            list: Mutex::new(list),
        })
    }

    pub fn expect(&self, count: u64) {
        let total = self.expected.fetch_add(count, Ordering::Relaxed) + count;
        self.meter.set_total(total);
    }

    pub fn result(&self, case: &Case) {
        if case.outcome == Outcome::NotRun {
            return;
        }
        // Maven does not say how many tests it has.
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        if done > self.expected.fetch_max(done, Ordering::Relaxed) {
            self.meter.set_total(done);
        }
        self.meter.add(1);
        if case.outcome != Outcome::Failed {
            return;
        }
        let gist: Vec<&str> = case.message.lines().take(3).map(str::trim).collect();
        let line = format!("FAIL {} {} {}", case.suite, case.title(), gist.join(" "));
        self.store(case);
        self.task.note(clipped(line.trim_end()));
    }

    fn store(&self, case: &Case) {
        let mut list = self.list.lock().unwrap_or_else(PoisonError::into_inner);
        if list.cases.len() >= LONGEST_REWRITTEN {
            return;
        }
        let mut asked = list
            .cases
            .iter()
            .filter(|it| it.test().includes(&case.test()));
        let conditions = asked.next_back().and_then(|asked| asked.conditions.clone());
        list.cases.push(Case {
            conditions,
            ..case.clone()
        });
        // The list is written again at the end, where an error is reported.
        let _ = self.root.map(|root| list.write(root));
    }
}
