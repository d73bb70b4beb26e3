//! `[network]` and `[cache]`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::base::host::Host;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// Touch no network. The cache and `file://` mirrors still work.
    pub offline: bool,
    /// Give up on a connection that sends nothing for this many seconds.
    pub stall_seconds: NonZeroU32,
    /// Give up on a connection that is slower than this over `stall_seconds`; 0 never does.
    pub min_bytes_per_second: u64,
    /// How many more times to go round the mirrors after failures that may be temporary.
    pub retries: u32,
    /// The most connections to one host at a time. Parallel ranges never take it above 16.
    pub connections_per_host: NonZeroUsize,
    /// The most connections for one large file; 1 turns parallel ranges off.
    pub connections_per_file: NonZeroUsize,
    /// The environment variables that hold a host's credentials, by `host` or `host:port`.
    pub credentials: BTreeMap<String, CredentialVariables>,
}

impl Default for Network {
    fn default() -> Self {
        Network {
            offline: false,
            stall_seconds: const { NonZeroU32::new(30).unwrap() },
            min_bytes_per_second: 4096,
            retries: 4,
            connections_per_host: const { NonZeroUsize::new(32).unwrap() },
            connections_per_file: const { NonZeroUsize::new(8).unwrap() },
            credentials: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CredentialVariables {
    /// The variable that holds the user name.
    pub username_env: Option<String>,
    /// The variable that holds the password.
    pub password_env: Option<String>,
    /// The variable that holds a bearer token, instead of those two.
    pub token_env: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cache {
    /// Where downloads are kept, instead of `$XDG_CACHE_HOME/buildall`.
    pub dir: Option<PathBuf>,
}

impl Cache {
    /// The directory in force, as an absolute path.
    pub fn path(&self, host: &Host) -> PathBuf {
        match &self.dir {
            None => host.default_cache_dir(),
            Some(dir) => host.expand(dir, &host.cwd),
        }
    }
}

/// Reads `500MB` or `2 GiB` as a number of bytes. A lone letter is a binary unit, as it is for `du`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let unit = if text
        .trim()
        .ends_with(['k', 'm', 'g', 't', 'K', 'M', 'G', 'T'])
    {
        "iB"
    } else {
        ""
    };
    let size: Result<ByteSize, _> = format!("{}{unit}", text.trim()).parse();
    (size.map(|size| size.0)).map_err(|_| format!("`{text}` is not a size such as 500MB or 20GiB"))
}
