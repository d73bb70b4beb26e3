//! What the checkout's scripts say, read without running them.

use std::path::Path;

/// The text of a script without its comment lines; empty if there is no such script.
pub fn code(root: &Path, script: &str) -> String {
    let bytes = std::fs::read(root.join(script)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
}
