//! What tests need built and started. No tool can be asked which services a test uses, so a test
//! gets less than the full run gives it only where its sources show that less will do.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::call::{Call, Runner};
use super::case::Suite;
use super::{RESTARTERS, RUN_ALL_TESTS, daemons, frontend, pytest, sources};
use crate::base::error::Result;
use crate::base::files::read_lossy;
use crate::impala::checkout::Checkout;
use crate::impala::tree::built;

pub const ALL_BUT_TESTS: &str = "notests_all_targets";
const BACKEND_TESTS: &str = "be-test";
const JAVA: &str = "java";
/// The library through which the frontend calls the backend.
const FE_SUPPORT: &str = "fesupport";
/// Programs that Python tests run, and that are not among [`ALL_BUT_TESTS`].
const HELPERS: [&str; 2] = ["parquet-reader", "kudu-array-inserter"];

/// The headers through which a backend test can reach HDFS or the metastore.
const STORAGE_HEADERS: [&str; 5] = ["hdfs.h", "test-env.h", "exec-env.h", "frontend.h", SERVER];
const SERVER: &str = "impala-server.h";
/// A test with this header brings its own statestore, and needs no catalog.
const OWN_CLUSTER: &str = "in-process-servers.h";
/// The headers through which it can take a port.
const PORT_HEADERS: [&str; 5] = [
    "webserver.h",
    "thrift-server.h",
    "rpc-mgr.h",
    "mini-kdc-wrapper.h",
    "http-util.h",
];
/// The Java packages whose tests have a catalog of their own, inside their JVM.
const IN_PROCESS_PACKAGES: [&str; 3] = ["analysis", "planner", "util"];
/// The classes through which such a test can still reach a daemon.
const DAEMON_CLIENTS: [&str; 4] = [
    "ImpalaJdbcClient",
    "CatalogdMetaProvider",
    "WebClient",
    "JdbcTestBase",
];
const RANGER: [&str; 3] = ["ranger", "Ranger", "RANGER"];

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^# *include +[<"]([^">]+)"#).expect("a valid pattern"));
static EXTENDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\w[\w ]*class \w+\s+extends (\w+)").expect("a valid pattern")
});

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
    /// Whether to build the default target: everything.
    pub everything: bool,
    /// Besides what the services need. A backend test's name stands for what CMake says it needs.
    pub targets: BTreeSet<String>,
    /// More targets, which a tree that was configured without tests lacks.
    pub helpers: BTreeSet<String>,
    pub services: Services,
    /// Whether a test may well do with fewer.
    pub is_cautious: bool,
    /// Whether the minicluster must include Ranger, which is slow to start and seldom used.
    pub ranger: bool,
    /// Whether the Impala that is up is an earlier test run's, with that run's flags.
    pub fresh_impala: bool,
    /// The scripts that the tests may call and that kill processes by name.
    pub killers: BTreeSet<&'static str>,
    pub has_backend: bool,
}

impl Needs {
    pub(super) fn of(checkout: &Checkout, calls: &[Call]) -> Result<Needs> {
        let mut needs = Needs {
            fresh_impala: daemons::are_left_by_tests(checkout)?,
            ..Needs::default()
        };
        let mut includes = Includes::new(&checkout.root);
        for call in calls {
            let names = call.tests.iter().map(|it| (it.suite, it.name.as_deref()));
            match &call.runner {
                Runner::RunAll(_) => needs.run_all(checkout, call),
                Runner::AllBackend => {
                    needs.backend(checkout, BACKEND_TESTS, Services::Impala);
                }
                Runner::Backend(program) => {
                    needs.backend(checkout, program, includes.services(program));
                }
                Runner::Maven(_) => names.for_each(|(suite, it)| needs.java(checkout, suite, it)),
                Runner::Pytest(_) => {
                    names.for_each(|(suite, it)| needs.python(checkout, suite, it));
                }
            }
        }
        Ok(needs)
    }

    fn add(&mut self, target: &str, services: Services) {
        self.targets.insert(target.to_owned());
        self.services = self.services.max(services);
    }

    fn run_all(&mut self, checkout: &Checkout, call: &Call) {
        self.add(ALL_BUT_TESTS, Services::Minicluster);
        self.ranger = true;
        self.killers.insert(RUN_ALL_TESTS);
        for test in &call.tests {
            match test.suite {
                Suite::Be => self.everything = true,
                Suite::Ee => self.add_helpers(checkout, |_| true),
                Suite::Fe | Suite::Custom => self.killers.extend(RESTARTERS),
                _ => {}
            }
        }
    }

    fn backend(&mut self, checkout: &Checkout, target: &str, services: Services) {
        self.add(target, services);
        self.has_backend = true;
        self.is_cautious |= services != Services::None;
        // Every program needs the class path, but only one that reaches a service runs our Java.
        if services != Services::None || !built::has_frontend(checkout) {
            self.add(JAVA, services);
        }
    }

