//! The sources that compile alone and have broken a batch. All checkouts share the list, so that
//! they get the same batches.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::files::Stored;
use crate::impala::workspace::Workspace;

#[derive(Default, Serialize, Deserialize)]
pub struct Clashes {
    pub sources: BTreeSet<String>,
}

impl Stored for Clashes {
    const VERSION: u32 = 1;
}

impl Clashes {
    /// A damaged list counts as empty: its clashes are found again.
    pub fn load(workspace: &Workspace) -> Clashes {
        let clashes = <Clashes as Stored>::load(&file(workspace));
        clashes.ok().flatten().unwrap_or_default()
    }

    pub fn remember(workspace: &Workspace, sources: &BTreeSet<String>) -> Result<()> {
        if sources.is_empty() {
            return Ok(());
        }
        let mut clashes = Clashes::load(workspace);
        clashes.sources.extend(sources.iter().cloned());
        clashes.save(&file(workspace))
    }
}

fn file(workspace: &Workspace) -> PathBuf {
    let cache = workspace.settings.cache.path(&workspace.host);
    cache.join("unity-clashes.json")
}
