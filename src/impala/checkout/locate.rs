//! Finds the checkout that the user means.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::host::{Env, Host};
use crate::base::paths::{resolve, same_file};
use crate::impala::names::{
    BUILDALL_SH, CONFIG_SH, IMPALA_CLUSTER_NODES_DIR, IMPALA_HOME, IMPALA_LOGS_DIR, METASTORE_DB,
    RANGER_POLICY_DB,
};

/// Variables that impala-config.sh derives from the checkout's path, but only when they are unset.
/// Inherited from another checkout, they would have us clean its logs and format its databases.
const DERIVED: [&str; 4] = [
    IMPALA_LOGS_DIR,
    IMPALA_CLUSTER_NODES_DIR,
    METASTORE_DB,
    RANGER_POLICY_DB,
];

#[derive(Clone, Debug)]
pub struct Location {
    pub root: PathBuf,
    /// The user's environment, with `IMPALA_HOME` naming this checkout.
    pub env: Env,
    /// Set when the shell was prepared for another checkout.
    pub warning: Option<String>,
}

impl Location {
    /// The checkout around `dir`, else around the working directory, else at `IMPALA_HOME`.
    pub fn find(host: &Host, dir: Option<&Path>) -> Result<Option<Location>> {
        let impala_home = host.env.path(IMPALA_HOME).map(|home| logical(host, &home));
        let root = match dir {
            Some(dir) => Some(around(&logical(host, dir)).ok_or_else(|| {
                Error::usage(format!("{} is not in an Impala checkout", dir.display()))
                    .hint("-C takes a directory that has buildall.sh and bin/impala-config.sh")
            })?),
            None => around(&host.cwd).or_else(|| impala_home.clone().filter(|h| is_checkout(h))),
        };
        let Some(root) = root else {
            return Ok(None);
        };
        if root
            .to_str()
            .is_none_or(|text| text.contains(char::is_whitespace))
        {
            return Err(Error::usage(format!(
                "the checkout's path, \"{}\", has a blank in it or is not UTF-8",
                root.display()
            ))
            .hint("Impala's scripts cannot handle that; move the checkout"));
        }

        let mut env = host.env.clone();
        env.set(IMPALA_HOME, &root);
        let other = impala_home.filter(|home| *home != root);
        let warning = other.map(|other| disown(&mut env, &other, &root));
        Ok(Some(Location { root, env, warning }))
    }
}

fn is_checkout(dir: &Path) -> bool {
    dir.join(BUILDALL_SH).is_file() && dir.join(CONFIG_SH).is_file()
}

fn around(dir: &Path) -> Option<PathBuf> {
    let found = dir.ancestors().find(|dir| is_checkout(dir));
    found.filter(|_| dir.is_dir()).map(Path::to_owned)
}

/// `path` as `cd` and `pwd` would spell it.
fn logical(host: &Host, path: &Path) -> PathBuf {
    let absolute = host.absolute(path);
    let folded = resolve(&host.cwd, path);
    if same_file(&folded, &absolute) {
        folded
    } else {
        absolute.canonicalize().unwrap_or(absolute)
    }
}

/// Drops what `env` inherited from the checkout at `other`, and says so.
fn disown(env: &mut Env, other: &Path, root: &Path) -> String {
    // Database names hold the path with `_` for all else, and are cut short at 59 or 63 bytes.
    let escaped: String = other
        .to_string_lossy()
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_lowercase()
            } else {
                '_'
            }
        })
        .take(40)
        .collect();
    let mut warning = format!(
        "using the checkout at {}; IMPALA_HOME says {}",
        root.display(),
        other.display()
    );
    let derived = |name: &&str| {
        env.get(name).is_some_and(|value| {
            Path::new(value).starts_with(other) || value.to_lowercase().contains(&escaped)
        })
    };
    let inherited: Vec<&str> = DERIVED.into_iter().filter(derived).collect();
    // Two spellings of one checkout share their data, and the user's choice of database stands.
    if !inherited.is_empty() && !same_file(other, root) {
        inherited.iter().for_each(|name| env.remove(name));
        warning += &format!(", whose {} are ignored", inherited.join(", "));
    }
    warning
}
