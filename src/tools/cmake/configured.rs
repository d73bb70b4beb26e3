//! What the last cmake run depended on. CMake itself does not follow the environment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::cache;
use crate::base::error::Result;
use crate::base::files::{self, Stored, read_lossy};
use crate::base::host::Env;
use crate::engine::Stamps;
use crate::engine::process::Command;
use crate::engine::scan::{FileRole, FileScan, Scanner};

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
    /// The directories of its C++, generated code included.
    const SOURCES: &[&str];

    /// Whether the file at this path from the top is outside the directories that the build writes into.
    fn is_source(name: &str) -> bool;

    /// Whether the file is in the toolchain, which the build may patch but cannot make again.
    fn is_in_toolchain(&self, file: &Path) -> bool;

    /// Its top directory, cmake's environment, and the directory for our record.
    fn parts(&self) -> (&Path, &Env, PathBuf);
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Configured {
    pub command: Vec<String>,
    /// The names of the variables that cmake reads.
    patterns: BTreeSet<String>,
    /// Its CMake files.
    cmake_files: Vec<PathBuf>,
    /// The compilers, and the files of [`PROGRAMS`].
    tool_files: Vec<PathBuf>,
    /// Version 1 went by file times, and has none.
    files: Option<FileScan>,
}

impl Stored for Configured {
    const VERSION: u32 = 2;
}

impl Configured {
    pub fn last(tree: &impl SourceTree) -> Option<Configured> {
        Configured::load(&tree.parts().2.join(RECORD)).ok()?
    }

    /// Has `run` run `cmake`, and remembers its inputs as they were before that.
    pub fn run<T: SourceTree>(
        tree: &T,
        cmake: &Command,
        run: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (root, env, state_dir) = tree.parts();
        let cmake_files = cmake_files(root, T::NOT_SOURCE);
        let mut record = Configured {
            command: cmake.words(),
            patterns: patterns_in(&cmake_files, T::VARIABLES),
            cmake_files,
            tool_files: PROGRAMS.iter().filter_map(|name| env.which(name)).collect(),
            files: Configured::last(tree).and_then(|last| last.files),
        };
        record.files = Some(record.scan(tree, &record.command));
        run()?;
        record.tool_files.extend(compilers(root));
        let (after, before) = (record.scan(tree, &record.command), record.files.take());
        let is_cmake_file = |name: &str| record.cmake_files.contains(&root.join(name));
        record.files = before.map(|before| after.settled(&before, is_cmake_file));
        record.save(&state_dir.join(RECORD))
    }

    /// The stamps of `cmake`, or of the last one's command if there is none.
    pub fn stamps<T: SourceTree>(tree: &T, cmake: Option<&Command>) -> Result<Stamps, String> {
        if !tree.parts().0.join(cache::FILE).exists() {
            return Err("the tree is not configured".into());
        }
        let last = Configured::last(tree).ok_or("something else has configured the tree")?;
        let files = (last.files.as_ref()).ok_or("an earlier release has configured the tree")?;
        let command = cmake.map_or_else(|| last.command.clone(), Command::words);
        Ok(last.scan(tree, &command).since(files))
    }

    fn scan<T: SourceTree>(&self, tree: &T, command: &[String]) -> FileScan {
        let (root, env, _) = tree.parts();
        let mut scanner = Scanner::new(root, env, self.files.as_ref());
        scanner.value("cmake's arguments", command.join(" "));
        for name in variables(env, &self.patterns) {
            scanner.variable(name);
        }
        for name in PROGRAMS {
            scanner.value(
                format!("the {name} on PATH"),
                format!("{:?}", env.which(name)),
            );
        }
        for path in self.cmake_files.iter().chain(&self.tool_files) {
            scanner.file(path, FileRole::Input);
        }
        // For a newer file, make would run cmake itself, but with the old cache, and not to find a new target.
        for path in &self.cmake_files {
            let time = path.metadata().and_then(|it| it.modified()).ok();
            scanner.value(
                format!("{}'s time", scanner.name(path)),
                format!("{time:?}"),
            );
        }
        for file in GENERATED.iter().chain(T::GENERATED) {
            scanner.file(file, FileRole::Output);
        }
        scanner.link(T::LINK);
        scanner.files
    }
}

/// What cmake, make and ninja leave in each directory of the tree.
pub fn is_cmake_output(name: &str) -> bool {
    [
        "CMakeFiles",
        "Makefile",
        "cmake_install.cmake",
        "CTestTestfile.cmake",
    ]
    .contains(&name)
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

fn variables<'a>(env: &'a Env, patterns: &BTreeSet<String>) -> Vec<&'a str> {
    let wildcards: Vec<(&str, &str)> = patterns
        .iter()
        .filter_map(|pattern| Some((pattern.split_once('*')?.0, pattern.rsplit_once('*')?.1)))
        .collect();
    let is_read = |name: &str| {
        let matches = |&(start, end): &(&str, &str)| name.starts_with(start) && name.ends_with(end);
        patterns.contains(name) || wildcards.iter().any(matches)
    };
    let names = env.iter().filter_map(|(name, _)| name.to_str());
    names.filter(|name| is_read(name)).collect()
}
