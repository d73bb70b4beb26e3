//! The `[host]` table of toolchain.toml: ours and the checkout's, reduced to what applies here.

use std::path::Path;

use serde::Deserialize;

use super::machine::Machine;
use super::script::Script;
use crate::base::error::{Error, Result};
use crate::impala::deps::toolchain_file::{NAME, ToolchainFile};

#[derive(Default)]
pub struct Prerequisites {
    pub memory_gb: Option<u64>,
    pub disk_gb: Option<u64>,
    pub programs: Vec<String>,
    pub packages: Packages,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Packages {
    pub apt: Vec<String>,
    pub dnf: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Group {
    /// Only for a checkout that has this file.
    when: Option<String>,
    /// Only on one of these distributions, releases or processors.
    on: Vec<String>,
    /// Only those of the packages that the checkout's bootstrap script names.
    named: bool,
    memory_gb: Option<u64>,
    disk_gb: Option<u64>,
    programs: Vec<String>,
    packages: Packages,
    groups: Vec<Group>,
}

impl Prerequisites {
    pub fn read(root: &Path, machine: &Machine, script: &Script) -> Result<Self> {
        let path = root.join(NAME);
        let group = |file: ToolchainFile| {
            let group = file.host.try_into::<Group>();
            group.map_err(|error| Error::usage(error).context(path.display()))
        };
        let (theirs, ours) = (
            ToolchainFile::of_checkout(root)?,
            ToolchainFile::embedded()?,
        );
        let mut pending = vec![group(theirs)?, group(ours)?];

        let mut all = Self::default();
        while let Some(group) = pending.pop() {
            let here = group.on.is_empty() || group.on.iter().any(|name| machine.is(name));
            if !here || group.when.is_some_and(|file| !root.join(file).exists()) {
                continue;
            }
            let wanted = |name: &String| !group.named || script.names(name);
            all.packages
                .apt
                .extend(group.packages.apt.into_iter().filter(wanted));
            all.packages
                .dnf
                .extend(group.packages.dnf.into_iter().filter(wanted));
            all.programs.extend(group.programs);
            all.memory_gb = group.memory_gb.or(all.memory_gb);
            all.disk_gb = group.disk_gb.or(all.disk_gb);
            pending.extend(group.groups.into_iter().rev());
        }
        for names in [
            &mut all.packages.apt,
            &mut all.packages.dnf,
            &mut all.programs,
        ] {
            names.sort();
            names.dedup();
            if let Some(name) = names.iter().find(|name| !is_name(name)) {
                let message = format!(
                    "{}: {name:?} is not the name of a package or program",
                    path.display()
                );
                return Err(Error::usage(message));
            }
        }
        Ok(all)
    }
}

/// These reach a package manager that runs as root, where an option or a path could do anything,
/// and where apt takes a final `-` for "remove".
fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !name.ends_with('-')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
}
