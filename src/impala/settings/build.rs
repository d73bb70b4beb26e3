//! `[build]`: how the tree is compiled.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Build {
    /// Hosts to compile on, as distcc writes them: `"host/16,lzo"`.
    pub distcc: Vec<String>,
}
