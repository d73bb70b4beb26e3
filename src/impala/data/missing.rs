//! From a failure's message to the `data load` that supplies the table which it misses.

use std::sync::LazyLock;

use regex::{Regex, regex};

use super::dataset::Dataset;
use super::format::Format;
use super::workload::Workload;
use crate::impala::checkout::Checkout;

/// Impala's words, then the metastore's.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)
          (?: Could\ not\ resolve\ (?:table\ reference|path) | Table\ does\ not\ exist
            | Table\ not\ found ) :\ \\?'? (?<table> \w+ (?:\.\w+)* )
        | Database\ does\ not\ exist :\ \\?'? (?<database> \w+ )
        | (?<qualified> \w+\.\w+ ) \ table\ not\ found",
    )
    .expect("a valid pattern")
});

/// `failure` is a test's name and what it printed. `None` unless a dataset defines what it misses.
pub fn load_command(checkout: &Checkout, failure: &str) -> Option<String> {
    // In the name of an end-to-end test, whose queries leave the database out.
    let vector = regex!(r"table_format: ([\w/]+)")
        .captures(failure)
        .and_then(|it| Format::parse(&it[1]));
    // A test that expects such an error quotes it too, so the first that can be loaded counts.
    MISSING.captures_iter(failure).find_map(|found| {
        let table = found.name("table").or(found.name("qualified"));
        let name = table.or(found.name("database"))?.as_str().to_lowercase();
        let mut parts = name.split('.');
        let (database, table) = match (parts.next(), parts.next()) {
            (only, None) if table.is_some() => (None, only),
            both => both,
        };
        let mut workloads = Workload::all(checkout).into_iter();
        workloads.find_map(|it| supply(checkout, &it, database, table, vector.as_ref()))
    })
}

fn supply(
    checkout: &Checkout,
    workload: &Workload,
    database: Option<&str>,
    table: Option<&str>,
    vector: Option<&Format>,
) -> Option<String> {
    let dataset = Dataset::read(checkout, &workload.dataset);
    let mut formats = workload.formats();
    formats.extend(dataset.special_formats().cloned());
    let format = formats.iter().find(|format| {
        let is_meant = match database {
            Some(database) => format.database(&workload.dataset) == database,
            None => vector.is_none_or(|vector| vector == *format),
        };
        is_meant && table.is_none_or(|it| dataset.makes(it, format))
    })?;
    dataset.tables().next()?;
    let tables = table.map(|table| format!(" --tables {table}"));
    let (workload, tables) = (&workload.name, tables.unwrap_or_default());
    Some(format!(
        "buildall data load {workload}{tables} --formats {format}"
    ))
}
