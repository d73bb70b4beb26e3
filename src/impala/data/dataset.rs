//! A dataset's tables, as its schema template and its constraints define them.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;

use super::format::Format;
use super::workload::field;
use crate::base::files;
use crate::impala::checkout::Checkout;
use crate::impala::names::{DATASETS, GENERATED_DATA, IMPALA_DATASET_DIR};

pub struct Dataset {
    name: String,
    /// Each table's section of the template.
    sections: BTreeMap<String, String>,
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
        let mut sections = BTreeMap::<String, String>::new();
        for section in read(&format!("{name}_schema_template.sql")).split("\n====") {
            let table_name = regex!(r"(?m)^---- BASE_TABLE_NAME\s+(?:--.*\s+)*(\w+)");
            if let Some(found) = table_name.captures(section) {
                *sections.entry(found[1].to_lowercase()).or_default() += section;
            }
        }
        let constraint = |line: &str| {
            Some(Constraint {
                table: field(line, "table_name")?.to_lowercase(),
                kind: field(line, "constraint")?.to_owned(),
                format: Format::parse(field(line, "table_format")?)?,
            })
        };
        Dataset {
            name: name.to_owned(),
            sections,
            constraints: (read("schema_constraints.csv")
                .lines()
                .filter_map(constraint))
            .collect(),
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.sections.keys().map(String::as_str)
    }

    pub fn has(&self, table: &str) -> bool {
        self.sections.contains_key(table)
    }

    /// The loader passes over a table in a format that its constraints forbid, and still succeeds.
    pub fn allows(&self, table: &str, format: &Format) -> bool {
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

    /// `tables`, and all that their statements read. Also the databases that those are read from.
    pub fn with_sources(&self, tables: &[String]) -> (BTreeSet<String>, BTreeSet<String>) {
        let (mut found, mut databases) = (BTreeSet::new(), BTreeSet::new());
        let mut unread = tables.to_vec();
        while let Some(table) = unread.pop() {
            let Some(section) = self.sections.get(&table).filter(|_| found.insert(table)) else {
                continue;
            };
            // `{db_name}{db_suffix}.alltypes` or `functional_parquet.alltypes`.
            let qualified = regex!(r"([\w{}]+)\.(\w+)");
            for name in qualified.captures_iter(section) {
                let database = name[1].replace("{db_name}", &self.name);
                let table = name[2].to_lowercase();
                if database.starts_with(&self.name) && self.has(&table) {
                    databases.insert(database);
                    unread.push(table);
                }
            }
        }
        (found, databases)
    }

    /// Whether one of `tables` is filled from the files that bin/create_testdata.sh generates.
    pub fn reads_generated_files(&self, tables: &BTreeSet<String>) -> bool {
        (self.sections.iter())
            .filter(|(table, _)| tables.is_empty() || tables.contains(*table))
            .any(|(_, section)| section.contains(GENERATED_DATA))
    }
}
