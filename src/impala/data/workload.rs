//! The checkout's workloads: the dataset that each reads, and the formats that it is tested in.

use std::path::PathBuf;

use super::format::Format;
use crate::base::files;
use crate::impala::checkout::Checkout;
use crate::impala::names::{IMPALA_WORKLOAD_DIR, WORKLOADS};

pub struct Workload {
    pub name: String,
    pub dataset: String,
    dir: PathBuf,
}

impl Workload {
    /// First those that Impala's own load uses: the `-query` one, or the one named for its dataset.
    pub fn all(checkout: &Checkout) -> Vec<Workload> {
        let top =
            (checkout.env.path(IMPALA_WORKLOAD_DIR)).unwrap_or_else(|| checkout.path(WORKLOADS));
        let mut all: Vec<_> = files::entries(&top).filter_map(Workload::at).collect();
        all.sort_by_key(|it| {
            let is_main = it.name.trim_end_matches("-query") == it.dataset;
            (!is_main, it.name.clone())
        });
        all
    }

    fn at(dir: PathBuf) -> Option<Workload> {
        let name = dir.file_name()?.to_str()?.to_owned();
        let dimensions = files::read_lossy(&dir.join(format!("{name}_dimensions.csv")));
        let dataset = (dimensions.lines()).find_map(|line| field(line, "dataset"))?;
        Some(Workload {
            dataset: dataset.to_owned(),
            name,
            dir,
        })
    }

    /// Those that it loads when none is named.
    pub fn core_formats(&self) -> Vec<Format> {
        self.formats_of("core")
    }

    /// Those of all exploration strategies, the usual ones first.
    pub fn formats(&self) -> Vec<Format> {
        let mut formats = Vec::new();
        for format in ["core", "pairwise", "exhaustive"]
            .map(|it| self.formats_of(it))
            .concat()
        {
            if !formats.contains(&format) {
                formats.push(format);
            }
        }
        formats
    }

    fn formats_of(&self, strategy: &str) -> Vec<Format> {
        let vectors = files::read_lossy(&self.dir.join(format!("{}_{strategy}.csv", self.name)));
        let format = |line: &str| {
            let (file, codec) = (
                field(line, "file_format")?,
                field(line, "compression_codec")?,
            );
            Some(Format::new(file, codec, field(line, "compression_type")))
        };
        vectors.lines().filter_map(format).collect()
    }
}

/// A value in a line of `key: value, key: value`.
pub fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let line = line.split('#').next()?;
    let mut pairs = line.split(',').filter_map(|pair| pair.split_once(':'));
    pairs.find_map(|(name, value)| (name.trim() == key).then(|| value.trim()))
}
