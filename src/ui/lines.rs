//! The lasting lines of a run, the same on a terminal and in a CI log.

use std::fmt::Display;

use console::{Style, style};

use super::Options;
use crate::engine::event::{Event, Status};

pub struct Lines {
    options: Options,
    /// Held back until the run ends.
    summaries: Vec<String>,
}

impl Lines {
    pub fn new(options: Options) -> Lines {
        Lines {
            options,
            summaries: Vec::new(),
        }
    }

    pub fn of(&mut self, event: &Event) -> Option<String> {
        let Options {
            quiet,
            verbose,
            brief,
            ..
        } = self.options;
        match event {
            Event::Summary { text, .. } => {
                self.summaries.push(text.clone());
                None
            }
            Event::Warning { step: None, text } => Some(warning(text)),
            Event::Warning {
                step: Some(step),
                text,
            } => Some(warning(format!("{step}: {text}"))),
            // A failed run's summary says which tests failed.
            Event::RunFinished {
                status: Status::Done,
                ..
            } if quiet => None,
            Event::RunFinished {
                status, seconds, ..
            } => {
                if *status == Status::Done && !brief {
                    let took = format!("in {}", duration(*seconds));
                    self.summaries
                        .push(verb("finished", Style::new().green().bold(), took));
                }
                Some(self.summaries.join("\n")).filter(|text| !text.is_empty())
            }
            _ if quiet => None,
            Event::StepFinished { error: None, .. } if brief => None,
            Event::StepSkipped { step, why } => Some(verb(
                "skipped",
                Style::new().dim(),
                format!("{step}: {why}"),
            )),
            Event::Note { step, text } => Some(detail(step, text)),
            Event::Command { step, command } if verbose => {
                Some(detail(step, format!("$ {command}")))
            }
            Event::Output { step, line } if verbose => Some(detail(step, line)),
            Event::StepFinished {
                step,
                status,
                seconds,
                error,
            } => {
                let step = format!("{step} ({})", duration(*seconds));
                Some(match (status, error) {
                    (Status::Failed, Some(error)) => verb(
                        "failed",
                        Style::new().red().bold(),
                        format!("{step}: {error}"),
                    ),
                    (Status::Interrupted, _) => verb("stopped", Style::new().yellow(), step),
                    _ => verb("done", Style::new().green(), step),
                })
            }
            _ => None,
        }
    }
}

pub fn verb(verb: &str, look: Style, rest: impl Display) -> String {
    format!("{:>8} {rest}", look.for_stderr().apply_to(verb))
}

pub fn detail(step: &str, text: impl Display) -> String {
    format!(
        "{:8} {} {text}",
        "",
        style(format!("{step}:")).for_stderr().dim()
    )
}

pub fn warning(text: impl Display) -> String {
    format!("{} {text}", style("warning:").for_stderr().yellow().bold())
}

/// `0.4s`, `12.3s`, `4m 05s` or `1h 02m`.
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        0..60 => format!("{seconds:.1}s"),
        whole @ 60..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        whole => format!("{}h {:02}m", whole / 3600, whole % 3600 / 60),
    }
}
