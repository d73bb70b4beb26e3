//! Picks the cause and the frames out of a JVM's report of its crash.

use std::path::Path;

use crate::base::error::Result;

/// The paragraphs that are about the thread that crashed start a line with one of these.
const HEADINGS: [&str; 4] = [
    "Current thread",
    "Native frames:",
    "Java frames:",
    "siginfo:",
];
/// From here on the header is advice on where to report the crash.
const ADVICE: [&str; 3] = [
    "# If you would like",
    "# Possible reasons",
    "# No core dump",
];

pub fn stack(file: &Path) -> Result<Vec<String>> {
    let bytes = fs_err::read(file)?;
    let text = String::from_utf8_lossy(&bytes);
    let starts_with = |line: &str, any: &[&str]| any.iter().any(|it| line.starts_with(it));
    let header = (text.lines())
        .take_while(|line| line.starts_with('#') && !starts_with(line, &ADVICE))
        .map(|line| line.trim_start_matches('#').trim());
    let mut stack: Vec<&str> = header.filter(|line| !line.is_empty()).collect();
    let mut is_wanted = false;
    for line in text.lines() {
        if starts_with(line, &HEADINGS) {
            is_wanted = true;
            stack.push("");
        }
        is_wanted &= !line.trim().is_empty();
        stack.extend(is_wanted.then_some(line));
    }
    Ok(stack.into_iter().map(Into::into).collect())
}
