//! What the settings can say of ports, probes, and scripts that kill by name.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(
    untagged,
    expecting = "a port: a number up to 65535, or \"${VARIABLE}\""
)]
pub enum PortNumber {
    Fixed(u16),
    Variable(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Probe {
    Postgres,
    Namenode,
    Kms,
    Yarn,
    Kudu,
    Zookeeper,
    Hbase,
    Metastore,
    Hiveserver2,
    Ranger,
    Impala,
    /// Only that a port is open.
    Port,
}

/// A script that kills by name, and what it hits.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KillRule {
    /// The script, relative to the checkout.
    pub script: String,
    /// Another script that does the killing for it.
    pub through: Option<String>,
    /// It hits programs with one of these names.
    #[serde(default)]
    pub programs: Vec<String>,
    /// It hits any JVM with one of these words in its main class or the arguments after it.
    #[serde(default)]
    pub java: Vec<String>,
    /// It hits any process with one of these words in its command line.
    #[serde(default)]
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Kills {
    pub tools: Vec<String>,
    pub callers: Vec<String>,
    pub rules: Vec<KillRule>,
}
