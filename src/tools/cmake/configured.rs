//! What the last cmake run depended on. CMake itself does not follow the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::cache;
use crate::base::error::Result;
use crate::base::files::{self, FileState, Stored, read_lossy};
use crate::base::host::Env;
use crate::engine::process::Command;
use crate::engine::{Stamp, Stamps};

const RECORD: &str = "configured.json";

/// Variables that CMake itself reads. `*` is any text.
const ALWAYS_READ: [&str; 11] = [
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
];

/// Programs that cmake is, or looks for on `PATH`.
const PROGRAMS: [&str; 8] = [
    "cmake", "make", "ninja", "ccache", "c++", "cc", "javac", "python3",
];

/// What cmake writes each time that it runs, whoever runs it.
const GENERATED: [&str; 4] = [
    cache::FILE,
    "CMakeFiles/cmake.check_cache",
    "Makefile",
    "build.ninja",
];

/// A project that is built in its source tree, as far as cmake's inputs and outputs go.
pub trait SourceTree {
    /// The variables whose names its CMake files compute. `*` is any text.
    const VARIABLES: &[&str];
    /// The files that its CMake files write at each run, and the link that they set.
    const GENERATED: &[&str];
    const LINK: &str;
    /// Large directories with no CMake files of its own.
    const NOT_SOURCE: &[&str];

    /// Its top directory, cmake's environment, and the directory for our record.
    fn parts(&self) -> (&Path, &Env, PathBuf);
}

type FileStates = BTreeMap<PathBuf, Option<FileState>>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Configured {
    pub command: Vec<String>,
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
    pub fn last(tree: &impl SourceTree) -> Option<Configured> {
        Configured::load(&tree.parts().2.join(RECORD)).ok()?
    }

    /// Remembers the inputs of `cmake`, which has just succeeded.
    pub fn record<T: SourceTree>(tree: &T, cmake: &Command) -> Result<()> {
        let (root, env, state_dir) = tree.parts();
        let scripts = cmake_files(root, T::NOT_SOURCE);
        let patterns = patterns_in(&scripts, T::VARIABLES);
        let mut tools = compilers(root);
        tools.extend(PROGRAMS.iter().filter_map(|name| env.which(name)));
        Configured::now(tree, cmake.words(), scripts, patterns, tools).save(&state_dir.join(RECORD))
    }

    /// The stamps of `cmake`, or of the last one's command if there is none.
    pub fn stamps<T: SourceTree>(tree: &T, cmake: Option<&Command>) -> Result<Stamps, String> {
        if !tree.parts().0.join(cache::FILE).exists() {
            return Err("the tree is not configured".into());
        }
        let last = Configured::last(tree).ok_or("something else has configured the tree")?;
        let command = cmake.map_or_else(|| last.command.clone(), Command::words);
        let [scripts, tools] = [&last.scripts, &last.tools].map(|it| it.keys().cloned().collect());
        let now = Configured::now(tree, command, scripts, last.patterns.clone(), tools);
        let [last, now] = [last, now].map(|it| it.stamp(T::LINK));
        Ok(Stamps { last, now })
    }

    fn now<T: SourceTree>(
        tree: &T,
        command: Vec<String>,
        scripts: Vec<PathBuf>,
        patterns: BTreeSet<String>,
        tools: Vec<PathBuf>,
    ) -> Configured {
        let (root, env, _) = tree.parts();
        let generated = GENERATED.iter().chain(T::GENERATED);
        Configured {
            command,
            scripts: states(scripts),
            variables: variables(env, &patterns),
            patterns,
            programs: PROGRAMS.map(|name| (name.into(), env.which(name))).into(),
            tools: states(tools),
            generated: states(generated.map(|file| root.join(file))),
            latest: root.join(T::LINK).read_link().ok(),
        }
    }

    fn stamp(self, link: &str) -> Stamp {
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
        stamp.output(link, format!("{:?}", self.latest));
        stamp
    }
}

fn states(paths: impl IntoIterator<Item = PathBuf>) -> FileStates {
    let state = |path: PathBuf| (path.clone(), FileState::of(&path));
    paths.into_iter().map(state).collect()
}

/// The compilers that cmake settled on, from `CMakeFiles/<version>/CMake<language>Compiler.cmake`.
fn compilers(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for dir in files::entries(&root.join("CMakeFiles")) {
        for language in ["C", "CXX"] {
            let file = dir.join(format!("CMake{language}Compiler.cmake"));
            let (text, start) = (
                read_lossy(&file),
                format!("set(CMAKE_{language}_COMPILER \""),
            );
            let path = text.split_once(&start).and_then(|it| it.1.split_once('"'));
            found.extend(path.map(|(path, _)| PathBuf::from(path)));
        }
    }
    found
}

fn cmake_files(root: &Path, not_source: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut dirs = vec![root.to_owned()];
    while let Some(dir) = dirs.pop() {
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let written_by_cmake = name == "cmake_install.cmake"
                || name.starts_with("CTest")
                || name.starts_with("CPack");
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let skipped =
                    name.starts_with('.') || name == "CMakeFiles" || not_source.contains(&&*name);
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
fn patterns_in(scripts: &[PathBuf], computed_names: &[&str]) -> BTreeSet<String> {
    let read = Regex::new(r"(?-u)ENV(?:\{((?:\w|\$\{\w+\})+)\}|\s+([A-Z_]\w+))").expect("valid");
    let computed = Regex::new(r"(?-u)\$\{\w+\}").expect("valid");
    let mut patterns = BTreeSet::from(ALWAYS_READ.map(String::from));
    patterns.extend(computed_names.iter().map(|name| name.to_string()));
    for script in scripts {
        for found in read.captures_iter(&read_lossy(script)) {
            let (_, [name]) = found.extract();
            patterns.insert(computed.replace_all(name, "*").into_owned());
        }
    }
    // A name that is all computed would match everything.
    patterns.remove("*");
    patterns
}

fn variables(env: &Env, patterns: &BTreeSet<String>) -> BTreeMap<String, String> {
    let wildcards: Vec<(&str, &str)> = patterns
        .iter()
        .filter_map(|pattern| Some((pattern.split_once('*')?.0, pattern.rsplit_once('*')?.1)))
        .collect();
    let is_read = |name: &str| {
        let matches = |&(start, end): &(&str, &str)| name.starts_with(start) && name.ends_with(end);
        patterns.contains(name) || wildcards.iter().any(matches)
    };
    let hash = |value: &OsStr| hex::encode(Sha256::digest(value.as_bytes()));
    env.iter()
        .filter_map(|(name, value)| Some((name.to_str().filter(|name| is_read(name))?, value)))
        .map(|(name, value)| (name.to_owned(), hash(value)))
        .collect()
}
