//! Impala's kinds of daemon, and what its launcher calls them.

use serde::{Deserialize, Serialize};

/// The service of Impala's own daemons, which belongs to a later stage than the rest.
pub const IMPALA: &str = "impala";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Statestored,
    Catalogd,
    Admissiond,
    Impalad,
}

impl Role {
    pub const ALL: [Role; 4] = [
        Role::Statestored,
        Role::Catalogd,
        Role::Admissiond,
        Role::Impalad,
    ];
    /// Every cluster has these, and the launcher can restart each alone.
    pub const ESSENTIAL: [Role; 3] = [Role::Statestored, Role::Catalogd, Role::Impalad];

    pub const fn program(self) -> &'static str {
        match self {
            Role::Statestored => "statestored",
            Role::Catalogd => "catalogd",
            Role::Admissiond => "admissiond",
            Role::Impalad => "impalad",
        }
    }

    pub fn args_option(self) -> String {
        match self {
            Role::Statestored => "--state_store_args".into(),
            other => format!("--{}_args", other.program()),
        }
    }

    pub fn restart_option(self) -> String {
        format!("--restart_{}_only", self.program())
    }
}
