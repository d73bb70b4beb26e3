//! What the checkout's scripts say, read without running them.

use std::path::Path;

use itertools::Itertools;

use crate::base::files;

/// The text of a script without its comment lines; empty if there is no such script.
pub fn code(root: &Path, script: &str) -> String {
    let text = files::read_lossy(&root.join(script));
    let is_code = |line: &&str| !line.trim_start().starts_with('#');
    text.lines().filter(is_code).join("\n")
}
