//! What the cache has learnt from index pages, so that they need not be read again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::files::Stored;
use crate::fetch::cache::Cache;

const FILE: &str = "sdists.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownSdists {
    /// The file that each requirement turned out to mean.
    pub files: BTreeMap<String, String>,
    /// Each file's path below the root of its index, by origin.
    #[serde(default)]
    pub paths: BTreeMap<String, String>,
}

impl Stored for KnownSdists {
    const VERSION: u32 = 1;
}

impl KnownSdists {
    /// It only saves work, so a damaged one is as good as none.
    pub fn of(cache: &Cache) -> KnownSdists {
        let loaded = KnownSdists::load(&cache.dir().join(FILE));
        loaded.ok().flatten().unwrap_or_default()
    }

    pub fn store(&self, cache: &Cache) -> Result<()> {
        self.save(&cache.dir().join(FILE))
    }
}
