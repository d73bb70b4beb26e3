//! Has content decide what make and ninja build, by deleting the outputs whose inputs have changed.
//!
//! They go by file times, so they miss a source that was replaced by an older one, or saved while it was compiled.

mod doubtful;
mod goals;
mod included;
mod shadows;
mod watch;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regex::regex;

pub use doubtful::delete_doubtful;
pub use goals::Goals;
pub use watch::Watch;

use super::compile_commands::Unit;
use super::custom_commands::{self, CustomCommand};
use super::{Build, Generator, SourceTree, is_cmake_output};
use crate::base::error::Result;
use crate::base::files;
use crate::engine::scan::{FileRole, FileScan, Scanner};
use crate::engine::task::Task;

/// The source directories, the other files that the `earlier` scan has, and more `inputs` and `outputs`.
fn scan<T: SourceTree>(
    tree: &T,
    earlier: &FileScan,
    inputs: impl IntoIterator<Item = PathBuf>,
    outputs: impl IntoIterator<Item = PathBuf>,
) -> FileScan {
    let (root, env, _) = tree.parts();
    let mut scanner = Scanner::new(root, env, Some(earlier));
    for dir in T::SOURCES {
        scanner.tree(dir, role);
    }
    for generator in [Generator::Make, Generator::Ninja] {
        scanner.file(generator.rules_file(), FileRole::Output);
    }
    for path in earlier.inputs().map(PathBuf::from).chain(inputs) {
        if !scanner.files.has_input(&scanner.name(&path)) {
            scanner.file(path, FileRole::Input);
        }
    }
    let known = earlier.outputs().filter(|it| !it.contains("CMakeFiles/"));
    for path in known.map(PathBuf::from).chain(outputs) {
        scanner.file(path, FileRole::Output);
    }
    scanner.files
}

fn role(path: &str) -> FileRole {
    let name = path.rsplit('/').next().unwrap_or(path);
    match Path::new(name).extension().and_then(|it| it.to_str()) {
        Some("o") => FileRole::Output,
        // A directory on the way to the objects.
        None | Some("dir") if path.contains("CMakeFiles") => FileRole::Present,
        _ if path.contains("CMakeFiles/") || is_cmake_output(name) => FileRole::Unrelated,
        // What an editor keeps beside a source.
        _ if name.starts_with('.') => FileRole::Unrelated,
        _ => FileRole::Input,
    }
}

fn source_files<T: SourceTree>(tree: &T, files: &FileScan) -> Vec<PathBuf> {
    let in_sources = |name: &&str| T::SOURCES.iter().any(|dir| name.starts_with(dir));
    let root = tree.parts().0;
    files
        .inputs()
        .filter(in_sources)
        .map(|it| root.join(it))
        .collect()
}

/// Visits each object that has been compiled, with its compiler and all that this read.
fn for_each_object(
    build: &Build,
    mut visit: impl FnMut(&Unit, &[&Path]) -> Result<()>,
) -> Result<()> {
    if build.units.is_empty() {
        return Ok(());
    }
    // make and ninja also compile all again if they cannot read these lists.
    let includes = build.includes().unwrap_or_default();
    for ((index, headers), sources) in includes.units.iter().zip(&includes.sources) {
        let unit = &build.units[*index];
        let read = sources
            .iter()
            .chain(headers)
            .map(|id| &*includes.files[*id as usize]);
        let compiler = unit.argv.first().map(Path::new);
        visit(unit, &read.chain(compiler).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// The code generators and the links.
fn other_commands(build: &Build) -> Vec<CustomCommand> {
    let mut commands = custom_commands::read(&build.root, build.generator);
    commands.extend(custom_commands::links(&build.root, build.generator));
    commands
}

/// A rule that writes into the toolchain changes its input in place, and its output only marks that as done.
/// A second run would patch the file again, and break it for every tree that shares the toolchain.
fn is_patch(tree: &impl SourceTree, command: &CustomCommand) -> bool {
    let root = tree.parts().0;
    (command.outputs.iter()).any(|it| tree.is_in_toolchain(&root.join(it)))
}

/// The files from which cmake writes others. make runs cmake again when one has changed.
fn templates(build: &Build) -> Vec<PathBuf> {
    let list = match build.generator {
        Generator::Make => "CMakeFiles/Makefile.cmake",
        Generator::Ninja => build.generator.rules_file(),
    };
    let text = files::read_lossy(&build.root.join(list));
    let found = regex!(r"set\(CMAKE_MAKEFILE_DEPENDS([^)]*)|: RERUN_CMAKE \|(.*)").captures(&text);
    let words = found
        .iter()
        .flat_map(|it| it.extract::<1>().1[0].split_whitespace());
    let is_template = |word: &&str| !word.ends_with(".cmake") && !word.contains("CMake");
    words
        .map(|it| it.trim_matches('"'))
        .filter(is_template)
        .map(PathBuf::from)
        .collect()
}

fn delete(output: &Path, input: &Path, task: &Task) -> Result<()> {
    // A rule may name a directory as its output.
    if output.is_file() {
        task.log(format!(
            "deleting {} for {}",
            output.display(),
            input.display()
        ));
        files::remove(output)?;
    }
    Ok(())
}

fn is_linked(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.nlink() > 1)
}
