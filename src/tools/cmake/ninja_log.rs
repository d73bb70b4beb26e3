//! `.ninja_log` says how long each output took, and `build.ninja` what kind of work that was.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::files::read_if_present;
use crate::base::paths::resolve;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    Compile,
    Link,
    Custom,
}

/// One command of the build, named by its first output.
#[derive(Debug)]
pub struct Edge {
    pub output: PathBuf,
    pub kind: EdgeKind,
    pub seconds: f64,
}

pub fn read(root: &Path) -> Result<Vec<Edge>> {
    let text = |name: &str| -> Result<String> {
        let bytes = read_if_present(&root.join(name))?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let log = text(".ninja_log")?;
    if !log.is_empty() && !log.starts_with("# ninja log v") {
        return Err(
            Error::failed(format!("{}/.ninja_log is not a ninja log", root.display()))
                .hint("if it is damaged, the next build replaces it"),
        );
    }
    // The log only grows: a later line replaces an earlier one for the same output.
    let seconds: HashMap<&str, f64> = log.lines().filter_map(log_entry).collect();

    // Going by the manifest drops outputs that no longer exist, and counts a command once.
    let mut seen = HashSet::new();
    let manifest = text("build.ninja")?;
    let edges = manifest
        .lines()
        .filter_map(statement)
        .filter_map(|(output, kind)| {
            let seconds = *seconds.get(output.as_str())?;
            let output = resolve(root, Path::new(&output));
            seen.insert(output.clone()).then_some(Edge {
                output,
                kind,
                seconds,
            })
        });
    Ok(edges.collect())
}

/// A line is start and end in milliseconds, a time stamp, the output and a hash.
fn log_entry(line: &str) -> Option<(&str, f64)> {
    let [start, end, _, output, _] = line.split('\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    let millis = end.parse::<u64>().ok()?.checked_sub(start.parse().ok()?)?;
    Some((output, millis as f64 / 1000.0))
}

/// The first output of a `build OUTPUTS: RULE INPUTS` line, and the kind that CMake's rule implies.
fn statement(line: &str) -> Option<(String, EdgeKind)> {
    let mut chars = line.strip_prefix("build ")?.chars();
    let mut output = String::new();
    let mut first = true;
    loop {
        match chars.next()? {
            ':' => break,
            ' ' => first = false,
            '$' => output.extend(chars.next().filter(|_| first)),
            other => output.extend(first.then_some(other)),
        }
    }
    // The target's name follows the two underscores.
    let rule = chars.as_str().split_whitespace().next()?;
    let rule = rule.split("__").next()?;
    let kind = match rule {
        "CUSTOM_COMMAND" => EdgeKind::Custom,
        _ if rule.ends_with("_COMPILER") => EdgeKind::Compile,
        _ if rule.ends_with("_LINKER") => EdgeKind::Link,
        _ => return None,
    };
    Some((output, kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_time_of_each_current_command_counts() {
        let root = tempfile::tempdir().unwrap();
        let manifest = "build a$ b.o: CXX_COMPILER__x_LINKER_Debug a.cc\n\
                        build gen.h gen.cc | ${dir}gen.h: CUSTOM_COMMAND in\n\
                        build x: CXX_EXECUTABLE_LINKER__x_Debug a$ b.o\n\
                        build all: phony x\n";
        let log = "# ninja log v7\n0\t9000\t1\ta b.o\th\n0\t50\t1\tgone.o\th\n\
                   5\t505\t1\tgen.h\th\n5\t505\t1\tgen.cc\th\n0\t2000\t1\ta b.o\th\n\
                   10\t110\t1\tx\th\n10\t99";
        std::fs::write(root.path().join("build.ninja"), manifest).unwrap();
        std::fs::write(root.path().join(".ninja_log"), log).unwrap();
        let edges: Vec<_> = read(root.path()).unwrap();
        let edges: Vec<_> = edges
            .into_iter()
            .map(|e| (e.output, e.kind, e.seconds))
            .collect();
        let expected = [
            (root.path().join("a b.o"), EdgeKind::Compile, 2.0),
            (root.path().join("gen.h"), EdgeKind::Custom, 0.5),
            (root.path().join("x"), EdgeKind::Link, 0.1),
        ];
        assert_eq!(edges, expected);
    }
}
