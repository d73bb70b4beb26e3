//! The record of what make and ninja have read, before and after each run of them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Goals;
use super::included::Included;
use super::shadows::Shadows;
use super::{
    delete, for_each_object, is_linked, is_patch, other_commands, scan, source_files, templates,
};
use crate::base::error::Result;
use crate::base::files::{self, Stored};
use crate::engine::scan::{FileScan, written};
use crate::engine::task::Task;
use crate::tools::cmake::{Build, SourceTree};

const RECORD: &str = "stamps/compiled.json";
/// Exists from the start of a run of make until its record has been saved.
const UNFINISHED: &str = "stamps/compiling";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The inputs are the files in the source directories, and all else that cmake, a compiler, a linker or a
    /// generator has read. The outputs are what those have made.
    files: FileScan,
    /// The goals for which make has nothing to do for as long as none of `files` is written.
    #[serde(default)]
    made: BTreeSet<String>,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

/// One run of make or ninja.
pub struct Watch<'a, T> {
    tree: &'a T,
    last: FileScan,
    before: FileScan,
    is_known: bool,
    /// The goals that are still made.
    made: BTreeSet<String>,
    /// Whether ccache's direct mode may give objects.
    is_direct: bool,
}

impl<'a, T: SourceTree> Watch<'a, T> {
    pub fn open(tree: &'a T) -> Self {
        let record = Record::load(&tree.parts().2.join(RECORD)).ok().flatten();
        let is_known = record.is_some();
        let Record {
            files: last,
            mut made,
        } = record.unwrap_or_default();
        let before = scan(tree, &last, [], []);
        if is_written_between(&last, &before) {
            made.clear();
        }
        Watch {
            tree,
            last,
            before,
            is_known,
            made,
            is_direct: false,
        }
    }

    /// Whether a file that a build has read has changed since, or there is no record of one.
    pub fn has_changes(&self) -> bool {
        !self.is_known || !self.before.changed_inputs(&self.last).is_empty()
    }

    /// Whether make would find nothing to do. On a large tree it takes a second to find that.
    pub fn is_made(&self, goals: &Goals) -> bool {
        !goals.names.is_empty() && goals.names.is_subset(&self.made)
    }

    /// Call this just before make runs. A tree with no record is taken to be as its file times say.
    pub fn begin(&mut self, is_direct: bool, task: &Task) -> Result<()> {
        self.is_direct = is_direct;
        let changed = self.before.changed_inputs(&self.last);
        let remade = self.before.written_outputs(&self.last);
        if self.is_known && !(changed.is_empty() && remade.is_empty()) {
            self.delete_stale(&changed, self.paths(remade), task)?;
        }
        files::write_atomic(&self.state(UNFINISHED), "")
    }

    /// `remade` has the outputs that another tool, or a run that was killed, has written since the record.
    fn delete_stale(
        &self,
        changed: &BTreeSet<&str>,
        remade: HashSet<PathBuf>,
        task: &Task,
    ) -> Result<()> {
        let Some(build) = self.build() else {
            return Ok(());
        };
        let (known, new): (Vec<&str>, _) = changed.iter().partition(|it| self.last.has_input(it));
        let (known, new): (HashSet<_>, Vec<_>) = (self.paths(known), self.paths(new));
        let rewritten = self.before.written_inputs(&self.last);
        let rewritten: HashSet<_> = self.paths(rewritten.iter().map(|it| &**it));
        let time = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
        let is_killed = self.state(UNFINISHED).exists();
        let is_stale = |output: &Path, input: &Path| {
            if !remade.contains(output) {
                return known.contains(input);
            }
            // The input may have had any content then, so only the times can tell.
            let changed = || input.metadata().map(|it| written(&it)).ok();
            rewritten.contains(input)
                && (is_killed || changed().is_none_or(|it| Some(it) >= time(output)))
        };
        let mut shadows = Shadows::new(&new);
        for_each_object(&build, |unit, inputs| {
            let changed = inputs.iter().find(|it| is_stale(&unit.object, it));
            match changed.copied().or_else(|| shadows.of(unit, inputs)) {
                Some(input) => delete(&unit.object, input, task),
                None => Ok(()),
            }
        })?;
        let recorded = time(&self.state(RECORD));
        let mut included = Included::new::<T>(&build.root);
        let commands = other_commands(&build).into_iter();
        for command in commands.filter(|it| !is_patch(self.tree, it)) {
            let outputs = command.outputs.iter().map(|it| build.root.join(it));
            let outputs: Vec<PathBuf> = outputs.collect();
            // A generator may leave alone an output that would not change, which saves compiling its users.
            let make_sees = |input: &Path| {
                let times = outputs.iter().map(|it| time(it));
                times.chain([recorded]).all(|it| time(input) > it)
            };
            let inputs = command.inputs.iter().map(|it| build.root.join(it));
            let mut unseen = inputs
                .filter(|it| !make_sees(it))
                .chain(included.by(&command));
            if let Some(input) = unseen.find(|it| outputs.iter().any(|output| is_stale(output, it)))
            {
                outputs.iter().try_for_each(|it| delete(it, &input, task))?;
            }
        }
        Ok(())
    }

