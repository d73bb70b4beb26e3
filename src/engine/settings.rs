//! `[output]` and `[timeouts]`: how steps run and how they are shown.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    /// How often a running step says that it is alive when there is no terminal. 0 turns that off.
    pub heartbeat_seconds: u32,
}

impl Default for Output {
    fn default() -> Self {
        Output {
            heartbeat_seconds: 60,
        }
    }
}

/// A length of time as people write it: `90s`, `45m`, `1h 30m`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Limit(pub Duration);

impl TryFrom<String> for Limit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_duration(text.trim()) {
            Ok(duration) if !duration.is_zero() => Ok(Limit(duration)),
            _ => Err(format!(
                "\"{text}\" is not a length of time such as \"90s\" or \"1h 30m\""
            )),
        }
    }
}

impl From<Limit> for String {
    fn from(limit: Limit) -> String {
        humantime::format_duration(limit.0).to_string()
    }
}
