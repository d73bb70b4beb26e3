//! Impala's kinds of daemon, and what its launcher calls them.

use serde::{Deserialize, Serialize};

/// The service of Impala's own daemons, which belongs to a later stage than the rest.
pub const IMPALA: &str = "impala";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DaemonRole {
    Statestored,
    Catalogd,
    Admissiond,
    Impalad,
}

impl DaemonRole {
    pub const ALL: [DaemonRole; 4] = [
        DaemonRole::Statestored,
        DaemonRole::Catalogd,
        DaemonRole::Admissiond,
        DaemonRole::Impalad,
    ];
    /// Every cluster has these, and the launcher can restart each alone.
    pub const ESSENTIAL: [DaemonRole; 3] = [
        DaemonRole::Statestored,
        DaemonRole::Catalogd,
        DaemonRole::Impalad,
    ];

    pub const fn program(self) -> &'static str {
        match self {
            DaemonRole::Statestored => "statestored",
            DaemonRole::Catalogd => "catalogd",
            DaemonRole::Admissiond => "admissiond",
            DaemonRole::Impalad => "impalad",
        }
    }

    pub fn args_option(self) -> String {
        match self {
            DaemonRole::Statestored => "--state_store_args".into(),
            other => format!("--{}_args", other.program()),
        }
    }

    pub fn restart_option(self) -> String {
        format!("--restart_{}_only", self.program())
    }
}
