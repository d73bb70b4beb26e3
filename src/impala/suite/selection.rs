//! Turns what the user asked to test into the runners to call, and what they need built and started.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use walkdir::WalkDir;

use super::{
    Case, Conditions, Job, Part, RESTARTERS, RUN_ALL_TESTS, Suite, Summary, backend, daemons,
    frontend, pytest,
};
use crate::base::error::{Error, Result};
use crate::base::files::read_lossy;
use crate::impala::checkout::Checkout;

/// The variable by which run-all-tests.sh turns each suite on and off.
const SWITCHES: [(Suite, &str); 5] = [
    (Suite::Be, "BE_TEST"),
    (Suite::Fe, "FE_TEST"),
    (Suite::Ee, "EE_TEST"),
    (Suite::Jdbc, "JDBC_TEST"),
    (Suite::Custom, "CLUSTER_TEST"),
];
const ALL_BUT_TESTS: &str = "notests_all_targets";
/// Signs in a test's source that it needs more than its own process.
const USES_STORAGE: [&str; 3] = ["InProcessImpalaServer", "HdfsFsCache", "hdfs://"];
const USES_IMPALA: [&str; 2] = ["ImpalaJdbcClient", "JdbcTestBase"];
const USES_RANGER: [&str; 3] = ["ranger", "Ranger", "RANGER"];

/// One of N parts of a suite, counted from 1 as Impala's `--shard_tests` does.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .map(|(index, count)| (index.parse(), count.parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index, count })
            }
            _ => Err("write I/N, with I from 1 to N"),
        }
    }
}

impl Shard {
    fn option(self) -> String {
        format!("--shard_tests={}/{}", self.index, self.count)
    }
}

/// Each of these includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Services {
    #[default]
    None,
    /// HDFS and the metastore.
    Storage,
    Minicluster,
    Impala,
}

#[derive(Debug, Default)]
pub struct Needs {
    /// Nothing here means the default target: everything.
    pub targets: BTreeSet<String>,
    pub services: Services,
    /// Whether the minicluster must include Ranger, which is slow to start and seldom used.
    pub ranger: bool,
    /// Whether the Impala that is up is an earlier test run's, with that run's flags.
    pub fresh_impala: bool,
    /// The scripts that the tests may call and that kill processes by name.
    pub killers: BTreeSet<&'static str>,
}

impl Needs {
    fn add<'a>(&mut self, targets: impl IntoIterator<Item = &'a str>, services: Services) {
        self.targets.extend(targets.into_iter().map(Into::into));
        self.services = self.services.max(services);
    }
}

#[derive(Debug, Default)]
pub struct Selection {
    /// A suite without names runs whole; without suites, all do.
    pub suites: BTreeMap<Suite, Vec<String>>,
    pub conditions: Conditions,
    pub shard: Option<Shard>,
    pub earlier: Vec<Case>,
}

impl Selection {
    /// The failures of the `last` run, in one suite or in all.
    pub fn failures(last: &Summary, only: Option<Suite>) -> Self {
        let earlier: Vec<Case> = last.failures().chain(&last.not_rerun).cloned().collect();
        let mut suites: BTreeMap<Suite, Vec<String>> = BTreeMap::new();
        for case in earlier
            .iter()
            .filter(|case| only.is_none_or(|suite| suite == case.suite))
        {
            let Some(selector) = &case.selector else {
                continue;
            };
            let names = suites.entry(case.suite).or_default();
            if !names.contains(selector) {
                names.push(selector.clone());
            }
        }
        Self {
            suites,
            conditions: last.conditions.clone(),
            shard: None,
            earlier,
        }
    }

