//! The custom commands that generate files, read from what cmake wrote for ninja or make.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::build::Generator;
use super::target_dirs;
use crate::base::files::read_lossy;
use crate::base::paths::{physical, resolve};

/// One custom command. Its paths start at the top of the tree, if they are in it.
#[derive(Debug)]
pub struct CustomCommand {
    /// What to ask make or ninja for, to have it run.
    pub goal: String,
    pub outputs: Vec<PathBuf>,
    pub inputs: Vec<PathBuf>,
}

pub fn read(root: &Path, generator: Generator) -> Vec<CustomCommand> {
    let real_root = physical(root);
    let paths = |words: &str| -> Vec<PathBuf> {
        let words = words.split_whitespace().filter(|word| *word != "|");
        let inside = |path: PathBuf| {
            let mut roots = [root, &real_root].into_iter();
            let inside = roots.find_map(|root| path.strip_prefix(root).ok());
            inside.unwrap_or(&path).to_owned()
        };
        (words.map(|word| inside(resolve(root, Path::new(word))))).collect()
    };
    let mut commands = Vec::new();
    let mut add = |goal: &str, outputs: &str, inputs: &str| {
        // CMake's own rules, for objects, links and targets, all name a file of its own.
        if !outputs.contains("CMakeFiles/") && !inputs.contains("CMakeFiles/") {
            commands.push(CustomCommand {
                goal: goal.to_owned(),
                outputs: paths(outputs),
                inputs: paths(inputs),
            });
        }
    };
    match generator {
        Generator::Ninja => {
            let text = read_lossy(&root.join(generator.rules_file()));
            let rules = text.lines().filter_map(|it| it.strip_prefix("build "));
            for (outputs, inputs) in rules.filter_map(|it| it.split_once(": CUSTOM_COMMAND ")) {
                let goal = outputs.split(' ').next().unwrap_or_default();
                // What follows `||` only has to be built first.
                add(goal, outputs, inputs.split("||").next().unwrap_or_default());
            }
        }
        Generator::Make => {
            for (target, dir) in target_dirs::read(root) {
                let text = read_lossy(&dir.join("build.make"));
                for (output, inputs) in prerequisites(&text) {
                    add(&target, output, &inputs);
                }
            }
        }
    }
    commands
}

/// CMake writes a line for each prerequisite. A goal with no directory is a second name of a target.
fn prerequisites(makefile: &str) -> BTreeMap<&str, String> {
    let mut rules: BTreeMap<&str, String> = BTreeMap::new();
    let lines = makefile.lines().filter(|it| !it.starts_with(['#', '\t']));
    for (goal, input) in lines.filter_map(|line| line.split_once(": ")) {
        if goal.contains('/') {
            rules.entry(goal).or_default().extend([input, " "]);
        }
    }
    rules
}
