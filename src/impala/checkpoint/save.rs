//! Saves the data of services that are stopped.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use super::store::{Checkpoint, Part, Store, Tree};
use super::{contents, versions};
use crate::base::copy::Listing;
use crate::base::error::{Context, Result};
use crate::base::paths::physical;
use crate::engine::task::Task;
use crate::impala::cluster::{ClusterTable, Service};
use crate::impala::metastore;
use crate::impala::snapshot::room;
use crate::impala::workspace::Workspace;
use crate::tools::postgres::Database;

/// A save that has listed the services' files, and written nothing.
pub struct Save<'a> {
    store: &'a Store,
    services: Vec<(&'a Service, Vec<(PathBuf, Listing)>)>,
}

impl<'a> Save<'a> {
    pub fn list(store: &'a Store, table: &'a ClusterTable) -> Result<Save<'a>> {
        contents::check_stopped(table)?;
        fs_err::create_dir_all(&store.dir)?;
        let mut services = Vec::new();
        for service in contents::holders(table) {
            let list =
                |path: PathBuf| contents::listing(service, &path, &path).map(|it| (path, it));
            let trees = contents::paths(service).into_iter().map(list);
            services.push((service, trees.collect::<Result<_>>()?));
        }
        Ok(Save { store, services })
    }

    /// With `for_reload`, there must also be room to load as much data again, because deleting the
    /// old data will free none of what the checkpoint shares with it.
    pub fn check_room(&self, for_reload: bool) -> Result<()> {
        let mut needed = 0;
        for listing in self.listings() {
            needed += match for_reload {
                true => listing.disk_bytes(),
                false => listing.bytes_to_copy_into(&self.store.dir)?,
            };
        }
        room::check_free(&self.store.dir, needed).hint(
            "make room with `buildall checkpoint delete NAME`, or name another disk with \
             `buildall config set checkpoints.dir DIR`",
        )
    }

    /// What a failure leaves behind belongs to no checkpoint, and is swept.
    pub fn write(
        &self,
        name: &str,
        automatic: bool,
        workspace: &Workspace,
        task: &Task,
    ) -> Result<Checkpoint> {
        let checkout = &workspace.checkout;
        let mut checkpoint = Checkpoint {
            name: name.to_owned(),
            id: self.store.begin()?,
            saved: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            commit: checkout.head(),
            versions: versions::of(checkout),
            automatic,
            tables: 0,
            services: BTreeMap::new(),
        };
        let root = physical(&checkout.root);
        let total = self.listings().map(|listing| listing.count().bytes).sum();
        let meter = task.meter(name, Some(total));
        for (service, trees) in &self.services {
            let mut part = Part::default();
            if let Some(database) = contents::database(service)
                && database.exists(task)?
            {
                self.save_database(&checkpoint, service, &database, task)?;
                part.has_database = true;
                checkpoint.tables += metastore::count_tables(task, &database);
            }
            for (index, (path, listing)) in trees.iter().enumerate() {
                let copy = self.store.tree(&checkpoint, &service.name, index);
                contents::copy(listing, &copy, &meter, task)?;
                part.trees.push(Tree {
                    path: path.strip_prefix(&root).unwrap_or(path).to_owned(),
                    count: listing.count(),
                });
            }
            checkpoint.services.insert(service.name.clone(), part);
        }
        task.cancel.check()?;
        self.store.publish(&checkpoint)?;
        Ok(checkpoint)
    }

    /// The template makes a restore quick. The dump outlives the server.
    fn save_database(
        &self,
        checkpoint: &Checkpoint,
        service: &Service,
        database: &Database,
        task: &Task,
    ) -> Result<()> {
        let dump = fs_err::File::create(self.store.dump(checkpoint, &service.name))?;
        let template = checkpoint.template(&service.name);
        database.check_idle(task)?;
        template.create_from(task, database)?;
        template.dump(task, dump.into())
    }

    fn listings(&self) -> impl Iterator<Item = &Listing> {
        let trees = self.services.iter().flat_map(|(_, trees)| trees);
        trees.map(|(_, listing)| listing)
    }
}
