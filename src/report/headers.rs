//! How many headers each source pulls in, and which headers cost most.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::page::{Cell, Section, Table};
use crate::base::error::{Error, Result};
use crate::tools::cmake::{Build, FileId, Includes};

#[derive(Serialize)]
pub struct Headers {
    /// Sources with a compile time of their own; the others are given the median.
    timed_sources: usize,
    sources: Vec<Source>,
    headers: Vec<Header>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Focus>,
}

#[derive(Serialize)]
struct Source {
    file: String,
    headers: usize,
    /// Those of its headers that belong to the checkout.
    own_headers: usize,
    seconds: Option<f64>,
}

#[derive(Serialize)]
struct Header {
    file: String,
    own: bool,
    sources: usize,
    /// The compile time of those sources together: what a change to this header costs.
    seconds: Option<f64>,
}

/// One file's place in the build.
#[derive(Serialize)]
struct Focus {
    name: String,
    includes: Vec<String>,
    included_by: Vec<String>,
}

impl Headers {
    /// `times` holds compile times by object.
    pub fn new(build: &Build, includes: &Includes, times: &HashMap<PathBuf, f64>) -> Self {
        let toolchain = build.root.join("toolchain");
        let is_own =
            |path: &PathBuf| path.starts_with(&build.root) && !path.starts_with(&toolchain);
        let own: Vec<bool> = includes.files.iter().map(is_own).collect();
        let time = |unit: usize| times.get(&build.units[unit].object).copied();

        let mut known: Vec<f64> = includes
            .units
            .iter()
            .filter_map(|(unit, _)| time(*unit))
            .collect();
        known.sort_by(f64::total_cmp);
        let median = known.get(known.len() / 2).copied();

        let mut costs = vec![(0, 0.0); includes.files.len()];
        let mut sources = Vec::new();
        for (unit, headers) in &includes.units {
            let seconds = time(*unit);
            let weight = seconds.or(median).unwrap_or(0.0);
            for &header in headers {
                let (count, total) = &mut costs[header as usize];
                *count += 1;
                *total += weight;
            }
            sources.push(Source {
                file: build.name(&build.units[*unit].source),
                headers: headers.len(),
                own_headers: headers
                    .iter()
                    .filter(|&&header| own[header as usize])
                    .count(),
                seconds,
            });
        }
        sources.sort_by(|a, b| b.headers.cmp(&a.headers).then_with(|| a.file.cmp(&b.file)));

        let mut headers: Vec<_> = (costs.iter().enumerate())
            .filter(|(_, (count, _))| *count > 0)
            .map(|(id, &(count, total))| Header {
                file: build.name(&includes.files[id]),
                own: own[id],
                sources: count,
                seconds: median.map(|_| (total * 1000.0).round() / 1000.0),
            })
            .collect();
        headers.sort_by(|a, b| {
            b.cost()
                .total_cmp(&a.cost())
                .then_with(|| a.file.cmp(&b.file))
        });
        Self {
            timed_sources: known.len(),
            sources,
            headers,
            file: None,
        }
    }

    /// Adds what `path` includes and which sources include it.
    pub fn focus(&mut self, build: &Build, includes: &Includes, path: &Path) -> Result<()> {
        let id = includes
            .files
            .iter()
            .position(|file| file == path)
            .ok_or_else(|| {
                Error::usage(format!(
                    "no compile in this build has read {}",
                    build.name(path)
                ))
                .hint("`buildall report headers --json` lists every source and header")
            })? as FileId;
        let mut focus = Focus {
            name: build.name(path),
            includes: vec![],
            included_by: vec![],
        };
        for (unit, headers) in &includes.units {
            let source = &build.units[*unit].source;
            if source == path {
                let names = headers
                    .iter()
                    .map(|&header| build.name(&includes.files[header as usize]));
                focus.includes.extend(names);
            } else if headers.binary_search(&id).is_ok() {
                focus.included_by.push(build.name(source));
            }
        }
        for names in [&mut focus.includes, &mut focus.included_by] {
            names.sort();
            names.dedup();
        }
        self.file = Some(focus);
        Ok(())
    }

    pub fn section(&self) -> Section {
        if let Some(focus) = &self.file {
            return focus.section();
        }
        let median = self
            .sources
            .get(self.sources.len() / 2)
            .map_or(0, |source| source.headers);
        let note = match self.timed_sources {
            0 => "No compile times are known, so headers are ranked by their sources alone. \
                  Build with -ninja, or run `buildall report compile --measure be/src`."
                .to_owned(),
            timed if timed < self.sources.len() => format!(
                "A header's cost is the compile time of the sources that include it. \
                 Only {timed} of the sources have a time; the others count as the median."
            ),
            _ => "A header's cost is the compile time of the sources that include it.".to_owned(),
        };
        Section {
            title: "Headers",
            figures: vec![
                ("sources", self.sources.len().to_string()),
                ("headers", self.headers.len().to_string()),
                ("median for a source", median.to_string()),
            ],
            notes: vec![note],
            tables: vec![
                self.costliest("Costliest headers of the checkout", true),
                self.heaviest(),
                self.costliest("Costliest system and toolchain headers", false),
            ],
        }
    }

    fn costliest(&self, title: &str, own: bool) -> Table {
        let mut headers = self
            .headers
            .iter()
            .filter(|header| header.own == own)
            .peekable();
        let most = headers.peek().map_or(0.0, |header| header.cost());
        let rows = headers.map(|header| {
            vec![
                Cell::text(&header.file),
                Cell::Count(header.sources),
                Cell::seconds(header.seconds),
                Cell::share(header.cost(), most),
            ]
        });
        Table::ranking(title, &["header", "sources", "cost", ""], rows)
    }

    fn heaviest(&self) -> Table {
        let most = self.sources.first().map_or(0, |source| source.headers);
        let rows = self.sources.iter().map(|source| {
            vec![
                Cell::text(&source.file),
                Cell::Count(source.headers),
                Cell::Count(source.own_headers),
                Cell::seconds(source.seconds),
                Cell::share(source.headers as f64, most as f64),
            ]
        });
        let columns = ["source", "headers", "own", "time", ""];
        Table::ranking("Sources with the most headers", &columns, rows)
    }
}

impl Header {
    fn cost(&self) -> f64 {
        self.seconds.unwrap_or(self.sources as f64)
    }
}

impl Focus {
    fn section(&self) -> Section {
        let list = |title, column, names: &[String]| {
            Table::whole(
                title,
                &[column],
                names.iter().map(|name| vec![Cell::text(name)]),
            )
        };
        Section {
            title: "Headers",
            figures: vec![
                ("file", self.name.clone()),
                ("includes", self.includes.len().to_string()),
                ("included by", self.included_by.len().to_string()),
            ],
            notes: Vec::new(),
            tables: vec![
                list("Includes, directly or not", "header", &self.includes),
                list("Included by, directly or not", "source", &self.included_by),
            ],
        }
    }
}
