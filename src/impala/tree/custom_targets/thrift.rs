//! The shell's Python packages that more than one Thrift file writes.
//!
//! Thrift leaves an output alone that would not change, so after a `touch` make runs it in every
//! build. Such a package then holds the code of whichever run ended last, and its content says nothing.

use std::path::PathBuf;

use itertools::Itertools;
use regex::regex;

use crate::base::files::{self, read_lossy};
use crate::base::paths::name_of;
use crate::impala::checkout::Checkout;
use crate::impala::names::{GENERATED_CPP, THRIFT_DIR};

pub struct SharedPackage {
    /// From the shell's directory.
    pub dir: String,
    /// The C++ from the same Thrift files. It changes when they do, and each file has one writer.
    pub cpp: Vec<PathBuf>,
}

pub fn shared_packages(checkout: &Checkout) -> Vec<SharedPackage> {
    let dir_and_prefix = |file: PathBuf| {
        let prefix = format!("{}_", name_of(&file).strip_suffix(".thrift")?);
        let text = read_lossy(&file);
        let namespace = regex!(r"(?m)^namespace\s+py\s+([\w.]+)").captures(&text)?;
        Some((namespace[1].replace('.', "/"), prefix))
    };
    let package = |(dir, prefixes): (String, Vec<String>)| {
        let is_theirs = |file: &PathBuf| prefixes.iter().any(|it| name_of(file).starts_with(it));
        let cpp = files::entries(&checkout.path(GENERATED_CPP)).filter(is_theirs);
        SharedPackage {
            dir,
            cpp: cpp.collect(),
        }
    };
    let sources = files::entries(&checkout.path(THRIFT_DIR));
    let writers = sources.filter_map(dir_and_prefix).into_group_map();
    let shared = writers.into_iter().filter(|(_, all)| all.len() > 1);
    shared.map(package).collect()
}
