//! The tables that a table is made from, as the schema template and the loader's code name them.

use regex::regex;

use super::dataset::Dataset;
use super::definition::Definition;
use super::format::Format;
use crate::impala::checkout::Checkout;
use crate::impala::names::{GENERATE_STATEMENTS, WAREHOUSE};
use crate::services::script;

pub struct Source {
    pub table: String,
    /// `None` if the table's files will do, in whatever format it is made.
    pub database: Option<String>,
}

pub struct Sources<'a> {
    dataset: &'a Dataset,
    formats: &'a [Format],
    /// The code that turns the template into statements.
    generator: String,
}

impl<'a> Sources<'a> {
    /// `formats` are all that the dataset knows.
    pub fn new(checkout: &Checkout, dataset: &'a Dataset, formats: &'a [Format]) -> Sources<'a> {
        Sources {
            dataset,
            formats,
            generator: script::code(&checkout.root, GENERATE_STATEMENTS),
        }
    }

    /// It may also list names that only look like a table's, such as `t.id`.
    pub fn of(&self, table: &str, format: &Format) -> Vec<Source> {
        let mut sources = self.named_in(&self.special_cases(table), table, format);
        for definition in (self.dataset.definitions.iter()).filter(|it| it.table == table) {
            let code = definition.code(format);
            sources.extend(self.named_in(&code, table, format));
            if !definition.has_load() {
                sources.extend(paths(&code).flat_map(|path| self.owners_of(path)));
            }
        }
        sources
    }

    /// The generator's functions that single the table out by its name.
    fn special_cases(&self, table: &str) -> String {
        let quoted = [format!("'{table}'"), format!("\"{table}\"")];
        let names_it = |function: &&str| quoted.iter().any(|it| function.contains(it));
        self.generator.split("\ndef ").filter(names_it).collect()
    }

    /// `{db_name}{db_suffix}.birds`, `functional_parquet.birds` and the like.
    fn named_in(&self, code: &str, table: &str, format: &Format) -> Vec<Source> {
        let name = &self.dataset.name;
        let code = (code.replace("{db_name}{db_suffix}", &format.database(name)))
            .replace("{db_name}", name)
            .replace("{scale_factor}", "")
            .replace("{table_name}", table)
            .to_lowercase();
        let source = |found: regex::Captures| Source {
            database: Some(found[1].to_owned()),
            table: found[2].to_owned(),
        };
        let qualified = regex!(r"\b(\w+)\.(\w+)");
        qualified.captures_iter(&code).map(source).collect()
    }

    /// The tables whose commands upload to `path`, or whose own directory is in it.
    fn owners_of(&self, path: &str) -> Vec<Source> {
        let uploads = |it: &Definition| it.commands().flat_map(|it| paths(it)).any(|it| it == path);
        let mut owners = Vec::new();
        for definition in &self.dataset.definitions {
            let table = &definition.table;
            let owner = |database| Source {
                table: table.clone(),
                database,
            };
            if uploads(definition) {
                owners.push(owner(None));
            }
            // The directory is named after the table, with the suffix of the format's database.
            for suffix in path.split('/').filter_map(|dir| dir.strip_prefix(table)) {
                let format = self.formats.iter().find(|it| it.database("") == suffix);
                owners.extend(format.map(|it| owner(Some(it.database(&self.dataset.name)))));
            }
        }
        owners
    }
}

/// The paths in the warehouse that `code` names, from the warehouse's top.
fn paths(code: &str) -> impl Iterator<Item = &str> {
    let in_path = |c: char| !c.is_whitespace() && !"'\";".contains(c);
    (code.split(WAREHOUSE).skip(1))
        .filter_map(move |rest| rest.strip_prefix('/')?.split(|c| !in_path(c)).next())
        .map(|path| path.trim_end_matches('/'))
        .filter(|path| !path.is_empty())
}
