//! The slowest compiles, links and other commands of the build.

use std::collections::HashMap;

use serde::Serialize;

use super::measure::Measurement;
use super::page::{Cell, Section, Table, duration};
use crate::tools::cmake::{Build, Edge, EdgeKind, Generator};

#[derive(Serialize)]
pub struct Compile {
    generator: Generator,
    sources: Vec<Timed>,
    links: Vec<Timed>,
    others: Vec<Timed>,
    measured: Vec<Measurement>,
}

#[derive(Serialize)]
struct Timed {
    file: String,
    seconds: f64,
}

impl Compile {
    pub fn new(build: &Build, edges: &[Edge], mut measured: Vec<Measurement>) -> Self {
        let sources: HashMap<_, _> = build
            .units
            .iter()
            .map(|unit| (&unit.object, &unit.source))
            .collect();
        let slowest = |kind| {
            let mut rows: Vec<_> = edges
                .iter()
                .filter(|edge| edge.kind == kind)
                .map(|edge| Timed {
                    file: build.name(sources.get(&edge.output).unwrap_or(&&edge.output)),
                    seconds: edge.seconds,
                })
                .collect();
            rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then(a.file.cmp(&b.file)));
            rows
        };
        measured.sort_by(|a, b| b.compile_seconds.total_cmp(&a.compile_seconds));
        Self {
            generator: build.generator,
            sources: slowest(EdgeKind::Compile),
            links: slowest(EdgeKind::Link),
            others: slowest(EdgeKind::Custom),
            measured,
        }
    }

    pub fn is_empty(&self) -> bool {
        [&self.sources, &self.links, &self.others]
            .iter()
            .all(|rows| rows.is_empty())
            && self.measured.is_empty()
    }

    pub fn section(&self) -> Section {
        let totals = [
            ("compiling", &self.sources),
            ("linking", &self.links),
            ("other", &self.others),
        ];
        let figures =
            totals
                .into_iter()
                .filter(|(_, rows)| !rows.is_empty())
                .map(|(label, rows)| {
                    let total = duration(rows.iter().map(|row| row.seconds).sum());
                    (label, format!("{total} for {}", rows.len()))
                });
        let kept = self.measured.iter().filter_map(|row| {
            Some(format!(
                "The intermediate files of {} are in {}.",
                row.file,
                row.temps.as_ref()?
            ))
        });
        Section {
            title: "Compile",
            figures: figures.collect(),
            notes: kept.collect(),
            tables: vec![
                self.measured_table(),
                ranking("Slowest sources", "source", &self.sources),
                ranking("Slowest links", "output", &self.links),
                ranking("Slowest other commands", "output", &self.others),
            ],
        }
    }

    fn measured_table(&self) -> Table {
        let slowest = self.measured.first().map_or(0.0, |row| row.compile_seconds);
        let rows = self.measured.iter().map(|row| {
            vec![
                Cell::text(&row.file),
                Cell::Seconds(row.preprocess_seconds),
                Cell::Seconds(row.compile_seconds),
                Cell::Count(row.lines),
                Cell::Count(row.expanded_lines),
                Cell::Bytes(row.expanded_bytes),
                Cell::share(row.compile_seconds, slowest),
            ]
        });
        let columns = [
            "source",
            "preprocess",
            "compile",
            "lines",
            "expanded",
            "size",
            "",
        ];
        Table::ranking("Measured sources", &columns, rows)
    }
}

fn ranking(title: &str, column: &'static str, rows: &[Timed]) -> Table {
    let slowest = rows.first().map_or(0.0, |row| row.seconds);
    let rows = rows.iter().map(|row| {
        vec![
            Cell::text(&row.file),
            Cell::Seconds(row.seconds),
            Cell::share(row.seconds, slowest),
        ]
    });
    Table::ranking(title, &[column, "time", ""], rows)
}
