//! Follows symbolic links to a file that need not exist.

use std::path::{Path, PathBuf};

use crate::base::paths::physical;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// What to replace so that `path`, if it is a link, stays one.
pub fn behind_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    physical(&chain.take(MOST_LINKS).last().unwrap_or_default())
}