    fn java(&mut self, checkout: &Checkout, suite: Suite, name: Option<&str>) {
        let root = &checkout.root;
        let found = name.and_then(|name| frontend::source(root, name));
        let file = found.map(|(_, file)| file);
        let package = file
            .as_deref()
            .and_then(|it| it.parent()?.file_name()?.to_str());
        let lineage = file.as_deref().map(|it| with_superclasses(root, it));
        let any_mentions =
            |texts: &[String], words: &[&str]| texts.iter().any(|it| mentions(it, words));

        // A pattern may match anything. The packages are `customcluster` and `customservice`.
        let restarts = package.map_or(suite == Suite::Fe, |it| it.starts_with("custom"));
        let is_in_process = package.is_some_and(|it| IN_PROCESS_PACKAGES.contains(&it))
            && lineage
                .as_ref()
                .is_some_and(|it| !any_mentions(it, &DAEMON_CLIENTS));
        self.ranger |= package == Some("authorization")
            || lineage.is_none_or(|texts| any_mentions(&texts[..1], &RANGER));
        self.is_cautious |= suite == Suite::Fe;
        self.add(JAVA, Services::Minicluster);
        if sources::declares_target(root, FE_SUPPORT) {
            self.add(FE_SUPPORT, Services::Minicluster);
        }
        if restarts {
            self.killers.extend(RESTARTERS);
            self.add(ALL_BUT_TESTS, Services::Minicluster);
        }
        if !is_in_process && !(restarts && package.is_some()) {
            self.services = Services::Impala;
        }
    }

    fn python(&mut self, checkout: &Checkout, suite: Suite, name: Option<&str>) {
        if suite == Suite::Custom {
            self.add(ALL_BUT_TESTS, Services::Minicluster);
            self.killers.extend(RESTARTERS);
        } else {
            self.add(ALL_BUT_TESTS, Services::Impala);
        }
        let files = name.map(|name| pytest::sources(&checkout.root, name));
        let text: Option<String> = files.map(|it| it.map(|file| read_lossy(&file)).collect());
        let may_use = |words: &[&str]| text.as_ref().is_none_or(|text| mentions(text, words));
        self.ranger |= suite == Suite::Custom || may_use(&RANGER);
        self.add_helpers(checkout, |helper| may_use(&[helper]));
    }

    fn add_helpers(&mut self, checkout: &Checkout, may_run: impl Fn(&str) -> bool) {
        for helper in HELPERS.into_iter().filter(|helper| may_run(helper)) {
            if sources::declares_target(&checkout.root, helper) {
                self.helpers.insert(helper.to_owned());
            }
        }
    }
}

/// The text of a Java test, then those of the classes among the tests that it extends.
fn with_superclasses(root: &Path, file: &Path) -> Vec<String> {
    let parent = |text: &String| {
        let (_, file) = frontend::source(root, &EXTENDS.captures(text)?[1])?;
        Some(read_lossy(&file))
    };
    // The limit ends a cycle, which javac will refuse.
    std::iter::successors(Some(read_lossy(file)), parent)
        .take(10)
        .collect()
}

fn mentions(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// Follows the `#include` lines of the backend's tests.
pub struct Includes {
    root: PathBuf,
    declared: Option<Vec<sources::Entry>>,
    direct: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Includes {
    pub fn new(root: &Path) -> Includes {
        Includes {
            root: root.to_owned(),
            declared: None,
            direct: HashMap::new(),
        }
    }

    fn services(&mut self, program: &str) -> Services {
        let Some(source) = self.source(program) else {
            return Services::Storage;
        };
        let has = |files: &[PathBuf], header| files.iter().any(|file| file.ends_with(header));
        let all = self.reachable(&source);
        if has(self.of(&source), SERVER) && !has(&all, OWN_CLUSTER) {
            Services::Impala
        } else if STORAGE_HEADERS.iter().any(|header| has(&all, header)) {
            Services::Storage
        } else {
            Services::None
        }
    }

    /// Whether it can run beside others: it has no use for a service, a port or a fixed place in /tmp.
    pub fn is_self_contained(&mut self, program: &str) -> bool {
        let takes_port = |file: &PathBuf| PORT_HEADERS.iter().any(|it| file.ends_with(it));
        self.services(program) == Services::None
            && self.source(program).is_some_and(|source| {
                !self.reachable(&source).iter().any(takes_port)
                    && !read_lossy(&source).contains("\"/tmp")
            })
    }

    fn source(&mut self, program: &str) -> Option<PathBuf> {
        let declared = self
            .declared
            .get_or_insert_with(|| sources::backend(&self.root));
        let entry = declared.iter().find(|entry| entry.name == program)?;
        (entry.file.ends_with(".cc")).then(|| self.root.join(&entry.file))
    }

    fn reachable(&mut self, source: &Path) -> Vec<PathBuf> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![source.to_owned()]);
        while let Some(file) = pending.pop() {
            let new = self
                .of(&file)
                .iter()
                .filter(|it| found.insert((*it).clone()));
            pending.extend(new.cloned());
        }
        found.into_iter().collect()
    }

    /// What `file` includes itself. A header from outside the backend is named, and not followed.
    fn of(&mut self, file: &Path) -> &[PathBuf] {
        self.direct.entry(file.to_owned()).or_insert_with(|| {
            let place = |name: &str| {
                let beside = crate::base::paths::resolve(file, &Path::new("..").join(name));
                let from_top = self.root.join(sources::BACKEND_DIR).join(name);
                if beside.is_file() { beside } else { from_top }
            };
            let text = read_lossy(file);
            INCLUDE
                .captures_iter(&text)
                .map(|it| place(&it[1]))
                .collect()
        })
    }
}
