//! The checkpoints that are saved unasked, before a step destroys data.

use std::time::SystemTime;

use super::pending::Pending;
use super::save::Save;
use super::store::{Checkpoint, Store};
use crate::base::error::{Context, Error, Kind, Result};
use crate::engine::Action;
use crate::engine::task::Task;
use crate::impala::cluster::ClusterTable;
use crate::impala::workspace::Workspace;

const TURN_OFF: &str = "`buildall config set checkpoints.automatic 0` goes on without keeping it";

/// Saves the stopped services' data, if there is room.
#[derive(Clone, Debug)]
pub struct Keep {
    /// What is about to happen, as one word of the checkpoint's name.
    pub before: &'static str,
    pub for_reload: bool,
    /// Whether older automatic checkpoints make way for it.
    pub prunes: bool,
    /// With this, the checkpoint is restored unless [`super::CheckpointAction::End`] is reached.
    pub rollback: Option<Pending>,
}

impl Action<Workspace> for Keep {
    fn describe(&self) -> String {
        let then = (self.rollback.as_ref()).map(|_| ", and restore that if the load fails");
        format!("save a checkpoint if there is room{}", then.unwrap_or(""))
    }

    fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let (store, table) = (Store::of(workspace), ClusterTable::of(workspace)?);
        let saved = self.save(&store, &table, workspace, task);
        if let (Ok(Some(new)), true) = (&saved, self.prunes) {
            prune(&store, new, workspace.settings.checkpoints.automatic, task)?;
        }
        if let Err(error) = store.sweep(task) {
            task.warn(format!("unused checkpoint files are left: {error}"));
        }
        let saved = saved.map_err(not_kept)?;
        if let (Some(checkpoint), Some(pending)) = (saved, &self.rollback) {
            let pending = Pending {
                restore: Some(checkpoint.name),
                ..pending.clone()
            };
            pending.write(&workspace.checkout.root)?;
        }
        Ok(())
    }
}

impl Keep {
    fn save(
        &self,
        store: &Store,
        table: &ClusterTable,
        workspace: &Workspace,
        task: &Task,
    ) -> Result<Option<Checkpoint>> {
        let save = Save::list(store, table)?;
        if let Err(error) = save.check_room(self.for_reload) {
            task.warn(format!("the old data is not kept: {error}"));
            return Ok(None);
        }
        let checkpoint = save.write(&self.name(store), true, workspace, task)?;
        let command = checkpoint.restore_command();
        // At once as well, because the run may go on for hours.
        task.note(format!("kept the old data as {}", checkpoint.name));
        task.summarize(format!("To bring the old data back: {command}"));
        Ok(Some(checkpoint))
    }

    /// Such as `before-format-20260131-093000`.
    fn name(&self, store: &Store) -> String {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
        let plain = format!("before-{}-{now}", self.before);
        let mut numbered = (2..).map(|number| format!("{plain}-{number}"));
        match store.has(&plain) {
            true => numbered.find(|name| !store.has(name)).unwrap_or_default(),
            false => plain,
        }
    }
}

fn not_kept(error: Error) -> Error {
    if error.kind == Kind::Interrupted {
        return error;
    }
    let hint = error.hint.iter().map(String::as_str).chain([TURN_OFF]);
    let hint = hint.collect::<Vec<_>>().join("; ");
    (error.context("cannot keep the old data, so it was left alone")).hint(hint)
}

/// Keeps the `new` one, up to `limit` that have tables, and one that is far larger than all those:
/// formatting an empty cluster again and again must not push out the data that took hours to load.
fn prune(store: &Store, new: &Checkpoint, limit: usize, task: &Task) -> Result<()> {
    let all = store.list().into_iter().flatten();
    let mut with_tables = usize::from(new.tables > 0);
    let (kept, mut old): (Vec<Checkpoint>, Vec<Checkpoint>) = all
        .filter(|it| it.automatic && it.name != new.name)
        .partition(|checkpoint| {
            with_tables += usize::from(checkpoint.tables > 0);
            checkpoint.tables > 0 && with_tables <= limit
        });
    let largest_kept = kept
        .iter()
        .map(Checkpoint::bytes)
        .fold(new.bytes(), u64::max);
    old.sort_by_key(Checkpoint::bytes);
    old.pop_if(|largest| largest.bytes() / 2 > largest_kept);
    for Checkpoint { name, .. } in &old {
        task.note(format!("deleting the older checkpoint {name}"));
        store
            .forget(name)
            .context(format!("cannot delete {name}"))?;
    }
    Ok(())
}
