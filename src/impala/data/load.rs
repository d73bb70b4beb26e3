//! One call of bin/load-data.py: the names that the user typed, checked and completed.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use regex::regex;

use super::dataset::Dataset;
use super::format::Format;
use super::workload::Workload;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::engine::Action;
use crate::engine::event::Unit;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::names::LOAD_DATA;
use crate::impala::workspace::Workspace;

/// Above this many, the known names are no help in a hint.
const MOST_LISTED: usize = 30;
const LOG_LINES: usize = 12;

#[derive(Clone, Debug)]
pub struct Load {
    command: Command,
    formats: Vec<Format>,
    pub needs_generated_files: bool,
    /// What is loaded besides what was asked for, and why.
    pub additions: Vec<String>,
}

impl Load {
    /// No `tables` means all, and no `formats` those of the core strategy.
    pub fn new(
        workspace: &Workspace,
        workload: &str,
        tables: &[String],
        formats: &[String],
    ) -> Result<Load> {
        let checkout = &workspace.checkout;
        let workload = find_workload(checkout, workload)?;
        let dataset = Dataset::read(checkout, &workload.dataset);
        if dataset.tables().next().is_none() {
            let message = format!("{LOAD_DATA} has no tables for {}", workload.name);
            return Err(Error::usage(message).hint("only the full load makes them: `-testdata`"));
        }
        let mut known = workload.formats();
        known.extend(dataset.special_formats().cloned());

        for (option, words) in [("--tables", tables), ("--formats", formats)] {
            if !words.is_empty() && typed(words).next().is_none() {
                let hint = format!("name some, or leave {option} out to load all the usual ones");
                return Err(Error::usage(format!("{option} is empty")).hint(hint));
            }
        }
        let asked = typed(tables).map(|it| find_table(&dataset, &it));
        let asked: Vec<String> = asked.collect::<Result<_>>()?;
        let named = typed(formats).map(|it| find_format(&known, &it));
        let named: Vec<Format> = named.collect::<Result<_>>()?;
        let mut formats = match named.is_empty() {
            true => workload.core_formats(),
            false => named.clone(),
        };
        for table in &asked {
            if formats.iter().any(|it| dataset.allows(table, it)) {
                continue;
            }
            let mut allowed = known.iter().filter(|it| dataset.allows(table, it));
            match allowed.next() {
                Some(format) if named.is_empty() => formats.push(format.clone()),
                other => {
                    let error = Error::usage(format!("{table} is not made in these formats"));
                    return Err(match other {
                        Some(format) => error.hint(format!("add {format} to --formats")),
                        None => error,
                    });
                }
            }
        }

        let (tables, mut databases) = dataset.with_sources(&asked);
        let mut additions: Vec<String> = (tables.iter().filter(|it| !asked.contains(it)))
            .map(|table| format!("table {table}"))
            .collect();
        databases.insert(Format::text().database(&workload.dataset));
        for source in [Format::text()].iter().chain(&known) {
            if databases.contains(&source.database(&workload.dataset)) && !formats.contains(source)
            {
                additions.push(format!("format {source}"));
                formats.insert(0, source.clone());
            }
        }
        // Naming a format in which there is nothing to load would start its service for nothing.
        formats.retain(|it| tables.is_empty() || tables.iter().any(|t| dataset.allows(t, it)));

        Ok(Load {
            command: command(workspace, &workload.name, &tables, &formats),
            needs_generated_files: dataset.reads_generated_files(&tables),
            formats,
            additions,
        })
    }

    /// Whether a table is stored in this way, such as `kudu`.
    pub fn stores_in(&self, file_format: &str) -> bool {
        self.formats.iter().any(|format| format.file == file_format)
    }
}

impl Action<Workspace> for Load {
    fn commands(&self) -> Vec<Command> {
        vec![self.command.clone()]
    }

