//! The record of work that has begun and not ended, from which the next command finishes it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::store::{Store, lasting_dir};
use crate::base::error::{Error, Result};
use crate::base::files::{self, Stored};
use crate::impala::checkout::Checkout;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    /// Recorded, because the settings may change before the next command.
    pub store: Store,
    pub began: SystemTime,
    /// Recorded, because the next command's variables may choose other data.
    pub(super) data_places: Vec<String>,
    /// The services to start afterwards.
    pub running: Vec<String>,
    /// While this names a checkpoint, the data may be part old and part new, and only restoring
    /// that checkpoint makes it whole.
    pub restore: Option<String>,
    /// The directories in which a restore has its scratch directory.
    pub(super) scratch_in: Vec<PathBuf>,
}

impl Stored for Pending {
    const VERSION: u32 = 1;
}

impl Pending {
    pub fn new(checkout: &Checkout, store: Store, running: Vec<String>) -> Pending {
        Pending {
            store,
            began: SystemTime::now(),
            data_places: checkout.data_places(),
            running,
            restore: None,
            scratch_in: Vec::new(),
        }
    }

    /// Refuses to put a checkpoint in the place of other data than was left half replaced.
    pub fn check_same_data(&self, checkout: &Checkout) -> Result<()> {
        match self.restore {
            Some(_) => checkout.check_same_data(&self.data_places, "the work that was cut short"),
            None => Ok(()),
        }
    }

    /// This work in the place of the `unfinished`. Until it ends, the data counts as half replaced.
    pub fn taking_over(self, mut unfinished: Pending) -> Result<Pending> {
        if unfinished.restore.is_some() && unfinished.store != self.store {
            let dir = unfinished.store.dir.display();
            let message = format!("only a checkpoint in {dir} can make the data whole");
            return Err(Error::usage(message).hint("`buildall checkpoint list` shows them"));
        }
        unfinished.running.extend(self.running);
        Ok(Pending {
            store: self.store,
            data_places: self.data_places,
            ..unfinished
        })
    }

    pub fn path(root: &Path) -> PathBuf {
        lasting_dir(root).join("pending.json")
    }

    pub fn read(root: &Path) -> Result<Option<Pending>> {
        Pending::load(&Pending::path(root))
    }

    pub(super) fn write(&self, root: &Path) -> Result<()> {
        let path = Pending::path(root);
        self.save(&path)?;
        Ok(fs_err::File::open(path)?.sync_all()?)
    }

    pub(super) fn clear(root: &Path) -> Result<()> {
        files::remove(&Pending::path(root))
    }
}

/// Whether a save, a restore or a snapshot load is under way in the checkout, or was cut short.
pub fn is_unfinished(root: &Path) -> bool {
    Pending::path(root).exists()
}
