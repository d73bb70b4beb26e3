//! Which of Maven's modules have to be built again, and the record of those that were.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file_scan::{self, FileScan};
use super::group::Group;
use super::maven_scan::{self};
use super::scripts::record_file;
use crate::base::error::Result;
use crate::base::files::Stored;
use crate::base::paths::physical;
use crate::engine::Stamps;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::names::{FRONTEND_DIR, IMPALA_MAVEN_OPTIONS, IMPALA_MVN_LOGS_DIR, JAVA_DIR};
use crate::tools::maven::reactor::{Module, Reactor};

#[derive(Default, Serialize, Deserialize)]
struct BuiltModules {
    /// By artifact.
    modules: BTreeMap<String, Built>,
}

#[derive(Serialize, Deserialize)]
struct Built {
    /// The run that last built it from changed inputs. Each run has a higher number.
    run: u64,
    /// Its files in Maven's local repository, where a run without it finds them.
    installed: Vec<PathBuf>,
    #[serde(rename = "snapshot")]
    files: FileScan,
}

impl Stored for BuiltModules {
    const VERSION: u32 = 1;
}

/// The modules as they are now, and as they were last built.
pub struct Modules<'a> {
    checkout: &'a Checkout,
    reactor: Reactor,
    last: BuiltModules,
    now: Vec<FileScan>,
    /// The places of the modules that this build is about.
    wanted: BTreeSet<usize>,
    /// How long Maven's log is.
    log_start: u64,
}

impl<'a> Modules<'a> {
    /// The error says why Maven has to build everything.
    pub fn scan(checkout: &'a Checkout, frontend_only: bool) -> Result<Self, String> {
        let reactor = Reactor::read(&checkout.path(JAVA_DIR)).map_err(|it| it.to_string())?;
        let last = BuiltModules::load(&record_file(checkout, Group::Maven));
        let last = last.ok().flatten().unwrap_or_default();
        let modules = &reactor.modules;
        let scan = |module: &Module| {
            let built = last.modules.get(&module.artifact);
            let installed = built.map_or(&[][..], |built| &built.installed);
            maven_scan::scan(
                checkout,
                &reactor,
                module,
                installed,
                built.map(|it| &it.files),
            )
        };
        let frontend = modules
            .iter()
            .position(|it| it.dir == checkout.path(FRONTEND_DIR));
        let wanted = match frontend.filter(|_| frontend_only && !last.modules.is_empty()) {
            Some(frontend) => &modules[frontend].uses | &[frontend].into(),
            None => (0..modules.len()).collect(),
        };
        Ok(Modules {
            now: modules.iter().map(scan).collect(),
            log_start: log(checkout).metadata().map_or(0, |log| log.len()),
            checkout,
            reactor,
            last,
            wanted,
        })
    }

    /// Those of the first module that has changed; if none has, of the top one.
    pub fn stamps(&self) -> Result<Stamps, String> {
        let mut stamps = self.wanted.iter().map(|index| self.stamps_of(*index));
        stamps
            .find(has_changed)
            .unwrap_or_else(|| self.stamps_of(0))
    }

    fn stamps_of(&self, index: usize) -> Result<Stamps, String> {
        let built = self.built(index);
        let built = built
            .ok_or_else(|| format!("there is no record of a build of {}", self.name(index)))?;
        let mut stamps = self.now[index].since(&built.files);
        for used in &self.reactor.modules[index].uses {
            if self.built(*used).is_some_and(|used| used.run > built.run) {
                let input = format!("{}, which {} uses,", self.name(*used), self.name(index));
                stamps.now.input(input, "built since");
            }
        }
        Ok(stamps)
    }

    /// The modules that have changed, and those that use them.
    fn stale(&self) -> BTreeSet<usize> {
        let modules = &self.reactor.modules;
        let all = 0..modules.len();
        let changed: BTreeSet<usize> = all
            .clone()
            .filter(|it| has_changed(&self.stamps_of(*it)))
            .collect();
        all.filter(|it| changed.contains(it) || !modules[*it].uses.is_disjoint(&changed))
            .collect()
    }

    /// The modules to build: the stale ones, and what they use and would not find installed.
    pub fn selected(&self) -> BTreeSet<usize> {
        let stale = &self.stale() & &self.wanted;
        if !stale.is_empty() && !self.reactor.can_select() {
            return self.all();
        }
        let used = stale.iter().flat_map(|it| &self.reactor.modules[*it].uses);
        let is_missing =
            |index: &usize| self.built(*index).is_none_or(|it| it.installed.is_empty());
        used.copied()
            .filter(is_missing)
            .chain(stale.clone())
            .collect()
    }

