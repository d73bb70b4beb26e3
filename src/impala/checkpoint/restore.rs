//! Restores in two halves: a copy is staged beside the data while the services still run, and
//! then renamed into place.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::contents;
use super::pending::Pending;
use super::store::{Checkpoint, Part};
use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::base::paths::{behind_links, physical};
use crate::engine::process::quote;
use crate::engine::task::Task;
use crate::impala::cluster::{ClusterTable, Service};
use crate::impala::snapshot::room;
use crate::tools::postgres::Database;

/// Beside each directory that is replaced, because a rename cannot leave its disk.
const SCRATCH: &str = ".buildall-restoring";

pub struct Restore<'a> {
    root: &'a Path,
    table: &'a ClusterTable,
    checkpoint: Checkpoint,
}

impl<'a> Restore<'a> {
    pub fn new(root: &'a Path, table: &'a ClusterTable, checkpoint: Checkpoint) -> Restore<'a> {
        Restore {
            root,
            table,
            checkpoint,
        }
    }

    /// Does all that can fail for want of room or for a damaged checkpoint. The data is untouched.
    pub fn stage(&self, pending: &mut Pending, task: &Task) -> Result<()> {
        self.check_fit(task)?;
        check_movable(self.parts().flat_map(|(it, _)| contents::paths(it)))?;
        remove_scratch(pending)?;
        let paths = self.parts().flat_map(|(_, part)| self.saved_paths(part));
        pending.scratch_in = paths.map(|path| parent(&path)).collect();
        pending.write(self.root)?;

        let (store, checkpoint) = (&pending.store, &self.checkpoint);
        let trees = self.parts().flat_map(|(_, part)| &part.trees);
        let total = trees.map(|tree| tree.count.bytes).sum();
        let meter = task.meter(&checkpoint.name, Some(total));
        for (service, part) in self.parts() {
            for (index, path) in self.saved_paths(part).iter().enumerate() {
                let saved = store.tree(checkpoint, &service.name, index);
                let listing = contents::listing(service, path, &saved);
                let listing = listing.map_err(|error| self.damaged(error))?;
                if listing.count() != part.trees[index].count {
                    let changed = format!("the files in {} have changed", saved.display());
                    return Err(self.damaged(Error::failed(changed)));
                }
                let scratch = parent(path).join(SCRATCH);
                fs_err::create_dir_all(&scratch)?;
                room::check_free(&scratch, listing.bytes_to_copy_into(&scratch)?)
                    .hint("make room, for example with `buildall checkpoint delete NAME`")?;
                contents::copy(&listing, &in_scratch(path, "new"), &meter, task)?;
            }
            if let Some(database) = contents::database(service).filter(|_| part.has_database) {
                let dump = store.dump(checkpoint, &service.name);
                stage_database(&database, &checkpoint.template(&service.name), &dump, task)?;
            }
        }
        Ok(())
    }

    /// Puts what was staged in place. The services must be stopped.
    pub fn commit(&self, pending: &mut Pending, task: &Task) -> Result<()> {
        contents::check_stopped(self.table)?;
        let mut databases = Vec::new();
        for (service, part) in self.parts() {
            if let Some(database) = contents::database(service) {
                database.check_idle(task)?;
                databases.push((database, part.has_database));
            }
        }
        let current = self.parts().flat_map(|(it, _)| contents::paths(it));
        let current: Vec<PathBuf> = current.collect();
        (pending.scratch_in).extend(current.iter().map(|path| parent(path)));
        pending.restore = Some(self.checkpoint.name.clone());
        pending.write(self.root)?;

        for (database, is_staged) in databases {
            match is_staged {
                true => database.swap_in_staged(task)?,
                false => database.discard(task)?,
            }
        }
        for path in &current {
            fs_err::create_dir_all(parent(path).join(SCRATCH))?;
            match fs_err::rename(behind_links(path), in_scratch(path, "old")) {
                // In a container, a directory that came with the image cannot be renamed.
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    files::remove(&behind_links(path))?;
                }
                renamed => renamed?,
            }
        }
        for path in self.parts().flat_map(|(_, part)| self.saved_paths(part)) {
            fs_err::rename(in_scratch(&path, "new"), behind_links(&path))?;
        }
        pending.restore = None;
        pending.write(self.root)
    }

    /// The services that both the checkout and the checkpoint have.
    fn parts(&self) -> impl Iterator<Item = (&'a Service, &Part)> {
        let services = contents::holders(self.table).into_iter();
        services.filter_map(|service| Some((service, self.checkpoint.services.get(&service.name)?)))
    }

    fn saved_paths(&self, part: &Part) -> Vec<PathBuf> {
        let root = physical(self.root);
        (part.trees.iter().map(|tree| root.join(&tree.path))).collect()
    }

    /// Nothing is written where the table has no data, whatever the checkpoint says.
    fn check_fit(&self, task: &Task) -> Result<()> {
        let name = quote(&self.checkpoint.name);
        for (service, part) in self.parts() {
            let is_foreign = |path: &PathBuf| !contents::matches(&service.data, path);
            if let Some(path) = self.saved_paths(part).into_iter().find(is_foreign) {
                let (service, path) = (&service.name, path.display());
                let message = format!("{name} has {path}, where {service} now keeps no data");
                return Err(Error::usage(message).hint(
                    "restore it with the TARGET_FILESYSTEM and ERASURE_CODING that it was saved with",
                ));
            }
        }
        let here = contents::holders(self.table).into_iter().map(|it| &it.name);
        for service in here.chain(self.checkpoint.services.keys()) {
            if self.parts().all(|(both, _)| both.name != *service) {
                task.warn(format!(
                    "{service} is not restored: its settings have changed since {name} was saved"
                ));
            }
        }
        Ok(())
    }

    fn damaged(&self, error: Error) -> Error {
        let name = quote(&self.checkpoint.name);
        (error.context(format!("the checkpoint {name} is damaged")))
            .hint("restore another; `buildall checkpoint list` shows them")
    }
}

