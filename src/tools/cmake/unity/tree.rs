//! The files through which we and the hook tell each other about batches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, SUFFIX};
use crate::base::error::Result;
use crate::base::files::{self, FileState, Stored};
use crate::base::paths::name_of;
use crate::tools::cmake::cache;
use crate::tools::cmake::compile_commands::{self, Unit};

/// The entry of CMake's cache that names the hook.
pub const HOOK_VARIABLE: &str = "CMAKE_PROJECT_INCLUDE";
const HOOK: &str = include_str!("hook.cmake");

pub fn hook(state_dir: &Path) -> PathBuf {
    state_dir.join("unity/hook.cmake")
}

/// A tree that is configured for batches.
pub struct Tree {
    pub root: PathBuf,
    /// Where its batches are.
    pub dir: PathBuf,
}

/// A source that CMake compiles as it does the others of its target.
pub(super) struct Candidate {
    pub target: String,
    pub path: String,
    pub is_generated: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    batches: Vec<Batch>,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

impl Tree {
    pub fn new(root: &Path, state_dir: &Path) -> Tree {
        Tree {
            root: root.to_owned(),
            dir: hook(state_dir).with_file_name(""),
        }
    }

    /// `None` unless the last cmake run had the hook.
    pub fn open(root: &Path, state_dir: &Path) -> Option<Tree> {
        Tree::is_chosen(&cache::read(root)).then(|| Tree::new(root, state_dir))
    }

    pub fn is_chosen(entries: &cache::Entries) -> bool {
        let included = entries.get(HOOK_VARIABLE).map(Path::new);
        included.is_some_and(|file| file.ends_with(hook(Path::new(""))))
    }

    /// Returns whether cmake has yet to see this hook.
    pub fn install_hook(&self) -> Result<bool> {
        write_if_changed(&self.dir.join("hook.cmake"), HOOK)
    }

    pub fn batches(&self) -> Vec<Batch> {
        let record = Record::load(&self.dir.join("batches.json"));
        record.ok().flatten().unwrap_or_default().batches
    }

    /// Asks for these batches. Returns whether cmake must run to bring them in.
    pub fn want(&self, batches: &[Batch]) -> Result<bool> {
        let mut rows = String::new();
        for batch in batches {
            write_if_changed(&self.dir.join(batch.file_name()), &batch.text())?;
            let members = batch.paths().join("\t");
            rows += &format!("{}\t{}\t{members}\n", batch.target, batch.file_name());
        }
        let batches = batches.to_vec();
        let applied = self.batch_units()?.into_iter();
        let applied = applied
            .map(|unit| name_of(&unit.source).into_owned())
            .sorted();
        let is_applied = applied.eq(batches.iter().map(Batch::file_name).sorted());
        Record { batches }.save(&self.dir.join("batches.json"))?;
        Ok(write_if_changed(&self.dir.join("batches.tsv"), &rows)? || !is_applied)
    }

    /// After cmake, gives each source its own entry in compile_commands.json again, for editors.
    pub fn list_members(&self) -> Result<()> {
        let listing = self.root.join(compile_commands::FILE);
        let listed = self.dir.join("listed");
        if files::read_lossy(&listed) == format!("{:?}", FileState::of(&listing)) {
            return Ok(());
        }
        let units = compile_commands::read(&self.root)?.unwrap_or_default();
        let is_batch = |unit: &Unit| name_of(&unit.source).ends_with(SUFFIX);
        let (batch_units, mut units): (Vec<Unit>, Vec<Unit>) =
            units.into_iter().partition(is_batch);
        let (batches, kept) = (self.batches(), self.batch_units()?);
        let of = |unit: &Unit| (batches.iter()).find(|it| it.file_name() == name_of(&unit.source));
        for unit in &batch_units {
            let members = of(unit).into_iter().flat_map(Batch::paths);
            for member in members.map(|path| unit.for_source(&self.root.join(path))) {
                // Nothing keeps it up to date any more.
                files::remove(&member.object)?;
                units.push(member);
            }
        }
        // A batch's object is large, and nothing else would delete it.
        let is_gone = |old: &&Unit| batch_units.iter().all(|new| new.object != old.object);
        for old in kept.iter().filter(is_gone) {
            files::remove(&old.object)?;
        }
        compile_commands::write(&self.dir, &batch_units)?;
        compile_commands::write(&self.root, &units)?;
        files::write_atomic(&listed, format!("{:?}", FileState::of(&listing)))
    }

    /// The units that make or ninja compiles: a batch stands in place of its members.
    pub fn compiled(&self, listed: &[Unit]) -> Result<Vec<Unit>> {
        let batches = self.batches();
        let paths = batches.iter().flat_map(Batch::paths);
        let members: HashSet<PathBuf> = paths.map(|path| self.root.join(path)).collect();
        let alone = listed.iter().filter(|unit| !members.contains(&unit.source));
        Ok(alone.cloned().chain(self.batch_units()?).collect())
    }

    /// How the batches themselves are compiled.
    fn batch_units(&self) -> Result<Vec<Unit>> {
        Ok(compile_commands::read(&self.dir)?.unwrap_or_default())
    }

    /// The sources that no program seemed to use when the batches were chosen.
    pub fn unused(&self) -> Vec<String> {
        let text = files::read_lossy(&self.dir.join("unused.txt"));
        text.lines().map(String::from).collect()
    }

    pub(super) fn note_unused(&self, sources: &[&str]) -> Result<()> {
        files::write_atomic(&self.dir.join("unused.txt"), sources.join("\n"))
    }

    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let candidate = |line: &str| {
            let (target, path, is_generated) = line.split('\t').collect_tuple()?;
            Some(Candidate {
                target: target.to_owned(),
                path: path.to_owned(),
                is_generated: matches!(is_generated, "1" | "TRUE" | "ON"),
            })
        };
        let text = files::read_lossy(&self.dir.join("candidates.tsv"));
        text.lines().filter_map(candidate).collect()
    }
}

/// make goes by a file's time, so one that is the same stays untouched.
fn write_if_changed(path: &Path, text: &str) -> Result<bool> {
    let is_changed = files::read_if_present(path)?.as_deref() != Some(text.as_bytes());
    if is_changed {
        files::write_atomic(path, text)?;
    }
    Ok(is_changed)
}
