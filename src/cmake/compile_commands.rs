//! `compile_commands.json`: which source becomes which object, and how.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::base::files::read_if_present;
use crate::base::paths::resolve;

pub const FILE: &str = "compile_commands.json";

/// One run of the compiler. A source that two targets share is two units.
#[derive(Debug)]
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
