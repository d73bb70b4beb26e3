//! The settings, a file for each section.

pub mod cluster;
pub mod downloads;
mod layers;
pub mod mirrors;
pub mod runs;
mod syntax;

use std::collections::BTreeMap;

pub use layers::{Layers, Override};
use serde::{Deserialize, Serialize};
pub use syntax::parse_toml;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The format of the file. Optional; 1 is the only one.
    pub version: Option<u32>,
    /// The toolchain's label for this distribution, where the checkout does not know it.
    pub platform: Option<String>,
    /// Refuse any download whose checksum the checkout's toolchain.toml does not pin.
    pub locked: bool,
    pub mirrors: mirrors::Mirrors,
    pub network: downloads::Network,
    pub cache: downloads::Cache,
    /// Where a private mirror keeps an archive, by the archive's name.
    pub archives: BTreeMap<String, downloads::ArchiveRule>,
    pub build: runs::Build,
    pub cluster: cluster::Cluster,
    pub output: runs::Output,
    /// The longest that a step may take, by step, by stage or as `default`: `test = "20h"`.
    pub timeouts: BTreeMap<String, runs::Limit>,
}
