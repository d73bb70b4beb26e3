//! What make is asked for, and its parts in the tree as it is now configured.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::group::Group;
use super::scripts::record_file;
use crate::base::files::FileState;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;
use crate::tools::cmake::{Generator, RuleId, Rules, Split};

/// Flags after which a target that was reached has really run, by how they start.
const HARMLESS_FLAGS: [&str; 12] = [
    "-j",
    "-l",
    "-k",
    "-v",
    "-s",
    "-O",
    "--jobs",
    "--load-average",
    "--keep-going",
    "--output-sync",
    "--verbose",
    "VERBOSE=",
];

pub struct Build {
    /// With its flags, and no targets.
    pub make: Command,
    pub generator: Generator,
    /// None means `all`.
    pub targets: Vec<String>,
    /// Of Maven's modules, only the frontend and what it uses are wanted.
    pub frontend_only: bool,
    /// The rules, and the state of the file that they were read from. cmake may run after planning.
    rules: Mutex<(Option<FileState>, Arc<Rules>)>,
}

/// The rules, and the build's parts by them.
pub struct Parts {
    pub rules: Arc<Rules>,
    pub split: Split<Group>,
}

impl Build {
    pub fn new(make: Command, targets: Vec<String>, frontend_only: bool) -> Build {
        Build {
            generator: match make.name().as_str() {
                "ninja" => Generator::Ninja,
                _ => Generator::Make,
            },
            make,
            targets,
            frontend_only,
            rules: Mutex::default(),
        }
    }

    /// The groups that can be run apart from the rest. There are none until one of them has a record.
    pub fn groups(&self, checkout: &Checkout) -> Vec<Group> {
        let Some(parts) = self.parts(checkout, &self.targets, |_| true) else {
            return Vec::new();
        };
        let groups: Vec<Group> = parts.split.groups.into_keys().collect();
        let is_known = groups.iter().any(|it| record_file(checkout, *it).exists());
        groups
            .into_iter()
            .filter(|_| is_known && parts.split.is_clean)
            .collect()
    }

    /// `None` if a flag such as `-n` or `-i` leaves it open what make has done.
    pub fn parts(
        &self,
        checkout: &Checkout,
        targets: &[String],
        is_apart: impl Fn(Group) -> bool,
    ) -> Option<Parts> {
        let is_harmless = |word: &String| {
            let mut rests = HARMLESS_FLAGS
                .iter()
                .filter_map(|flag| word.strip_prefix(flag));
            // `-kn` is two flags.
            let is_one =
                |rest: &str| !word.starts_with("-k") && !word.starts_with("-s") || rest.is_empty();
            rests.any(is_one) || word.parse::<f64>().is_ok()
        };
        let inherited = ["MAKEFLAGS", "GNUMAKEFLAGS"]
            .iter()
            .flat_map(|it| checkout.env.words(it));
        let mut flags = self.make.words().split_off(1);
        flags.extend(inherited.map(String::from));
        if !flags.iter().all(is_harmless) {
            return None;
        }
        let state = FileState::of(&checkout.path(self.generator.rules_file()));
        let mut known = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        if known.0 != state {
            *known = (state, Arc::new(Rules::read(&checkout.root, self.generator)));
        }
        let group_of =
            |target: &str, command: &str| Group::of(target, command).filter(|it| is_apart(*it));
        Some(Parts {
            split: Split::new(&known.1, targets, group_of),
            rules: Arc::clone(&known.1),
        })
    }
}

impl Parts {
    /// The code generators, which run before Maven.
    pub fn for_maven(&self) -> BTreeSet<RuleId> {
        let maven = self.split.groups.get(&Group::Maven);
        maven.map(|maven| maven.needs.clone()).unwrap_or_default()
    }

    /// All that is in no group, but for what `done` has built.
    pub fn rest(&self, done: &BTreeSet<RuleId>) -> BTreeSet<RuleId> {
        let needs = self.split.groups.values().flat_map(|group| &group.needs);
        let goals = needs.chain(&self.split.rest).copied().collect();
        self.rules.fewest(&goals, done)
    }
}
