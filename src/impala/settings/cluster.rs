//! `[cluster]`: how the minicluster is started, and what is in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::services::settings::{KillRule, NameOr, PortNumber, Probe};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    /// "services" starts each service as soon as what it needs is ready. "run-all" makes the same calls as buildall.sh.
    pub launcher: Launcher,
    /// "local", "mixed" or "legacy": sets use_local_catalog and catalog_topic_mode as a pair, for starts, data load and tests.
    pub catalog: Option<Catalog>,
    /// How many impalads buildall starts, from 1 to 10. Data load and tests choose their own number.
    pub size: Option<u16>,
    /// Flags for every impalad, such as "--mem_limit=4g", for starts, data load and tests.
    pub impalad_flags: Vec<String>,
    /// Flags for catalogd.
    pub catalogd_flags: Vec<String>,
    /// Flags for statestored.
    pub statestored_flags: Vec<String>,
    /// Lets Impala's scripts run even when they would kill processes that are not this checkout's.
    pub kill_others: bool,
    /// Properties to merge into the generated XML, by file: `[cluster.site.hbase-site]`.
    pub site: BTreeMap<String, toml::Table>,
    /// Changes and additions to the built-in table of services: `[cluster.services.hdfs]`.
    pub services: BTreeMap<String, ServiceEntry>,
    /// More scripts that kill by name, for a fork that has its own.
    pub kills: Vec<KillRule>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Launcher {
    #[default]
    Services,
    RunAll,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Catalog {
    Local,
    Mixed,
    Legacy,
}

/// A row of the table of services. In the settings, each key that is given replaces the built-in one.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceEntry {
    /// false for a service that this checkout lacks or that you never use.
    pub enabled: Option<bool>,
    /// The launcher, relative to the checkout, and its arguments.
    pub start: Option<Vec<String>>,
    /// A command that stops it. Without one, its processes are sent SIGTERM.
    pub stop: Option<Vec<String>>,
    /// The command that deletes its data for -format_cluster.
    pub format: Option<Vec<String>>,
    /// The services that must be ready before it starts.
    pub needs: Option<Vec<String>>,
    /// Known by its probe alone, never signalled, and ready before the configuration is generated.
    pub external: Option<bool>,
    /// The values of TARGET_FILESYSTEM under which it runs; all by default.
    pub filesystems: Option<Vec<String>>,
    /// Runs only when the minicluster's HDFS is the default file system and Kerberos is off.
    pub plain_hdfs_only: Option<bool>,
    /// Its ports by name, each a number or "${VARIABLE}". Those named `web` or `*_web` are web addresses.
    pub ports: Option<BTreeMap<String, PortNumber>>,
    /// The ports that are the first of a run, one for each node.
    pub per_node: Option<Vec<String>>,
    /// How many workers it has when it is ready.
    pub nodes: Option<u16>,
    /// The same with ERASURE_CODING=true.
    pub erasure_coding_nodes: Option<u16>,
    /// How it is asked whether it is ready: a table of these keys, or the name of a built-in probe, such as "namenode". By default, or with "port", it only connects.
    pub probe: Option<NameOr<Probe>>,
    /// How long it may take to get ready; 300 by default.
    pub timeout_seconds: Option<u64>,
    /// The programs or Java main classes that make it up.
    pub daemons: Option<Vec<String>>,
    /// A script that the launcher waits in, which does not notice when the daemon dies.
    pub waiter: Option<String>,
    /// The launcher kills and restarts daemons itself, so a death counts only after it has ended.
    pub launcher_retries: Option<bool>,
    /// The launcher starts only the daemons that are missing, so it can mend a service that others are using.
    pub launcher_mends: Option<bool>,
    /// The launcher expects IMPALA_JAVA_TOOL_OPTIONS in JAVA_TOOL_OPTIONS.
    pub java_options: Option<bool>,
    /// The site files that it reads. The configuration is generated if the first is missing.
    pub config: Option<Vec<String>>,
    /// Its log files, with `*` and "${VARIABLE}".
    pub logs: Option<Vec<String>>,
    /// The launcher's pid files, which are deleted when they are stale.
    pub pid_files: Option<Vec<String>>,
    /// The files and directories that hold its data, which checkpoints keep. With `*` and "${VARIABLE}".
    pub data: Option<Vec<String>>,
    /// The files among its data that it never changes while they have a second link.
    pub hard_links: Option<Vec<String>>,
    /// Its PostgreSQL database, with "${VARIABLE}".
    pub database: Option<String>,
}