    pub fn all(&self) -> BTreeSet<usize> {
        (0..self.reactor.modules.len()).collect()
    }

    /// Those that any pom reads.
    pub fn variables(&self) -> BTreeSet<&str> {
        let all = self.reactor.modules.iter().flat_map(|it| &it.variables);
        all.map(String::as_str).collect()
    }

    /// `selected` in words.
    pub fn describe(&self, selected: &BTreeSet<usize>) -> String {
        let names: Vec<String> = selected.iter().map(|index| self.name(*index)).collect();
        match *selected == self.all() {
            true => "every module".into(),
            false => names.join(", "),
        }
    }

    /// `command`, which runs Maven through the checkout's script, for `selected` alone.
    pub fn narrow(&self, command: Command, selected: &BTreeSet<usize>, task: &Task) -> Command {
        if *selected == self.all() {
            return command;
        }
        let modules = selected.iter().map(|it| &self.reactor.modules[*it]);
        let list: Vec<String> = modules.map(|it| format!(":{}", it.artifact)).collect();
        let options = task.env.get(IMPALA_MAVEN_OPTIONS).unwrap_or_default();
        command.env(
            IMPALA_MAVEN_OPTIONS,
            format!("{options} -pl {}", list.join(",")),
        )
    }

    /// Call this once Maven has built `selected`. A module is left out if its outputs were touched
    /// after Maven ended, as they may be while make goes on compiling.
    pub fn record(mut self, selected: &BTreeSet<usize>) -> Result<()> {
        let Some((installed, ended)) = read_log(&log(self.checkout), self.log_start) else {
            return Ok(());
        };
        let stale = self.stale();
        let runs = self.last.modules.values().map(|built| built.run);
        let this_run = runs.max().unwrap_or(0) + 1;
        for &index in selected {
            let (module, before) = (&self.reactor.modules[index], &self.now[index]);
            let dir = physical(&module.dir);
            let is_its = |from: &Path| {
                from.parent()
                    .is_some_and(|it| it == dir || it == dir.join("target"))
            };
            let installed = installed.iter().filter(|(from, _)| is_its(from));
            let installed: Vec<PathBuf> = installed.map(|(_, to)| to.clone()).collect();
            let after = maven_scan::scan(
                self.checkout,
                &self.reactor,
                module,
                &installed,
                Some(before),
            );
            let earlier = self.last.modules.remove(&module.artifact);
            if after.last_written <= ended && (module.is_pom || dir.join("target").is_dir()) {
                let built = Built {
                    run: earlier
                        .filter(|_| !stale.contains(&index))
                        .map_or(this_run, |it| it.run),
                    files: after.settled(before),
                    installed,
                };
                self.last.modules.insert(module.artifact.clone(), built);
            }
        }
        self.last.save(&record_file(self.checkout, Group::Maven))
    }

    fn built(&self, index: usize) -> Option<&Built> {
        self.last.modules.get(&self.reactor.modules[index].artifact)
    }

    fn name(&self, index: usize) -> String {
        let dir = &self.reactor.modules[index].dir;
        dir.strip_prefix(&self.checkout.root)
            .unwrap_or(dir)
            .display()
            .to_string()
    }
}

fn has_changed(stamps: &Result<Stamps, String>) -> bool {
    stamps.as_ref().map_or(true, |it| it.change().is_some())
}

fn log(checkout: &Checkout) -> PathBuf {
    let dir = checkout.env.path(IMPALA_MVN_LOGS_DIR);
    dir.unwrap_or_else(|| checkout.logs_dir().join("mvn"))
        .join("mvn.log")
}

/// A file of a module, and its copy in the local repository.
type Installed = (PathBuf, PathBuf);

/// What Maven installed and when it ended, if the log from `start` on shows that it succeeded.
/// Asking the log saves working out where the local repository is.
fn read_log(log: &Path, start: u64) -> Option<(Vec<Installed>, (i64, i64))> {
    let mut file = std::fs::File::open(log).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    let (mut installed, mut succeeded) = (Vec::new(), false);
    for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        succeeded |= line.contains("BUILD SUCCESS");
        let copy = line.split_once("] Installing ");
        if let Some((from, to)) = copy.and_then(|(_, copy)| copy.split_once(" to ")) {
            installed.push((physical(Path::new(from)), to.trim_end().into()));
        }
    }
    succeeded.then_some((installed, file_scan::state(log)?.1))
}
