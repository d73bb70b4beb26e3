//! Progress of a step or of one item in it.

use std::sync::mpsc::Sender;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::engine::event::{Event, Unit};

/// Byte counts change too often to report each.
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Meter {
    events: Sender<Event>,
    step: String,
    item: Option<String>,
    unit: Unit,
    state: Mutex<State>,
}

struct State {
    done: u64,
    total: Option<u64>,
    reported: Option<Instant>,
}

impl Meter {
    pub(super) fn new(
        events: &Sender<Event>,
        step: &str,
        item: Option<String>,
        total: Option<u64>,
        unit: Unit,
    ) -> Meter {
        let meter = Meter {
            events: events.clone(),
            step: step.to_owned(),
            item,
            unit,
            state: Mutex::new(State {
                done: 0,
                total,
                reported: None,
            }),
        };
        meter.add(0);
        meter
    }

    pub fn add(&self, amount: u64) {
        self.update(|state| state.done += amount);
    }

    pub fn set(&self, done: u64) {
        self.update(|state| state.done = done);
    }

    pub fn set_total(&self, total: u64) {
        self.update(|state| state.total = Some(total));
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let before = state.done;
        change(&mut state);
        let due = match (self.unit, state.reported) {
            (_, None) => true,
            (Unit::Bytes, Some(at)) => at.elapsed() >= INTERVAL,
            (Unit::Items | Unit::Percent, _) => state.done != before,
        };
        if due {
            state.reported = Some(Instant::now());
            let _ = self.events.send(Event::Progress {
                step: self.step.clone(),
                item: self.item.clone(),
                done: state.done,
                total: state.total,
                unit: self.unit,
            });
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let _ = self.events.send(Event::ProgressEnded {
            step: std::mem::take(&mut self.step),
            item: self.item.take(),
        });
    }
}

/// The percentage in make's `[ 42%] …` or ninja's `[21/50] …`.
pub(super) fn percent_of(line: &str) -> Option<u64> {
    let (status, _) = line.strip_prefix('[')?.split_once("] ")?;
    let percent = match status.split_once('/') {
        Some((done, total)) => {
            let done = u64::from(done.parse::<u32>().ok()?);
            (done * 100).checked_div(total.parse().ok()?)?
        }
        None => status.trim_start().strip_suffix('%')?.parse().ok()?,
    };
    (percent <= 100).then_some(percent)
}

#[cfg(test)]
mod tests {
    use super::percent_of;

    #[test]
    fn reads_make_and_ninja_and_nothing_else() {
        assert_eq!(percent_of("[  7%] Building CXX object a.o"), Some(7));
        assert_eq!(percent_of("[21/50] Linking server"), Some(42));
        for line in ["[INFO] 5%", "[1/0] x", "[9/3] x", "[2024/01/02] x", "50%"] {
            assert_eq!(percent_of(line), None, "{line}");
        }
    }
}
