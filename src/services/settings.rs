//! What the settings can say of ports, probes, and scripts that kill by name.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(
    untagged,
    expecting = "a port: a number up to 65535, or \"${VARIABLE}\""
)]
pub enum PortNumber {
    Fixed(u16),
    Variable(String),
}

/// The name of a built-in table, or a table of the user's own.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum NameOr<T> {
    Name(String),
    Table(T),
}

/// A derived one would not say which key of the table is wrong.
impl<'de, T: DeserializeOwned> Deserialize<'de> for NameOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(name) => Ok(NameOr::Name(name)),
            table => table.try_into().map(NameOr::Table).map_err(Error::custom),
        }
    }
}

/// With no `http`, `protocol` or `command`, it only connects to the port.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a probe's name, or a table")]
pub struct Probe {
    /// A path, such as "/healthz", that must answer with status 200.
    pub http: Option<String>,
    /// A command that must exit with 0. A program with a slash in its name is relative to the checkout.
    pub command: Vec<String>,
    /// "postgres", "zookeeper", "metastore" or "hiveserver2".
    pub protocol: Option<Protocol>,
    /// The name of the port to ask: by default `web` for `http`, and otherwise the first by name. "*web" asks every port whose name ends so, on every node.
    pub port: Option<String>,
    /// The daemon that each node runs. A service that is already running is asked on as many nodes as it has of these.
    pub node_daemon: Option<String>,
    /// What must hold of the JSON that `http` answers with, in this order.
    pub expect: Vec<Expectation>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Postgres,
    Zookeeper,
    Metastore,
    Hiveserver2,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// A JSON pointer, such as "/beans/0/State". With no other test, a value must be there.
    pub at: String,
    /// The value that must be there.
    pub equals: Option<Value>,
    /// The least that the number, or the length of the list, may be: a number, or "nodes".
    pub at_least: Option<Minimum>,
    /// Counts only those entries of the list that have these keys and values.
    #[serde(default)]
    pub having: BTreeMap<String, Value>,
    /// true if nothing may be there.
    #[serde(default)]
    pub absent: bool,
    /// The reason to show when it does not hold, in which "{found}" and "{wanted}" are filled in.
    pub otherwise: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase", expecting = "a number, or \"nodes\"")]
pub enum Minimum {
    Nodes,
    #[serde(untagged)]
    Number(u64),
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

/// A project's rules, with the `tools` that kill by name and the `callers` that kill only through others.
#[derive(Clone, Debug, Deserialize)]
pub struct Kills {
    pub tools: Vec<String>,
    pub callers: Vec<String>,
    pub rules: Vec<KillRule>,
}
