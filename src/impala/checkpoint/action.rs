//! What a step of a plan can ask of the checkpoints.

use bytesize::ByteSize;

use super::contents;
use super::pending::Pending;
use super::restore::{self, Restore};
use super::save::Save;
use super::store::Store;
use crate::base::error::{Error, Result};
use crate::engine::Action;
use crate::engine::process::quote;
use crate::engine::task::Task;
use crate::impala::cluster::ClusterTable;
use crate::impala::workspace::Workspace;

/// Checkpoints go by name. All work stands between a `Begin` and an `End`.
#[derive(Clone, Debug)]
pub enum CheckpointAction {
    Begin(Pending),
    Save(String),
    Stage(String),
    Commit(String),
    Delete(Store, String),
    /// Declares the data whole, and deletes what is left over.
    End,
}

impl Action<Workspace> for CheckpointAction {
    fn describe(&self) -> String {
        match self {
            CheckpointAction::Begin(_) => {
                "note the work, for the next command to finish after a kill".into()
            }
            CheckpointAction::Save(name) => {
                format!("save all files and databases as {}", quote(name))
            }
            CheckpointAction::Stage(name) => format!("copy {} beside the data", quote(name)),
            CheckpointAction::Commit(_) => "rename the copy into place".into(),
            CheckpointAction::Delete(_, name) => format!("delete {}", quote(name)),
            CheckpointAction::End => "delete what is left over".into(),
        }
    }

    fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let (root, table) = (&workspace.checkout.root, &ClusterTable::of(workspace)?);
        let mut pending = match (self, Pending::read(root)?) {
            (CheckpointAction::Begin(pending), _) => return pending.write(root),
            (_, Some(pending)) => pending,
            // A load that found no room for a checkpoint has begun nothing.
            (CheckpointAction::End, None) => return Ok(()),
            (_, None) => return Err(Error::failed("the record of this work was deleted")),
        };
        let store = &pending.store.clone();
        match self {
            CheckpointAction::Begin(_) => Ok(()),
            CheckpointAction::Save(name) => {
                let save = Save::list(store, table)?;
                save.check_room(false)?;
                let checkpoint = save.write(name, false, workspace, task)?;
                let size = ByteSize(store.own_bytes(&checkpoint, task).0);
                let (name, command) = (quote(name), checkpoint.restore_command());
                task.summarize(format!("Saved {name} in {size}. To restore it: {command}"));
                Ok(())
            }
            CheckpointAction::Stage(name) => {
                Restore::new(root, table, store.get(name)?).stage(&mut pending, task)
            }
            CheckpointAction::Commit(name) => {
                Restore::new(root, table, store.get(name)?).commit(&mut pending, task)?;
                task.summarize(format!("Restored the checkpoint {}", quote(name)));
                Ok(())
            }
            CheckpointAction::Delete(store, name) => {
                store.forget(name)?;
                store.sweep(task)
            }
            CheckpointAction::End => {
                if pending.restore.is_some() {
                    pending.restore = None;
                    pending.write(root)?;
                }
                // The data is whole by now, and leftovers must not block every later command.
                if let Err(error) = tidy(&pending, table, task) {
                    task.cancel.check()?;
                    task.warn(format!("unused checkpoint files are left: {error}"));
                }
                Pending::clear(root)
            }
        }
    }
}

fn tidy(pending: &Pending, table: &ClusterTable, task: &Task) -> Result<()> {
    restore::remove_scratch(pending)?;
    pending.store.sweep(task)?;
    let mut databases = (contents::holders(table).into_iter()).filter_map(contents::database);
    databases.try_for_each(|database| database.discard_scratch(task))
}
