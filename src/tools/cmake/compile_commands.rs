//! `compile_commands.json`: which source becomes which object, and how.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::target_dirs;
use crate::base::error::{Error, Result};
use crate::base::files::{read_if_present, write_atomic};
use crate::base::paths::resolve;
use crate::engine::process::quote;

pub const FILE: &str = "compile_commands.json";

/// One run of the compiler. A source that two targets share is two units.
#[derive(Clone, Debug)]
pub struct Unit {
    pub source: PathBuf,
    pub object: PathBuf,
    pub directory: PathBuf,
    pub argv: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub fn read(root: &Path) -> Result<Option<Vec<Unit>>> {
    let path = root.join(FILE);
    let Some(bytes) = read_if_present(&path)? else {
        return Ok(None);
    };
    let entries: Vec<Entry> = serde_json::from_slice(&bytes).map_err(|error| {
        Error::failed(format!("{} is damaged: {error}", path.display()))
            .hint("`buildall -noclean -cmake_only --force` writes it again")
    })?;
    Ok(Some(entries.into_iter().filter_map(unit).collect()))
}

/// In the form that CMake writes.
pub fn write(dir: &Path, units: &[Unit]) -> Result<()> {
    let entry = |unit: &Unit| {
        serde_json::json!({
            "directory": unit.directory,
            "command": unit.argv.iter().map(|word| quote(word)).join(" "),
            "file": unit.source,
        })
    };
    let entries: Vec<_> = units.iter().map(entry).collect();
    write_atomic(&dir.join(FILE), serde_json::to_vec_pretty(&entries)?)
}

fn unit(entry: Entry) -> Option<Unit> {
    let argv = entry.arguments.or_else(|| shlex::split(&entry.command?))?;
    let object = argv.iter().skip_while(|word| *word != "-o").nth(1)?;
    Some(Unit {
        source: resolve(&entry.directory, &entry.file),
        object: resolve(&entry.directory, Path::new(object)),
        directory: entry.directory,
        argv,
    })
}

impl Unit {
    /// How CMake would compile another source of the same target.
    pub fn for_source(&self, source: &Path) -> Unit {
        let target_dir = target_dirs::containing(&self.object).unwrap_or(&self.directory);
        let name = source.strip_prefix(&self.directory);
        let name = name.unwrap_or_else(|_| Path::new(source.file_name().unwrap_or_default()));
        let object = target_dir.join(name).with_added_extension("o");
        let mut argv = self.argv_without_outputs();
        argv.retain(|word| resolve(&self.directory, Path::new(word)) != self.source);
        let [output, input] = [&*object, source].map(|it| it.display().to_string());
        argv.extend(["-o".into(), output, "-c".into(), input]);
        Unit {
            source: source.to_owned(),
            directory: self.directory.clone(),
            object,
            argv,
        }
    }

    /// Those that are given with `-I`, in order.
    pub fn include_directories(&self) -> impl Iterator<Item = PathBuf> {
        let given = self.argv.iter().filter_map(|word| word.strip_prefix("-I"));
        given.map(|dir| resolve(&self.directory, Path::new(dir)))
    }

    /// The compiler and its arguments, less those that say what to write and where.
    pub fn argv_without_outputs(&self) -> Vec<String> {
        let mut kept = Vec::new();
        let mut words = self.argv.iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-o" | "-MF" | "-MT" | "-MQ" => _ = words.next(),
                "-c" | "-MD" | "-MMD" | "-MP" | "-pipe" => {}
                _ => kept.push(word.clone()),
            }
        }
        kept
    }
}
