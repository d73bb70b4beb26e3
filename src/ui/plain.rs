//! Progress as plain lines, for logs and pipes.

use std::collections::BTreeMap;

use console::Style;

use super::lines::{Lines, detail, duration, verb};
use super::{Options, say};
use crate::engine::event::{Event, Listener, Unit};

pub struct Plain {
    lines: Lines,
    options: Options,
    /// The last thing that each step printed, for its heartbeat.
    latest: BTreeMap<String, String>,
    /// The last tenth of its percentage that each step reported.
    tenths: BTreeMap<String, u64>,
}

impl Plain {
    pub fn new(options: Options) -> Plain {
        Plain {
            lines: Lines::new(options),
            options,
            latest: BTreeMap::new(),
            tenths: BTreeMap::new(),
        }
    }

    /// What a terminal would show as it happens.
    fn live(&mut self, event: &Event) -> Option<String> {
        match event {
            Event::StepStarted { step, .. } if !self.options.brief => {
                Some(verb("start", Style::new().cyan(), step))
            }
            Event::Output { step, line } if line.contains(char::is_alphanumeric) => {
                let line = console::strip_ansi_codes(line);
                let line = console::truncate_str(line.trim(), 120, "…");
                self.latest.insert(step.clone(), line.into_owned());
                None
            }
            Event::Progress {
                step,
                item: None,
                done,
                unit: Unit::Percent,
                ..
            } => {
                let shown = self.tenths.entry(step.clone()).or_default();
                let advanced = done / 10 > *shown && *done < 100 && !self.options.verbose;
                *shown = (*shown).max(done / 10);
                advanced.then(|| detail(step, format!("{done}%")))
            }
            Event::Heartbeat { step, seconds } => {
                let latest = self.latest.get(step).map(|line| format!(": {line}"));
                let text = format!(
                    "{step} ({}){}",
                    duration(*seconds),
                    latest.unwrap_or_default()
                );
                Some(verb("running", Style::new().cyan(), text))
            }
            _ => None,
        }
    }
}

impl Listener for Plain {
    fn event(&mut self, event: &Event) {
        let live = self.live(event).filter(|_| !self.options.quiet);
        live.into_iter().chain(self.lines.of(event)).for_each(say);
    }
}
