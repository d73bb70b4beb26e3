//! What the last cmake run depended on. CMake itself does not follow the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::error::Result;
use crate::base::files::{FileState, Stored, read_lossy};
use crate::engine::process::Command;
use crate::engine::{Stamp, Stamps};
use crate::impala::checkout::Checkout;
use crate::impala::request::{BuildType, Configure};

/// Variables that CMake itself reads, and those whose names Impala's files compute. `*` is any text.
const ALWAYS_READ: [&str; 14] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "CMAKE_*_PATH",
    "CMAKE_*_LAUNCHER",
    "CMAKE_GENERATOR",
    "PKG_CONFIG_PATH",
    "JAVA_HOME",
    "*_ROOT",
    "IMPALA_*_VERSION",
    "IMPALA_*_HOME",
    "IMPALA_HOME",
];

/// Programs that cmake is, or looks for on `PATH`.
const PROGRAMS: [&str; 8] = [
    "cmake", "make", "ninja", "ccache", "c++", "cc", "javac", "python3",
];

/// What cmake writes each time that it runs, whoever runs it.
const GENERATED: [&str; 5] = [
    "CMakeCache.txt",
    "CMakeFiles/cmake.check_cache",
    "Makefile",
    "build.ninja",
    ".cmake_build_type",
];

/// Large directories with no CMake files of the project's own.
const NOT_SOURCE: [&str; 7] = [
    "toolchain",
    "logs",
    "CMakeFiles",
    "target",
    "node_modules",
    "infra",
    "build",
];

type FileStates = BTreeMap<PathBuf, Option<FileState>>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Configured {
    command: Vec<String>,
    /// The CMake files that `patterns` was read from.
    scripts: FileStates,
    patterns: BTreeSet<String>,
    /// A hash of each value, because a value may be secret.
    variables: BTreeMap<String, String>,
    programs: BTreeMap<String, Option<PathBuf>>,
    /// The compilers, and the files of `programs`.
    tools: FileStates,
    generated: FileStates,
    latest: Option<PathBuf>,
}

impl Stored for Configured {
    const VERSION: u32 = 1;
}

impl Configured {
    /// Remembers the inputs of `cmake`, which has just succeeded.
    pub fn record(checkout: &Checkout, cmake: &Command) -> Result<()> {
        let scripts = cmake_files(checkout);
        let patterns = patterns_in(&scripts);
        let programs = programs(checkout);
        let record = Configured {
            command: cmake.words(),
            scripts: states(scripts),
            variables: variables(checkout, &patterns),
            patterns,
            tools: states(
                compilers(checkout)
                    .into_iter()
                    .chain(programs.values().flatten().cloned()),
            ),
            programs,
            generated: generated(checkout),
            latest: latest(checkout),
        };
        checkout.create_state_dir()?;
        record.save(&file(checkout))
    }

    /// The stamps of `cmake`, or of the last one's command if there is none.
    pub fn stamps(checkout: &Checkout, cmake: Option<&Command>) -> Result<Stamps, String> {
        if !checkout.path("CMakeCache.txt").exists() {
            return Err("the tree is not configured".into());
        }
        let last = Configured::load(&file(checkout)).ok().flatten();
        let last = last.ok_or("something else has configured the tree")?;
        let now = Configured {
            command: cmake.map_or_else(|| last.command.clone(), Command::words),
            scripts: states(last.scripts.keys().cloned()),
            patterns: BTreeSet::new(),
            variables: variables(checkout, &last.patterns),
            programs: programs(checkout),
            tools: states(last.tools.keys().cloned()),
            generated: generated(checkout),
            latest: latest(checkout),
        };
        Ok(Stamps {
            last: last.stamp(),
            now: now.stamp(),
        })
    }

    fn stamp(self) -> Stamp {
        let mut stamp = Stamp::default();
        stamp.input("cmake's arguments", self.command.join(" "));
        // make would follow an edit too, but with the old cache, and not to find a new target.
        for (path, state) in self.scripts.into_iter().chain(self.tools) {
            stamp.input_file(&path, state);
        }
        for (name, hash) in self.variables {
            stamp.input(name, hash);
        }
        for (name, path) in self.programs {
            stamp.input(format!("the {name} on PATH"), format!("{path:?}"));
        }
        for (path, state) in self.generated {
            stamp.output_file(&path, state);
        }
        stamp.output("be/build/latest", format!("{:?}", self.latest));
        stamp
    }
}

