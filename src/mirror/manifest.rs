//! The list of what a mirror holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::files::Stored;

pub const MANIFEST: &str = "buildall-mirror.json";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// By path, from the top of the mirror.
    pub files: BTreeMap<String, Item>,
}

impl Manifest {
    /// What a reader runs to use this mirror at `address`, which ends in a slash.
    pub fn use_command(&self, address: &str) -> String {
        // A mirror that stands for every Maven repository must at least have Maven's plugins.
        let mut paths = self.files.keys();
        match paths.any(|it| it.starts_with("maven/org/apache/maven/plugins/")) {
            true => format!("buildall mirror use {}", address.trim_end_matches('/')),
            false => format!("buildall config set mirrors.toolchain {address}toolchain"),
        }
    }
}

impl Stored for Manifest {
    const VERSION: u32 = 1;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub sha256: String,
    pub size: u64,
    /// Packed again from an installed copy, so `sha256` is not the origin's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repacked: bool,
}

/// Only buildall can join parts, so the files that pip and Maven read must stay whole.
pub fn can_be_split(path: &str) -> bool {
    (path.starts_with("toolchain/") || path.starts_with("apache/"))
        && !path.ends_with(".jar")
        && !path.contains("/maven/")
}
