//! The settings, a file for each section.

mod build;
mod checkpoints;
pub mod cluster;
pub mod mirrors;
pub mod sources;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::mirrors::{ArchiveRule, Mirrors};
use crate::engine::settings::{Limit, Output};
use crate::fetch::settings::{Cache, Network};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The format of the file. Optional; 1 is the only one.
    pub version: Option<u32>,
    /// The toolchain's label for this distribution, where the checkout does not know it.
    pub platform: Option<String>,
    /// Refuse any download whose checksum the checkout's toolchain.toml does not pin.
    pub locked: bool,
    pub mirrors: Mirrors,
    pub network: Network,
    pub cache: Cache,
    /// Where a private mirror keeps an archive, by the archive's name.
    pub archives: BTreeMap<String, ArchiveRule>,
    pub build: build::Build,
    pub cluster: cluster::Cluster,
    pub checkpoints: checkpoints::Checkpoints,
    pub output: Output,
    /// The longest that a step may take, by step, by stage or as `default`: `test = "20h"`.
    pub timeouts: BTreeMap<String, Limit>,
}