    /// Runs cmake between a failed make and the next. It touches the headers that it configures, and inside one
    /// run those would count as edited.
    pub fn pause(&mut self, task: &Task, cmake: impl FnOnce() -> Result<()>) -> Result<()> {
        let is_direct = self.is_direct;
        self.end(None, task)?;
        let result = cmake();
        *self = Watch::open(self.tree);
        result.and(self.begin(is_direct, task))
    }

    /// Call this once make has ended, however it did, with the goals if it has `made` them. True if it has deleted
    /// objects that ccache must not take from its direct mode again.
    pub fn end(&mut self, made: Option<&Goals>, task: &Task) -> Result<bool> {
        let mut after = scan(self.tree, &self.before, [], []);
        let mut edited = after.written_inputs(&self.before);
        let is_quiet = !is_written_between(&self.last, &after) && edited.is_empty();
        if is_quiet && made.is_none() {
            return files::remove(&self.state(UNFINISHED)).map(|()| false);
        }
        if !edited.is_empty() || made.is_none() {
            self.made.clear();
        }
        let (mut has_deleted, mut goals) = (false, None);
        if let Some(build) = self.build() {
            let commands = other_commands(&build);
            goals = made.filter(|it| it.are_watched::<T>(&build, &commands));
            let outputs: HashSet<&PathBuf> = commands.iter().flat_map(|it| &it.outputs).collect();
            edited.retain(|name| !outputs.contains(&PathBuf::from(name)));
            let patches = commands.iter().filter(|it| is_patch(self.tree, it));
            let patched: Vec<_> = patches.flat_map(|it| &it.inputs).collect();
            edited.retain(|name| {
                !patched
                    .iter()
                    .any(|it| self.path(name) == build.root.join(it))
            });
            let inputs = commands.iter().flat_map(|it| &it.inputs);
            let mut read: HashSet<PathBuf> =
                inputs.filter(|it| !outputs.contains(it)).cloned().collect();
            read.extend(templates(&build));
            has_deleted = self.read_new_objects(build, &after, &mut read, task)?;
            after = scan(self.tree, &after, read, outputs.into_iter().cloned());
        }
        // Another tree may have linked to a file of the toolchain, which changes its state alone.
        let differs = after.changed_inputs(&self.before);
        let is_linked = |name: &str| !differs.contains(name) && is_linked(&self.path(name));
        edited.retain(|name| T::is_source(name) && !is_linked(name));
        let goals = goals.filter(|_| !has_deleted).into_iter();
        let record = Record {
            files: after.settled(&self.before, |name| edited.contains(name)),
            made: (self.made.iter().chain(goals.flat_map(|it| &it.names)))
                .cloned()
                .collect(),
        };
        record.save_compact(&self.state(RECORD))?;
        files::remove(&self.state(UNFINISHED))?;
        Ok(has_deleted)
    }

    /// Adds to `read` the inputs of the objects that the record does not know. True if one was for a hidden header.
    fn read_new_objects(
        &self,
        mut build: Build,
        after: &FileScan,
        read: &mut HashSet<PathBuf>,
        task: &Task,
    ) -> Result<bool> {
        let written_since =
            |earlier: &FileScan| -> HashSet<PathBuf> { self.paths(after.written_outputs(earlier)) };
        let (unknown, by_this_run) = (written_since(&self.last), written_since(&self.before));
        let (candidates, mut has_deleted) = (source_files(self.tree, after), false);
        let mut shadows = Shadows::new(&candidates);
        build.units.retain(|unit| unknown.contains(&unit.object));
        for_each_object(&build, |unit, inputs| {
            for input in inputs {
                if !read.contains(*input) {
                    read.insert(input.to_path_buf());
                }
            }
            let may_be_cached = self.is_direct && by_this_run.contains(&unit.object);
            if let Some(shadow) = may_be_cached.then(|| shadows.of(unit, inputs)).flatten() {
                has_deleted = true;
                delete(&unit.object, shadow, task)?;
            }
            Ok(())
        })?;
        Ok(has_deleted)
    }

    fn build(&self) -> Option<Build> {
        let (root, _, state_dir) = self.tree.parts();
        Build::open(root, &state_dir).ok().flatten()
    }

    fn state(&self, name: &str) -> PathBuf {
        self.tree.parts().2.join(name)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.tree.parts().0.join(name)
    }

    fn paths<'b, C: FromIterator<PathBuf>>(&self, names: impl IntoIterator<Item = &'b str>) -> C {
        let root = self.tree.parts().0;
        names.into_iter().map(|name| root.join(name)).collect()
    }
}

fn is_written_between(earlier: &FileScan, later: &FileScan) -> bool {
    !later.written_inputs(earlier).is_empty() || later.since(earlier).change().is_some()
}
