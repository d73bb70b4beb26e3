//! `CMakeCache.txt`: how a tree is configured.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::files::read_lossy;

pub const FILE: &str = "CMakeCache.txt";
pub const GENERATOR: &str = "CMAKE_GENERATOR";

pub type Entries = BTreeMap<String, String>;

/// Empty if the tree is not configured.
pub fn read(root: &Path) -> Entries {
    read_lossy(&root.join(FILE))
        .lines()
        .filter_map(entry)
        .collect()
}

/// The entries that these arguments of cmake set.
pub fn set_by(args: &[String]) -> Entries {
    let generator = |arg: &str| Some((GENERATOR.into(), arg.strip_prefix("-G")?.into()));
    let set = |arg: &String| generator(arg).or_else(|| entry(arg.strip_prefix("-D")?));
    args.iter().filter_map(set).collect()
}

/// `NAME=VALUE` or `NAME:TYPE=VALUE`.
fn entry(text: &str) -> Option<(String, String)> {
    let (name, value) = text.split_once('=')?;
    Some((name.split(':').next()?.into(), value.into()))
}