/// A mount point can be neither renamed nor deleted.
fn check_movable(mut paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    let mounts = procfs::process::Process::myself()?.mountinfo()?;
    let is_mounted = |path: &PathBuf| {
        let path = physical(path);
        mounts.iter().any(|mount| mount.mount_point == path)
    };
    match paths.find(is_mounted) {
        None => Ok(()),
        Some(path) => Err(Error::usage(format!(
            "{} is a mount point, which a restore cannot replace",
            path.display()
        ))
        .hint("mount that disk elsewhere, and make this a symbolic link to a directory on it")),
    }
}

fn stage_database(
    database: &Database,
    template: &Database,
    dump: &Path,
    task: &Task,
) -> Result<()> {
    if template.exists(task)? {
        return database.stage_copy_of(task, template);
    }
    task.note("PostgreSQL no longer has the checkpoint's database; loading its dump");
    let mut dump = fs_err::File::open(dump)?;
    database.stage_script(task, |psql| Ok(std::io::copy(&mut dump, psql).map(drop)?))
}

/// Deletes what a restore staged and did not use, and what it replaced.
pub fn remove_scratch(pending: &Pending) -> Result<()> {
    (pending.scratch_in.iter()).try_for_each(|dir| files::remove(&dir.join(SCRATCH)))
}

/// A data directory may be a link to another disk.
fn parent(path: &Path) -> PathBuf {
    behind_links(path).parent().unwrap_or(path).to_owned()
}

fn in_scratch(path: &Path, role: &str) -> PathBuf {
    let target = behind_links(path);
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    parent(path).join(SCRATCH).join(format!("{role}-{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_is_refused() {
        let check = |path: &Path| check_movable([path.to_owned()].into_iter());
        assert!(check(tempfile::tempdir().unwrap().path()).is_ok());
        let refusal = check(Path::new("/")).unwrap_err();
        assert!(refusal.message.contains("is a mount point"));
    }
}
