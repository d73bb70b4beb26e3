//! The record of work that has begun and not ended, from which the next command finishes it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::store::{Store, lasting_dir};
use crate::base::error::Result;
use crate::base::files::{self, Stored};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    /// Recorded, because the settings may change before the next command.
    pub store: Store,
    pub began: SystemTime,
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
    pub fn new(store: Store, running: Vec<String>) -> Pending {
        Pending {
            store,
            began: SystemTime::now(),
            running,
            restore: None,
            scratch_in: Vec::new(),
        }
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
