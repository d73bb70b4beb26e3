//! What depends on what, read from the files that cmake wrote for ninja or make.
//!
//! CMake's file API would not do: it tells neither what `all` builds nor which targets have commands.

use std::collections::HashMap;
use std::path::Path;

use super::build::Generator;
use crate::base::files::read_lossy;

/// A rule's place in [`Rules::list`].
pub type RuleId = usize;

#[derive(Debug, Default)]
pub struct Rule {
    /// What to ask ninja, or make's [`MAKEFILE`], for.
    pub goal: String,
    /// The name of its CMake target, if it stands for the whole of one.
    pub target: Option<String>,
    /// The command of a custom target, which runs in every build.
    pub always_runs: Option<String>,
    /// Whether it does more than name other rules.
    pub has_commands: bool,
    pub needs: Vec<RuleId>,
}

#[derive(Debug, Default)]
pub struct Rules {
    pub list: Vec<Rule>,
    ids: HashMap<String, RuleId>,
}

/// The makefile that has a rule for each target and each directory.
pub const MAKEFILE: &str = "CMakeFiles/Makefile2";

impl Generator {
    /// The file that has the rules, which every cmake run writes again.
    pub fn rules_file(self) -> &'static str {
        match self {
            Generator::Make => MAKEFILE,
            Generator::Ninja => "build.ninja",
        }
    }
}

impl Rules {
    /// Empty if the tree is not configured for `generator`.
    pub fn read(root: &Path, generator: Generator) -> Rules {
        let text = read_lossy(&root.join(generator.rules_file()));
        match generator {
            Generator::Make => Rules::of_make(root, &text),
            Generator::Ninja => Rules::of_ninja(&text),
        }
    }

    /// The rule of a target or of `all`.
    pub fn find(&self, name: &str) -> Option<RuleId> {
        self.ids.get(name).copied()
    }

    fn add(&mut self, rule: Rule) -> RuleId {
        self.ids.insert(rule.goal.clone(), self.list.len());
        self.list.push(rule);
        self.list.len() - 1
    }

    /// A name that no rule makes is a source file.
    fn link<'a>(&mut self, id: RuleId, names: impl Iterator<Item = &'a str>) {
        let needs: Vec<RuleId> = names.filter_map(|name| self.find(name)).collect();
        self.list[id].needs.extend(needs);
    }

    fn of_ninja(text: &str) -> Rules {
        let mut rules = Rules::default();
        let mut inputs = Vec::new();
        for line in text.lines() {
            if let Some(command) = line.strip_prefix("  COMMAND = ") {
                if let Some(rule) = rules.list.last_mut().filter(|rule| rule.target.is_some()) {
                    rule.always_runs = Some(command.replace("$$", "$"));
                }
            } else if let Some((outputs, rest)) = line
                .strip_prefix("build ")
                .and_then(|it| it.split_once(": "))
            {
                let (kind, needs) = rest.split_once(' ').unwrap_or((rest, ""));
                let goal = outputs.split(' ').next().unwrap_or_default();
                // A custom target's command claims to make `CMakeFiles/<target>`, and never does.
                let (dir, name) = goal.rsplit_once('/').unwrap_or_default();
                let is_target = kind == "CUSTOM_COMMAND" && dir.ends_with("CMakeFiles");
                let id = rules.add(Rule {
                    goal: goal.to_owned(),
                    target: is_target.then(|| name.to_owned()),
                    has_commands: kind != "phony",
                    ..Rule::default()
                });
                let others = outputs.split(' ').skip(1).filter(|word| *word != "|");
                rules.ids.extend(others.map(|name| (name.to_owned(), id)));
                inputs.push(needs);
            }
        }
        for (id, needs) in inputs.into_iter().enumerate() {
            rules.link(id, needs.split(' '));
        }
        rules
    }

    fn of_make(root: &Path, text: &str) -> Rules {
        let mut rules = Rules::default();
        let lines = text.lines().filter(|line| !line.starts_with(['#', '\t']));
        let statements: Vec<(&str, &str)> = lines
            .filter_map(|line| line.split_once(':'))
            .filter(|(goal, _)| *goal == "all" || goal.ends_with("/all"))
            .collect();
        for (goal, _) in &statements {
            if rules.find(goal).is_none() {
                let id = rules.add(make_rule(root, goal));
                let target = rules.list[id].target.clone();
                rules.ids.extend(target.map(|target| (target, id)));
            }
        }
        for (goal, needs) in statements {
            rules.link(rules.ids[goal], needs.split(' '));
        }
        rules
    }
}

/// `goal` is `<directory>/all`, or `<directory>/CMakeFiles/<target>.dir/all`, which has its recipes
/// in a makefile of its own.
fn make_rule(root: &Path, goal: &str) -> Rule {
    let mut rule = Rule {
        goal: goal.to_owned(),
        ..Rule::default()
    };
    let Some(stem) = goal.strip_suffix(".dir/all") else {
        return rule;
    };
    rule.target = stem.rsplit('/').next().map(String::from);
    let text = read_lossy(&root.join(format!("{stem}.dir/build.make")));
    let mut made = "";
    for line in text.lines() {
        match line.strip_prefix('\t') {
            None => made = line.split(':').next().unwrap_or_default(),
            Some(_) if made.ends_with("/clean") || made.ends_with("/depend") => {}
            Some(command) => {
                rule.has_commands = true;
                if made == stem {
                    *rule.always_runs.get_or_insert_default() += &format!("{command}\n");
                }
            }
        }
    }
    rule
}
