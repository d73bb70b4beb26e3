//! The last test run: counts, failures and the slowest tests.

use serde::Serialize;

use super::page::{Cell, Section, Table, duration};
use crate::impala::suite::{Case, Summary};

const MESSAGE_WIDTH: usize = 160;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Tests(pub Summary);

impl Tests {
    pub fn section(&self) -> Section {
        let Tests(summary) = self;
        let suites = summary
            .counts_by_suite()
            .into_iter()
            .map(|(suite, counts)| {
                let cases = summary.cases.iter().filter(|case| case.suite == suite);
                vec![
                    Cell::text(suite.to_string()),
                    Cell::Count(counts.passed),
                    Cell::Count(counts.failed),
                    Cell::Count(counts.skipped),
                    Cell::Seconds(cases.map(|case| case.seconds).sum()),
                ]
            });
        let row = |case: &Case, message: &str| {
            vec![
                Cell::Alarm(case.title()),
                Cell::text(gist(message)),
                Cell::text(summary.repeat(case)),
            ]
        };
        let failures = (summary.failures().map(|case| row(case, &case.message)))
            .chain(summary.not_run.iter().map(|case| row(case, "not run")));
        let flaky = (summary.flaky()).map(|case| row(case, &case.earlier_failures[0]));
        let slowest = summary.slowest(usize::MAX);
        let longest = slowest.first().map_or(0.0, |case| case.seconds);
        let slowest = slowest.iter().map(|case| {
            vec![
                Cell::text(case.title()),
                Cell::text(case.suite.to_string()),
                Cell::Seconds(case.seconds),
                Cell::share(case.seconds, longest),
            ]
        });
        let counts = summary.counts();
        Section {
            title: "Tests",
            figures: vec![
                ("passed", counts.passed.to_string()),
                ("failed", counts.failed.to_string()),
                ("skipped", counts.skipped.to_string()),
                ("time", duration(summary.seconds)),
            ],
            notes: summary
                .unreadable
                .iter()
                .map(|report| format!("Not read: {report}"))
                .collect(),
            tables: vec![
                Table::whole(
                    "Suites",
                    &["suite", "passed", "failed", "skipped", "time"],
                    suites,
                ),
                Table::whole("Failures", &["test", "message", "to repeat it"], failures),
                Table::whole("Flaky tests", &["test", "message", "to repeat it"], flaky),
                Table::ranking("Slowest tests", &["test", "suite", "time", ""], slowest),
            ],
        }
    }
}

/// The start of the message on one line; JSON has the whole.
fn gist(message: &str) -> String {
    let words: Vec<_> = message.split_whitespace().collect();
    console::truncate_str(&words.join(" "), MESSAGE_WIDTH, "...").into_owned()
}
