//! `[build]`: how the tree is compiled.

use serde::{Deserialize, Serialize};

use crate::impala::request::DefaultFlags;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Build {
    /// Flags for every run of the pipeline, unless its command line overrules them: `["-noclean", "-ninja"]`.
    pub flags: DefaultFlags,
    /// Let checkouts take each other's compiles from ccache. Debug information then has relative paths.
    pub ccache_share: bool,
    /// A team's storage for ccache, as its `remote_storage` writes it: `"redis://cache.example"`.
    pub ccache_remote: Option<String>,
    /// Build the Java modules that an edit has reached with mvnd, the Maven daemon, which must be on PATH.
    pub mvnd: bool,
    /// Hosts to compile on, as distcc writes them: `"host/16,lzo"`.
    pub distcc: Vec<String>,
}

impl Default for Build {
    fn default() -> Self {
        Build {
            flags: DefaultFlags::default(),
            ccache_share: true,
            ccache_remote: None,
            mvnd: false,
            distcc: Vec::new(),
        }
    }
}
