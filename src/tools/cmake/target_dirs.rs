//! The directory `CMakeFiles/<target>.dir`, which both generators give each target.

use std::path::{Path, PathBuf};

use crate::base::files::read_lossy;

/// Each target's name and directory. There are none until cmake has run.
pub fn read(root: &Path) -> Vec<(String, PathBuf)> {
    let list = read_lossy(&root.join("CMakeFiles/TargetDirectories.txt"));
    let named = |dir: &str| Some((target_of(Path::new(dir))?.to_owned(), dir.into()));
    list.lines().filter_map(named).collect()
}

/// The target whose directory is `path`, or holds it.
pub fn target_of(path: &Path) -> Option<&str> {
    containing(path)?.file_stem()?.to_str()
}

pub(super) fn containing(path: &Path) -> Option<&Path> {
    (path.ancestors()).find(|dir| dir.parent().is_some_and(|up| up.ends_with("CMakeFiles")))
}
