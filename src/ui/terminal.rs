//! Live progress on a terminal: a line for each running step, and under it one for each item.

use std::collections::BTreeMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::lines::Lines;
use super::{Options, say};
use crate::engine::event::{Event, Listener, Unit};

const SPINNER: &str = "{spinner:>8.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg:.dim}";
const PERCENT: &str =
    "{spinner:>8.cyan} {prefix:.bold} {elapsed:.dim} [{bar:20}] {percent:>3}% {wide_msg:.dim}";
const ITEMS: &str =
    "{spinner:>8.cyan} {prefix:.bold} {elapsed:.dim} [{bar:20}] {pos}/{len} {wide_msg:.dim}";
const BYTES: &str = "         {prefix:24!} [{bar:14}] {bytes}/{total_bytes} {bytes_per_sec} {eta}";
const BYTES_OF_UNKNOWN: &str = "         {prefix:24!} {bytes} {bytes_per_sec}";

pub struct Terminal {
    lines: Lines,
    screen: MultiProgress,
    /// By step and item; each with the template that it is drawn by.
    bars: BTreeMap<(String, Option<String>), (ProgressBar, &'static str)>,
}

impl Terminal {
    pub fn new(options: Options) -> Terminal {
        Terminal {
            lines: Lines::new(options),
            screen: MultiProgress::new(),
            bars: BTreeMap::new(),
        }
    }

    /// The bar of a step or of its item, made if need be, drawn by `template`.
    fn bar(&mut self, step: &str, item: Option<&str>, template: &'static str) -> &ProgressBar {
        let parent = self
            .bars
            .get(&(step.to_owned(), None))
            .map(|(bar, _)| bar.clone());
        let key = (step.to_owned(), item.map(str::to_owned));
        let (bar, drawn_by) = self.bars.entry(key).or_insert_with(|| {
            let bar = ProgressBar::hidden().with_prefix(item.unwrap_or(step).to_owned());
            let bar = bar.with_style(style(template));
            let bar = match parent {
                Some(parent) => self.screen.insert_after(&parent, bar),
                None => self.screen.add(bar),
            };
            (bar, template)
        });
        if std::mem::replace(drawn_by, template) != template {
            bar.set_style(style(template));
        }
        bar
    }

    fn remove(&mut self, doomed: impl Fn(&str, Option<&str>) -> bool) {
        self.bars.retain(|(step, item), (bar, _)| {
            let keep = !doomed(step, item.as_deref());
            if !keep {
                bar.finish_and_clear();
                self.screen.remove(bar);
            }
            keep
        });
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .expect("a valid template")
        .progress_chars("=> ")
}

impl Listener for Terminal {
    fn event(&mut self, event: &Event) {
        match event {
            Event::StepStarted { step, .. } => {
                self.bar(step, None, SPINNER)
                    .enable_steady_tick(Duration::from_millis(120));
            }
            Event::Output { step, line } if line.contains(char::is_alphanumeric) => {
                if let Some((bar, _)) = self.bars.get(&(step.clone(), None)) {
                    let line = console::strip_ansi_codes(line).replace(char::is_control, " ");
                    bar.set_message(line.trim().to_owned());
                }
            }
            Event::Progress {
                step,
                item,
                done,
                total,
                unit,
            } => {
                let template = match (unit, total) {
                    (Unit::Bytes, Some(_)) => BYTES,
                    (Unit::Bytes, None) => BYTES_OF_UNKNOWN,
                    (Unit::Items, _) => ITEMS,
                    (Unit::Percent, _) => PERCENT,
                };
                let bar = self.bar(step, item.as_deref(), template);
                bar.set_length(total.unwrap_or(*done));
                bar.set_position(*done);
            }
            Event::ProgressEnded { step, item: None } => drop(self.bar(step, None, SPINNER)),
            Event::ProgressEnded { step, item } => {
                self.remove(|of, which| of == step && which == item.as_deref());
            }
            Event::StepFinished { step, .. } => self.remove(|of, _| of == step),
            Event::RunFinished { .. } => self.remove(|_, _| true),
            _ => {}
        }
        if let Some(line) = self.lines.of(event) {
            self.screen.suspend(|| say(line));
        }
    }
}
