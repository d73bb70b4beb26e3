//! What the checkout's scripts say, read without running them.

use std::path::Path;

use crate::base::files;

/// The text of a script without its comment lines; empty if there is no such script.
pub fn code(root: &Path, script: &str) -> String {
    let text = files::read_lossy(&root.join(script));
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
}
