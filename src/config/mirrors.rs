//! `[mirrors]`, and the presets.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mirrors {
    pub preset: Option<String>,
    pub toolchain: Vec<String>,
    pub pypi: Vec<String>,
    pub maven: Vec<String>,
    pub apache: Vec<String>,
    pub origin: Option<bool>,
}

/// The text of a preset: a settings file with a `[mirrors]` section, which becomes a layer.
pub fn preset(name: &str) -> Result<&'static str> {
    Err(Error::usage(format!("there is no preset `{name}`")))
}
