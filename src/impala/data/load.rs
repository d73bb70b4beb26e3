//! What `data load` is to do: the names that the user typed, checked and completed.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::dataset::Dataset;
use super::format::Format;
use super::loader::{CheckTables, Loader};
use super::selection::Selection;
use super::workload::Workload;
use crate::base::error::{Context, Error, Result};
use crate::impala::checkout::Checkout;
use crate::impala::cluster::ClusterTable;
use crate::impala::names::LOAD_DATA;
use crate::impala::workspace::Workspace;

/// Above this many, the known names are no help in a hint.
const MOST_LISTED: usize = 30;
/// Each of these formats is stored by the service of its name.
const SERVED_FORMATS: [&str; 2] = ["kudu", "hbase"];

pub struct Load {
    /// In the order in which they must run.
    pub loaders: Vec<Loader>,
    pub check: CheckTables,
    /// Those that store some of the formats.
    pub services: Vec<&'static str>,
    pub needs_generated_files: bool,
    /// How it differs from what was asked for.
    pub warnings: Vec<String>,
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
        for (option, words) in [("--tables", tables), ("--formats", formats)] {
            if !words.is_empty() && typed(words).next().is_none() {
                let hint = format!("name some, or leave {option} out to load all the usual ones");
                return Err(Error::usage(format!("{option} is empty")).hint(hint));
            }
        }
        let workload = find_workload(checkout, workload)?;
        let mut selection = Selection::empty(checkout, &workload);
        if selection.dataset.tables().next().is_none() {
            let message = format!("{LOAD_DATA} has no tables for {}", workload.name);
            return Err(Error::usage(message).hint("only the full load makes them: `-testdata`"));
        }
        let named = typed(tables).map(|it| find_table(&selection.dataset, &it));
        let named_tables: BTreeSet<String> = named.collect::<Result<_>>()?;
        let named = typed(formats).map(|it| find_format(&selection.known_formats, &it));
        let named_formats: Vec<Format> = named.collect::<Result<_>>()?;

        let (services, mut warnings) = (ClusterTable::of(workspace)?, Vec::new());
        selection.tables = match named_tables.is_empty() {
            true => selection.dataset.tables().map(Into::into).collect(),
            false => named_tables.clone(),
        };
        selection.formats = named_formats.iter().unique().cloned().collect();
        if named_formats.is_empty() {
            selection.formats = workload.core_formats();
            warnings.extend(drop_unserved(&mut selection, &services));
        }
        for table in &named_tables {
            find_a_format(&mut selection, table, !named_formats.is_empty())?;
        }
        let unmade = (named_tables.iter().cartesian_product(&named_formats))
            .filter(|(table, format)| !selection.dataset.makes(table, format));
        warnings.extend(unmade.map(|(table, it)| format!("{table} is not made in {it}")));

        let (tables, formats) = (selection.tables.clone(), selection.formats.clone());
        selection.drop_idle_formats();
        let calls = selection.complete(checkout);
        warnings.extend(additions(&calls, &workload, &tables, &formats));
        let load = Load::of(&calls, &workload, workspace, warnings);
        for service in &load.services {
            (services.named(service)).context(format!("tables would be made in {service}"))?;
        }
        Ok(load)
    }

    fn of(
        calls: &[Selection],
        workload: &Workload,
        workspace: &Workspace,
        warnings: Vec<String>,
    ) -> Load {
        let loader = |call: &Selection| {
            let force = workspace.force && call.workload == workload.name;
            Loader::new(&workspace.checkout, call, force)
        };
        let mut made = BTreeSet::new();
        for call in calls {
            let database = |format: &Format| format.database(&call.dataset.name);
            made.extend((call.made()).map(|(table, it)| format!("{}.{table}", database(it))));
        }
        let formats = || calls.iter().flat_map(|call| &call.formats);
        Load {
            loaders: calls.iter().map(loader).collect(),
            check: CheckTables(made),
            services: (SERVED_FORMATS.into_iter())
                .filter(|service| formats().any(|it| it.file == *service))
                .collect(),
            needs_generated_files: (calls.iter())
                .any(|call| call.dataset.reads_generated_files(&call.tables)),
            warnings,
        }
    }
}

/// Drops the formats whose service this cluster lacks, with a warning for each that had a table.
fn drop_unserved(selection: &mut Selection, services: &ClusterTable) -> Vec<String> {
    let is_unserved = |it: &Format| {
        SERVED_FORMATS.contains(&it.file.as_str()) && services.get(&it.file).is_none()
    };
    let unserved = selection.made().map(|(_, format)| format);
    let warnings = (unserved.filter(|it| is_unserved(it)).unique())
        .map(|it| format!("leaving out {it}: this cluster has no {}", it.file))
        .collect();
    selection.formats.retain(|it| !is_unserved(it));
    warnings
}

/// Adds a format for a table that is made in none of the usual ones. Named formats are final.
fn find_a_format(selection: &mut Selection, table: &str, are_named: bool) -> Result<()> {
    if selection.is_made(table) {
        return Ok(());
    }
    let error = Error::usage(format!("{table} is not made in these formats"));
    match selection.first_format(table).cloned() {
        None => Err(error),
        Some(format) if are_named => Err(error.hint(format!("add {format} to --formats"))),
        Some(format) => {
            selection.formats.push(format);
            Ok(())
        }
    }
}

/// Names what `calls` load besides `tables` and `formats` of `workload`.
fn additions(
    calls: &[Selection],
    workload: &Workload,
    tables: &BTreeSet<String>,
    formats: &[Format],
) -> Option<String> {
    let mut added = Vec::new();
    for call in calls {
        if call.workload == workload.name {
            added.extend((call.tables.difference(tables)).map(|it| format!("table {it}")));
            let others = call.formats.iter().filter(|it| !formats.contains(it));
            added.extend(others.map(|it| format!("format {it}")));
        } else {
            let (dataset, tables) = (&call.dataset.name, call.tables.iter().join(" "));
            added.push(format!("{tables} of {dataset}"));
        }
    }
    let added = Some(added.join(", ")).filter(|it| !it.is_empty())?;
    Some(format!("also loading what these are made from: {added}"))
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
