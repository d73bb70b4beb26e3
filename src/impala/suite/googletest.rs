//! Reads what a GoogleTest program prints as it runs.

use std::collections::BTreeMap;
use std::path::Path;

use regex::regex;

use super::case::{Case, Outcome, Suite};
use super::transcript::RunnerEvent;

/// How much of the output of a suite's set-up is kept.
const SET_UP_BYTES: usize = 4096;

/// GoogleTest names a report after its program, adding `_1`, `_2`… rather than overwrite one.
pub fn program_of(report: &Path) -> &str {
    let stem = report.file_stem().and_then(|it| it.to_str());
    let stem = stem.unwrap_or_default();
    match stem.rsplit_once('_') {
        Some((program, number)) if number.parse::<u32>().is_ok() => program,
        _ => stem,
    }
}

/// Gives a case of `program` its selector. One without a name failed outside any test.
pub fn located(program: &str, mut case: Case) -> Case {
    case.selector = Some(match (case.class.as_str(), case.name.as_str()) {
        ("NonTestSuiteFailure" | "", "") => program.to_owned(),
        (class, "") => format!("{program}:{class}.*"),
        _ => format!("{program}:{}", case.title()),
    });
    if case.name.is_empty() {
        case.name = "(set-up or tear-down)".into();
    }
    case
}

#[derive(Default)]
pub struct Output {
    program: String,
    /// After the line that closes a round, the failures are listed a second time.
    has_closed: bool,
    suite: String,
    is_in_test: bool,
    /// What each suite printed outside its tests, from its first failed assertion on.
    set_ups: BTreeMap<String, String>,
}

impl Output {
    pub fn of(program: &str) -> Output {
        Output {
            program: program.to_owned(),
            ..Output::default()
        }
    }

    pub fn event(&mut self, line: &str) -> Option<RunnerEvent> {
        let line = console::strip_ansi_codes(line);
        if let Some(rest) = line.strip_prefix("[==========] ") {
            self.has_closed = !rest.starts_with("Running ");
            return Some(match self.has_closed {
                true => RunnerEvent::Closed,
                false => RunnerEvent::Opened(Suite::Be),
            });
        }
        if self.has_closed {
            let failure = self.failed_set_up(&line).or_else(|| self.leak(&line));
            return failure.map(RunnerEvent::Ended);
        }
        let event =
            regex!(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/]+)\.([\w/]+)(?:.* \((\d+) ms\)$)?");
        let Some(found) = event.captures(&line) else {
            self.note(&line);
            return None;
        };
        self.is_in_test = &found[1] == "RUN";
        let milliseconds = found.get(4).and_then(|it| it.as_str().parse::<f64>().ok());
        let case = |outcome| Case {
            seconds: milliseconds.unwrap_or(0.0) / 1000.0,
            ..located(
                &self.program,
                Case::new(Suite::Be, &found[2], &found[3], outcome),
            )
        };
        Some(match &found[1] {
            "RUN" => RunnerEvent::Started(case(Outcome::NotRun)),
            "OK" => RunnerEvent::Ended(case(Outcome::Passed)),
            "SKIPPED" => RunnerEvent::Ended(case(Outcome::Skipped)),
            _ => RunnerEvent::Ended(case(Outcome::Failed)),
        })
    }

    fn note(&mut self, line: &str) {
        if let Some(heading) = line.strip_prefix("[----------] ") {
            let suite = heading.split([' ', ',']).nth(3).unwrap_or_default();
            suite.clone_into(&mut self.suite);
        } else if !self.is_in_test
            && (line.ends_with("Failure") || self.set_ups.contains_key(&self.suite))
        {
            let kept = self.set_ups.entry(self.suite.clone()).or_default();
            if kept.len() < SET_UP_BYTES {
                *kept += &format!("{line}\n");
            }
        }
    }

    /// A sanitizer reports leaks at exit, where a failed test would explain the exit status.
    fn leak(&self, line: &str) -> Option<Case> {
        let case = Case {
            selector: Some(self.program.clone()),
            ..Case::new(Suite::Be, &self.program, "(at exit)", Outcome::Failed)
        };
        let is_report = line.starts_with("SUMMARY: ") && line.contains("Sanitizer: ");
        is_report.then(|| case.with_message(line))
    }

    /// In some versions the report shows only that the suite's tests were skipped.
    fn failed_set_up(&self, line: &str) -> Option<Case> {
        let rest = line.strip_prefix("[  FAILED  ] ")?;
        let suite = rest.strip_suffix(": SetUpTestSuite or TearDownTestSuite")?;
        let case = located(
            &self.program,
            Case::new(Suite::Be, suite, "", Outcome::Failed),
        );
        Some(case.with_message(self.set_ups.get(suite).map_or(rest, String::as_str)))
    }
}