    fn perform(&self, _: &Workspace, task: &Task) -> Result<()> {
        let meter = task.progress(None, Unit::Items);
        let (mut listed, mut finished, mut failed_log) = (0, BTreeSet::new(), None);
        // The loader first lists its files of SQL, a name to a line, and then reports on each.
        let listed_file = regex!(r"^[\d:]+ [^\s/]+\.sql$");
        let finished_file = regex!(r"Finished execution of \w+ SQL: (.+)");
        let failed_file = regex!(r"Error executing \w+ SQL: .* See: (.+)");
        let loaded = task.watch(&self.command, |line| {
            if listed_file.is_match(line) {
                listed += 1;
                meter.set_total(listed);
            } else if let Some(found) = finished_file.captures(line) {
                finished.insert(found[1].to_owned());
                meter.set(finished.len() as u64);
            } else if let Some(found) = failed_file.captures(line) {
                failed_log.get_or_insert(found[1].to_owned());
            }
        });
        loaded.map_err(|error| match failed_log {
            // The loader prints only the name of the file that has the cause.
            Some(log) => {
                let text = files::read_lossy(Path::new(&log));
                let lines: Vec<&str> = text.lines().collect();
                let end = &lines[lines.len().saturating_sub(LOG_LINES)..];
                let end = end.iter().map(|line| crate::base::secret::scrub(line));
                error.evidence([format!("the end of {log}:")]).evidence(end)
            }
            None => error,
        })
    }
}

fn command(
    workspace: &Workspace,
    workload: &str,
    tables: &BTreeSet<String>,
    formats: &[Format],
) -> Command {
    let mut command = (workspace.checkout.script(LOAD_DATA)).args(["--workloads", workload]);
    if !tables.is_empty() {
        command = command.args(["--table_names", &tables.iter().join(",")]);
    }
    (command.args(["--table_formats", &formats.iter().join(",")]))
        .arg_if(workspace.force, "--force_reload")
        .env("PYTHONUNBUFFERED", "1")
}

/// The words of a list, whatever their case and the blanks around them.
fn typed(words: &[String]) -> impl Iterator<Item = String> {
    let words = words.iter().map(|word| word.trim().to_lowercase());
    words.filter(|word| !word.is_empty())
}

/// A dataset's name stands for its main workload.
fn find_workload(checkout: &Checkout, name: &str) -> Result<Workload> {
    let mut all = Workload::all(checkout);
    let by_name = all.iter().position(|it| it.name == name);
    match by_name.or_else(|| all.iter().position(|it| it.dataset == name)) {
        Some(index) => Ok(all.swap_remove(index)),
        None => {
            let names = all.iter().flat_map(|it| [&it.name, &it.dataset]);
            Err(unknown("workload", name, names.cloned()))
        }
    }
}

/// The database in `functional.alltypes` is passed over.
fn find_table(dataset: &Dataset, name: &str) -> Result<String> {
    let name = name.rsplit('.').next().unwrap_or(name);
    match dataset.has(name) {
        true => Ok(name.to_owned()),
        false => Err(unknown("table", name, dataset.tables().map(Into::into))),
    }
}

/// `parquet` stands for the first known format of that kind.
fn find_format(known: &[Format], name: &str) -> Result<Format> {
    let parsed = Format::parse(name);
    let is_it = |it: &&Format| it.file == name || Some(*it) == parsed.as_ref();
    known.iter().find(is_it).cloned().ok_or_else(|| {
        let names = known
            .iter()
            .flat_map(|it| [it.file.clone(), it.to_string()]);
        unknown("format", name, names)
    })
}

fn unknown(kind: &str, name: &str, known: impl Iterator<Item = String>) -> Error {
    let known: BTreeSet<String> = known.collect();
    let hint = match known.len() {
        0 => format!("this checkout's testdata/ defines no {kind}"),
        1..=MOST_LISTED => format!("choose from {}", known.iter().join(", ")),
        _ => format!("testdata/ defines each {kind}"),
    };
    let error = Error::usage(format!("there is no {kind} `{name}`")).hint(hint);
    error.suggest(name, known.iter().map(String::as_str))
}