/// How the tree was last configured, by either tool; after a clean, how we last configured it.
pub fn last_configure(checkout: &Checkout) -> Option<Configure> {
    let mut entries = BTreeMap::new();
    let ninja = if let Ok(cache) = std::fs::read_to_string(checkout.path("CMakeCache.txt")) {
        for (name, value) in cache.lines().filter_map(|line| line.split_once('=')) {
            entries.insert(name.split(':').next()?.to_owned(), value.to_owned());
        }
        entries.get("CMAKE_GENERATOR")? == "Ninja"
    } else {
        let command = Configured::load(&file(checkout)).ok()??.command;
        let defined = command
            .iter()
            .filter_map(|arg| arg.strip_prefix("-D")?.split_once('='));
        entries.extend(defined.map(|(name, value)| (name.to_owned(), value.to_owned())));
        command.iter().any(|arg| arg == "-GNinja")
    };
    let is_on = |name| entries.get(name).is_some_and(|value| value == "ON");
    let make = checkout
        .var("IMPALA_MAKE_CMD")
        .filter(|make| *make != "ninja")
        .unwrap_or("make");
    Some(Configure {
        build_type: BuildType(
            entries
                .get("CMAKE_BUILD_TYPE")
                .filter(|t| !t.is_empty())?
                .clone(),
        ),
        make: if ninja { "ninja" } else { make }.to_owned(),
        shared_libs: is_on("BUILD_SHARED_LIBS"),
        without_tests: is_on("BUILD_WITH_NO_TESTS"),
        packages: is_on("BUILD_PACKAGES"),
    })
}

fn file(checkout: &Checkout) -> PathBuf {
    checkout.state_dir().join("configured.json")
}

fn states(paths: impl IntoIterator<Item = PathBuf>) -> FileStates {
    paths
        .into_iter()
        .map(|path| (path.clone(), FileState::of(&path)))
        .collect()
}

fn generated(checkout: &Checkout) -> FileStates {
    states(GENERATED.map(|file| checkout.path(file)))
}

fn latest(checkout: &Checkout) -> Option<PathBuf> {
    checkout.path("be/build/latest").read_link().ok()
}

fn programs(checkout: &Checkout) -> BTreeMap<String, Option<PathBuf>> {
    PROGRAMS
        .iter()
        .map(|name| (name.to_string(), checkout.env.which(name)))
        .collect()
}

/// The compilers that cmake settled on, from `CMakeFiles/<version>/CMake<language>Compiler.cmake`.
fn compilers(checkout: &Checkout) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for dir in std::fs::read_dir(checkout.path("CMakeFiles"))
        .into_iter()
        .flatten()
        .flatten()
    {
        for language in ["C", "CXX"] {
            let file = dir.path().join(format!("CMake{language}Compiler.cmake"));
            let text = std::fs::read_to_string(file).unwrap_or_default();
            let path = text
                .split(&format!("set(CMAKE_{language}_COMPILER \""))
                .nth(1);
            found.extend(
                path.and_then(|rest| rest.split('"').next())
                    .map(PathBuf::from),
            );
        }
    }
    found
}

fn cmake_files(checkout: &Checkout) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut dirs = vec![checkout.root.clone()];
    while let Some(dir) = dirs.pop() {
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let written_by_cmake = name == "cmake_install.cmake"
                || name.starts_with("CTest")
                || name.starts_with("CPack");
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let skipped = name.starts_with('.') || NOT_SOURCE.contains(&name.as_str());
                if !skipped || entry.path().join("CMakeLists.txt").exists() {
                    dirs.push(entry.path());
                }
            } else if name == "CMakeLists.txt" || (name.ends_with(".cmake") && !written_by_cmake) {
                files.push(entry.path());
            }
        }
    }
    files
}

/// The variables that `scripts` read, as `$ENV{NAME}` or as the `ENV NAME` of a `find_` command.
fn patterns_in<'a>(scripts: impl IntoIterator<Item = &'a PathBuf>) -> BTreeSet<String> {
    let read = Regex::new(r"(?-u)ENV(?:\{((?:\w|\$\{\w+\})+)\}|\s+([A-Z_]\w+))").expect("valid");
    let computed = Regex::new(r"(?-u)\$\{\w+\}").expect("valid");
    let mut patterns = BTreeSet::from(ALWAYS_READ.map(String::from));
    for script in scripts {
        for found in read.captures_iter(&read_lossy(script)) {
            let (_, [name]) = found.extract();
            patterns.insert(computed.replace_all(name, "*").into_owned());
        }
    }
    // A name that is all computed would match everything; Impala's are in `ALWAYS_READ`.
    patterns.remove("*");
    patterns
}

fn variables(checkout: &Checkout, patterns: &BTreeSet<String>) -> BTreeMap<String, String> {
    let wildcards: Vec<(&str, &str)> = patterns
        .iter()
        .filter_map(|pattern| Some((pattern.split_once('*')?.0, pattern.rsplit_once('*')?.1)))
        .collect();
    let is_read = |name: &str| {
        patterns.contains(name)
            || wildcards
                .iter()
                .any(|(start, end)| name.starts_with(start) && name.ends_with(end))
    };
    checkout
        .env
        .iter()
        .filter_map(|(name, value)| Some((name.to_str()?, value)))
        .filter(|(name, _)| is_read(name))
        .map(|(name, value)| {
            (
                name.to_owned(),
                hex::encode(Sha256::digest(value.as_bytes())),
            )
        })
        .collect()
}
