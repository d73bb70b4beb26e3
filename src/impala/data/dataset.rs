//! A dataset's tables, as its schema template and its constraints define them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::definition::Definition;
use super::format::Format;
use super::workload::field;
use crate::base::files;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    DATASETS, GENERATED_DATA, IMPALA_DATASET_DIR, IMPALA_HIVE_MAJOR_VERSION,
};

pub struct Dataset {
    pub name: String,
    /// Those for this checkout's version of Hive.
    pub definitions: Vec<Definition>,
    constraints: Vec<Constraint>,
}

struct Constraint {
    table: String,
    kind: String,
    format: Format,
}

impl Dataset {
    pub fn read(checkout: &Checkout, name: &str) -> Dataset {
        let top =
            (checkout.env.path(IMPALA_DATASET_DIR)).unwrap_or_else(|| checkout.path(DATASETS));
        let read = |file: &str| files::read_lossy(&top.join(name).join(file));
        let template = read(&format!("{name}_schema_template.sql"));
        let definitions = (template.split("\n===="))
            .filter_map(Definition::parse)
            .filter(|it| it.suits_hive(checkout.var(IMPALA_HIVE_MAJOR_VERSION)));
        let constraint = |line: &str| {
            Some(Constraint {
                table: field(line, "table_name")?.to_lowercase(),
                kind: field(line, "constraint")?.to_owned(),
                format: Format::parse(field(line, "table_format")?)?,
            })
        };
        Dataset {
            name: name.to_owned(),
            definitions: definitions.collect(),
            constraints: (read("schema_constraints.csv")
                .lines()
                .filter_map(constraint))
            .collect(),
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.definitions.iter().map(|it| it.table.as_str()).unique()
    }

    pub fn has(&self, table: &str) -> bool {
        self.definitions.iter().any(|it| it.table == table)
    }

    /// The loader passes over a table that it cannot make in a format, and still succeeds.
    pub fn makes(&self, table: &str, format: &Format) -> bool {
        let creates = |it: &Definition| it.table == table && it.creates(format);
        self.definitions.iter().any(creates) && self.allows(table, format)
    }

    fn allows(&self, table: &str, format: &Format) -> bool {
        let of_kind = |kind| self.constraints.iter().filter(move |it| it.kind == kind);
        let is_it = |it: &Constraint| it.table == table && it.format == *format;
        let is_limited = |kind, applies: &dyn Fn(&Constraint) -> bool| {
            of_kind(kind).any(applies) && !of_kind(kind).any(is_it)
        };
        !is_limited("restrict_to", &|it| it.table == table)
            && !is_limited("only", &|it| it.format == *format)
            && !of_kind("exclude").any(is_it)
    }

    /// The formats that a table is restricted to, which no exploration strategy need have.
    pub fn special_formats(&self) -> impl Iterator<Item = &Format> {
        self.constraints.iter().map(|it| &it.format)
    }

    /// Whether one of `tables` is filled from the files that bin/create_testdata.sh generates.
    pub fn reads_generated_files(&self, tables: &BTreeSet<String>) -> bool {
        (self.definitions.iter())
            .any(|it| tables.contains(&it.table) && it.mentions(GENERATED_DATA))
    }
}
