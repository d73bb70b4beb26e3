//! After a failed make, takes out of their batches the sources that may be to blame.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use super::clashes::Clashes;
use super::edits::Changes;
use super::regroup;
use crate::base::error::Result;
use crate::base::files;
use crate::base::paths::file_name;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::error_reports;
use crate::impala::workspace::Workspace;
use crate::tools::cmake::file_api::Targets;
use crate::tools::cmake::stale::Watch;
use crate::tools::cmake::unity::{Batch, Failure, Tree};

/// A link that blames more sources than this lacks a library, with batches or without.
const MOST_BLAMED: usize = 8;

pub struct Retry<'a> {
    workspace: &'a Workspace,
    tree: Tree,
    /// Sources that count as clashes if the build succeeds without their batches.
    on_trial: BTreeSet<String>,
    /// The members of the batches that have failed in this build.
    in_failed_batches: BTreeSet<String>,
    /// The reports of failed commands that the checkout had before this build.
    reports: BTreeSet<PathBuf>,
}

impl<'a> Retry<'a> {
    pub fn new(workspace: &'a Workspace, tree: Tree) -> Retry<'a> {
        Retry {
            reports: files::entries(&error_reports::dir(&workspace.checkout)).collect(),
            on_trial: BTreeSet::new(),
            in_failed_batches: BTreeSet::new(),
            workspace,
            tree,
        }
    }

    /// Returns whether make should run again. A source that fails alone too gives its own error.
    pub fn regroup(
        &mut self,
        failure: &Failure,
        watch: &mut Watch<Checkout>,
        task: &Task,
    ) -> Result<bool> {
        let mut batches = self.tree.batches();
        let mut leaving = self.of_failed_compiles(failure, &batches, task)?;
        if leaving.is_empty() {
            leaving = self.of_failed_link(failure, &batches)?;
            self.on_trial.extend(leaving.iter().cloned());
        }
        if leaving.is_empty() {
            return Ok(false);
        }
        let names = leaving.iter().map(|path| file_name(path)).join(", ");
        task.note(format!(
            "a batch has failed, so these are compiled alone: {names}"
        ));
        self.withdraw_reports(&batches, &leaving)?;
        Batch::cut(&mut batches, |path| leaving.contains(path));
        let checkout = &self.workspace.checkout;
        watch.pause(task, || {
            regroup::apply(checkout, &self.tree, &batches, task)
        })?;
        Ok(true)
    }

    pub fn succeeded(self) -> Result<()> {
        Clashes::remember(self.workspace, &self.on_trial)
    }

    fn of_failed_compiles(
        &mut self,
        failure: &Failure,
        batches: &[Batch],
        task: &Task,
    ) -> Result<BTreeSet<String>> {
        let mut leaving = BTreeSet::new();
        for batch in batches.iter().filter(|it| failure.has_failed(it)) {
            let suspects = failure.suspects(batch);
            if suspects.is_empty() {
                leaving.extend(batch.paths().map(String::from));
                // The machine may have the memory next time.
                let on_trial = batch.paths().filter(|_| !failure.is_killed);
                self.on_trial.extend(on_trial.map(String::from));
            }
            for path in suspects {
                if let Some(alone) =
                    regroup::compile_member(&self.tree, &self.tree.root.join(path))?
                {
                    task.run(&alone)?;
                }
                Clashes::remember(self.workspace, &[path.to_owned()].into())?;
                leaving.insert(path.to_owned());
            }
            // An error in a macro is blamed on the first source that includes it, and would take
            // a compile for each of those. So a part that fails again is also cut in half.
            let middle = &batch.members[batch.members.len() / 2].path;
            if self.in_failed_batches.contains(middle) {
                leaving.insert(middle.clone());
                self.on_trial.insert(middle.clone());
            }
            (self.in_failed_batches).extend(batch.paths().map(String::from));
        }
        Ok(leaving)
    }

    /// A batch may have brought along a source that the program cannot link. First the blamed
    /// sources leave. If one is alone and should not be linked at all, its library loses its batches.
    fn of_failed_link(&self, failure: &Failure, batches: &[Batch]) -> Result<BTreeSet<String>> {
        let blamed = failure.blamed_by_linker();
        if blamed.is_empty() || blamed.len() > MOST_BLAMED {
            return Ok(BTreeSet::new());
        }
        let changes = Changes::read(&self.workspace.checkout)?;
        if failure.symbols.iter().any(|name| changes.mentions(name)) {
            return Ok(BTreeSet::new());
        }
        let is_blamed = |path: &str| blamed.contains(&file_name(path));
        let mut leaving = BTreeSet::new();
        for batch in batches {
            let is_whole = is_blamed(&batch.file_name());
            let members = batch.paths().filter(|path| is_whole || is_blamed(path));
            leaving.extend(members.map(String::from));
        }
        if leaving.is_empty() && self.tree.unused().iter().any(|path| is_blamed(path)) {
            let targets = Targets::all(&self.tree.root)?;
            let libraries = targets.iter().filter(|it| it.is_static_library());
            for library in libraries.filter(|it| it.sources().any(is_blamed)) {
                let own = batches.iter().filter(|it| it.target == library.name);
                leaving.extend(own.flat_map(Batch::paths).map(String::from));
            }
        }
        Ok(leaving)
    }

    /// The checkout writes a JUnit report for each failed command, which would turn a CI job red.
    fn withdraw_reports(&self, batches: &[Batch], leaving: &BTreeSet<String>) -> Result<()> {
        let changed = batches
            .iter()
            .filter(|it| it.paths().any(|path| leaving.contains(path)));
        let sources = leaving.iter().map(|path| file_name(path).to_owned());
        let names: Vec<String> = changed.map(Batch::file_name).chain(sources).collect();
        let reports = files::entries(&error_reports::dir(&self.workspace.checkout));
        for report in reports.filter(|it| !self.reports.contains(it)) {
            let text = files::read_lossy(&report);
            if names.iter().any(|name| text.contains(name)) {
                files::remove(&report)?;
            }
        }
        Ok(())
    }
}