    pub fn prepare(self, checkout: &Checkout) -> Result<(Job, Needs)> {
        let mut needs = Needs {
            fresh_impala: daemons::are_left_by_tests(checkout)?,
            ..Needs::default()
        };
        let mut parts = Vec::new();
        if self.suites.is_empty() {
            parts.push(self.whole(checkout, None, &mut needs));
        }
        for (&suite, names) in &self.suites {
            if self.shard.is_some() && !matches!(suite, Suite::Ee | Suite::Custom) {
                return Err(
                    Error::usage(format!("the {suite} suite cannot be sharded")).hint(
                        "--shard splits ee and custom; without a suite, shard 1 runs the others",
                    ),
                );
            }
            let whole = names.is_empty() && self.conditions.args.is_empty();
            match suite {
                Suite::Be => parts.extend(self.backend(checkout, names, &mut needs)?),
                _ if whole => parts.push(self.whole(checkout, Some(suite), &mut needs)),
                Suite::Fe | Suite::Jdbc => {
                    parts.extend(self.java(checkout, suite, names, &mut needs))
                }
                _ => parts.push(self.python(checkout, suite, names, &mut needs)?),
            }
        }
        Ok((
            Job {
                parts,
                conditions: self.conditions,
                earlier: self.earlier,
                uses_impala: needs.services == Services::Impala,
            },
            needs,
        ))
    }

    /// Goes through run-all-tests.sh, which knows each version's options and starts Impala itself.
    fn whole(&self, checkout: &Checkout, only: Option<Suite>, needs: &mut Needs) -> Part {
        needs.add(only.map(|_| ALL_BUT_TESTS), Services::Minicluster);
        needs.ranger = true;
        needs.killers.insert(RUN_ALL_TESTS);
        if matches!(only, None | Some(Suite::Fe | Suite::Custom)) {
            needs.killers.extend(RESTARTERS);
        }
        let strategy = self.conditions.strategy.as_deref().unwrap_or("core");
        let mut command = checkout.script(RUN_ALL_TESTS).args(["-e", strategy]);
        let later_shard = self.shard.is_some_and(|shard| shard.index > 1);
        for (suite, switch) in SWITCHES {
            if let Some(only) = only {
                command = command.env(switch, (suite == only).to_string());
            } else if later_shard && !matches!(suite, Suite::Ee | Suite::Custom) {
                command = command.env(switch, "false");
            }
        }
        if let Some(shard) = self.shard {
            // The script's own shards, which it runs in turn, would override ours.
            command = command.env("EE_TEST_SHARDS", "1");
            for name in ["RUN_TESTS_ARGS", "RUN_CUSTOM_CLUSTER_TESTS_ARGS"] {
                let others = checkout.var(name).unwrap_or_default();
                command = command.env(name, format!("{others} {}", shard.option()).trim_start());
            }
        }
        Part::Script(command)
    }

    fn backend(
        &self,
        checkout: &Checkout,
        names: &[String],
        needs: &mut Needs,
    ) -> Result<Vec<Part>> {
        if names.is_empty() && !self.conditions.args.is_empty() {
            return Err(
                Error::usage("CTest passes no arguments on to the whole be suite")
                    .hint("name a test program: buildall test be NAME -- ARGS"),
            );
        }
        if names.is_empty() {
            needs.add(["be-test", "java"], Services::Storage);
            return Ok(vec![Part::Script(
                checkout.script("bin/run-backend-tests.sh"),
            )]);
        }
        let mut programs: BTreeMap<&str, Vec<Option<&str>>> = BTreeMap::new();
        for (program, filter) in names.iter().map(|name| backend::split(name)) {
            programs.entry(program).or_default().push(filter);
        }
        // Every test program needs the class path, but Maven is too slow to run for each edit.
        if !checkout.path("fe/target/dependency").exists() {
            needs.add(["java"], Services::None);
        }
        let mut parts = Vec::new();
        for (program, filters) in programs {
            if program.is_empty() || program.starts_with('-') {
                return Err(Error::usage(format!(
                    "`{program}` is not the name of a test program"
                )));
            }
            let source = find(&checkout.path("be/src"), &format!("{program}.cc"));
            let storage = source.is_some_and(|source| mentions(&source, &USES_STORAGE));
            needs.add(
                [program],
                if storage {
                    Services::Storage
                } else {
                    Services::None
                },
            );
            needs.add(
                crate::impala::tree::companion_of(checkout, program),
                Services::None,
            );
            // A name without a filter means the whole program.
            let filters: Option<Vec<&str>> = filters.into_iter().collect();
            parts.push(Part::Backend {
                program: program.to_owned(),
                filter: filters.map(|all| all.join(":")),
                args: self.conditions.args.clone(),
            });
        }
        Ok(parts)
    }

