//! The tables and formats of one call of the loader, completed with all that they are made from.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::dataset::Dataset;
use super::format::Format;
use super::sources::{Source, Sources};
use super::workload::Workload;
use crate::impala::checkout::Checkout;

/// The loader makes each of the tables in each of the formats, where it can.
pub struct Selection {
    pub workload: String,
    pub dataset: Dataset,
    /// All that the dataset's tables can be made in.
    pub known_formats: Vec<Format>,
    pub tables: BTreeSet<String>,
    pub formats: Vec<Format>,
}

impl Selection {
    pub fn empty(checkout: &Checkout, workload: &Workload) -> Selection {
        let dataset = Dataset::read(checkout, &workload.dataset);
        let mut known_formats = workload.formats();
        known_formats.extend(dataset.special_formats().cloned());
        Selection {
            workload: workload.name.clone(),
            dataset,
            known_formats: known_formats.into_iter().unique().collect(),
            tables: BTreeSet::new(),
            formats: Vec::new(),
        }
    }

    /// What the loader will make.
    pub fn made(&self) -> impl Iterator<Item = (&String, &Format)> {
        let pairs = self.tables.iter().cartesian_product(&self.formats);
        pairs.filter(|(table, format)| self.dataset.makes(table, format))
    }

    pub fn is_made(&self, table: &str) -> bool {
        (self.formats.iter()).any(|it| self.dataset.makes(table, it))
    }

    /// The most usual format in which the table can be made.
    pub fn first_format(&self, table: &str) -> Option<&Format> {
        (self.known_formats.iter()).find(|it| self.dataset.makes(table, it))
    }

    /// A format in which none of the tables is made would only start a service, or copy the sources.
    pub fn drop_idle_formats(&mut self) {
        let used: Vec<Format> = self.made().map(|(_, format)| format.clone()).collect();
        self.formats.retain(|format| used.contains(format));
    }

    /// Adds the sources. Returns the calls in their order: those for other datasets, and then this one.
    pub fn complete(self, checkout: &Checkout) -> Vec<Selection> {
        let mut others = Workload::all(checkout);
        let mut calls = vec![self];
        let mut next = 0;
        while let Some(call) = calls.get_mut(next) {
            let foreign = call.add_sources(checkout);
            others.retain(|it| it.dataset != call.dataset.name);
            for workload in others.iter().unique_by(|it| &it.dataset) {
                let is_its = |it: &&Source| {
                    (it.database.as_ref()).is_some_and(|name| name.starts_with(&workload.dataset))
                };
                if foreign.iter().any(|it| is_its(&it)) {
                    let mut other = Selection::empty(checkout, workload);
                    (foreign.iter().filter(is_its)).for_each(|it| other.add(it));
                    calls.extend((!other.tables.is_empty()).then_some(other));
                }
            }
            next += 1;
        }
        calls.reverse();
        calls
    }

    /// Returns the sources that are not this dataset's.
    fn add_sources(&mut self, checkout: &Checkout) -> Vec<Source> {
        self.add_format(Format::text());
        loop {
            let sources = Sources::new(checkout, &self.dataset, &self.known_formats);
            let found = (self.made()).flat_map(|(table, format)| sources.of(table, format));
            let mut found: Vec<Source> = found.collect();
            // A new format also makes the other tables, which then have sources of their own.
            let before = self.tables.len() + self.formats.len();
            found.iter().for_each(|source| self.add(source));
            if self.tables.len() + self.formats.len() == before {
                self.drop_idle_formats();
                found.retain(|source| self.format_of(source).is_none());
                return found;
            }
        }
    }

    fn add(&mut self, source: &Source) {
        let format = self.format_of(source).cloned();
        if let Some(format) = format.filter(|it| self.dataset.makes(&source.table, it)) {
            self.tables.insert(source.table.clone());
            self.add_format(format);
        }
    }

    fn add_format(&mut self, format: Format) {
        if !self.formats.contains(&format) {
            self.formats.insert(0, format);
        }
    }

    fn format_of(&self, source: &Source) -> Option<&Format> {
        let mut formats = self.formats.iter().chain(&self.known_formats);
        formats.find(|format| match &source.database {
            Some(database) => format.database(&self.dataset.name) == *database,
            None => self.dataset.makes(&source.table, format),
        })
    }
}