    fn java(
        &self,
        checkout: &Checkout,
        suite: Suite,
        names: &[String],
        needs: &mut Needs,
    ) -> Vec<Part> {
        let frontend_dir = checkout.path("fe");
        let others = checkout
            .path("java")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let modules: Vec<PathBuf> = std::iter::once(frontend_dir.clone())
            .chain(others.map(|dir| dir.path()))
            .collect();
        let locate = |selector: &str| {
            let name = frontend::source_name(selector);
            modules
                .iter()
                .find_map(|dir| Some((dir, find(&dir.join("src/test"), &name)?)))
        };

        let mut by_module: BTreeMap<&PathBuf, Vec<String>> = BTreeMap::new();
        let mut uses_impala = suite == Suite::Jdbc || names.is_empty();
        let mut restarts = suite == Suite::Fe && names.is_empty();
        for name in names {
            let name = name
                .rsplit('/')
                .next()
                .unwrap_or(name)
                .trim_end_matches(".java");
            let found = locate(name);
            let selector = match (suite, &found) {
                (Suite::Jdbc, None) if !name.contains(['#', '.']) => {
                    format!("{}#{name}", frontend::JDBC_CLASS)
                }
                _ => name.to_owned(),
            };
            needs.ranger |= locate(&selector).is_none_or(|(_, file)| mentions(&file, &USES_RANGER));
            let module = found.as_ref().map_or(&frontend_dir, |(module, _)| module);
            by_module.entry(module).or_default().push(selector);
            uses_impala |= found
                .as_ref()
                .is_some_and(|(_, source)| mentions(source, &USES_IMPALA));
            // A pattern may match anything.
            restarts |= found.is_none_or(|(_, source)| frontend::restarts_daemons(&source));
        }
        if names.is_empty() {
            needs.ranger = true;
            let all = (suite == Suite::Jdbc).then(|| frontend::JDBC_CLASS.to_owned());
            by_module.insert(&frontend_dir, all.into_iter().collect());
        }

        if restarts {
            needs.killers.extend(RESTARTERS);
        }
        let has_library = mentions(
            &checkout.path("be/src/service/CMakeLists.txt"),
            &["fesupport"],
        );
        match (uses_impala, restarts) {
            (true, _) => needs.add([ALL_BUT_TESTS], Services::Impala),
            (false, true) => needs.add([ALL_BUT_TESTS], Services::Minicluster),
            (false, false) => {
                needs.add(["java"], Services::Minicluster);
                needs.add(has_library.then_some("fesupport"), Services::None);
            }
        }
        let maven = |(module, selectors): (&PathBuf, Vec<String>)| {
            Part::Maven(frontend::command(checkout, module, &selectors).args(&self.conditions.args))
        };
        by_module.into_iter().map(maven).collect()
    }

    fn python(
        &self,
        checkout: &Checkout,
        suite: Suite,
        names: &[String],
        needs: &mut Needs,
    ) -> Result<Part> {
        if suite == Suite::Custom {
            needs.add([ALL_BUT_TESTS], Services::Minicluster);
            needs.killers.extend(RESTARTERS);
        } else {
            needs.add([ALL_BUT_TESTS], Services::Impala);
        }
        let node_ids = names
            .iter()
            .map(|name| pytest::node_id(&checkout.root, name));
        let node_ids = node_ids.collect::<Result<Vec<_>>>()?;
        let mut sources = node_ids
            .iter()
            .flat_map(|id| pytest::sources(&checkout.root, id));
        needs.ranger |= suite == Suite::Custom
            || names.is_empty()
            || sources.any(|source| mentions(&source, &USES_RANGER));
        let command = pytest::command(checkout, suite, &node_ids)?;
        let strategy = self.conditions.strategy.as_deref();
        let strategy = strategy
            .map(|name| pytest::strategy_option(&checkout.root, name))
            .transpose()?;
        let options = strategy.into_iter().chain(self.shard.map(Shard::option));
        Ok(Part::Script(
            command.args(options).args(&self.conditions.args),
        ))
    }
}

fn find(dir: &Path, name: &str) -> Option<PathBuf> {
    let mut files = WalkDir::new(dir).sort_by_file_name().into_iter().flatten();
    files
        .find(|file| file.file_name() == name)
        .map(walkdir::DirEntry::into_path)
}

fn mentions(source: &Path, words: &[&str]) -> bool {
    let text = read_lossy(source);
    words.iter().any(|word| text.contains(word))
}
