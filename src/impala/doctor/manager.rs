//! The distribution's package manager: what is installed, what is on offer, and how to install.

use std::collections::HashSet;

use super::change::{Change, User};
use super::subject::Subject;
use crate::base::error::Result;
use crate::engine::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Apt,
    /// With the program's name, which is `yum` on older systems.
    Dnf(&'static str),
}

impl Subject<'_> {
    /// The changes that install a package, by its apt or dnf name; none with another manager.
    pub fn install(&self, apt: &str, dnf: &str) -> Vec<Change> {
        Manager::find(self).map_or(Vec::new(), |it| it.install(&[it.pick(apt, dnf)]))
    }
}

impl Manager {
    pub fn find(subject: &Subject) -> Option<Self> {
        if subject.has("apt-get") && subject.has("dpkg-query") {
            return Some(Self::Apt);
        }
        ["dnf", "yum"]
            .into_iter()
            .find(|name| subject.has(name))
            .map(Self::Dnf)
    }

    /// The one of two spellings that this manager uses.
    pub fn pick<T>(self, apt: T, dnf: T) -> T {
        if self == Self::Apt { apt } else { dnf }
    }

    /// Those of `names` that no installed package is or provides.
    pub fn missing<'a>(self, subject: &Subject, names: &'a [String]) -> Result<Vec<&'a str>> {
        let names = names.iter().map(String::as_str);
        if self == Self::Apt {
            let format = "${db:Status-Status} ${Package}, ${Provides}\n";
            let listing = subject.read(Command::new("dpkg-query").args(["-W", "-f", format]))?;
            let installed: HashSet<&str> = (listing.lines())
                .filter_map(|line| line.strip_prefix("installed "))
                .flat_map(|line| line.split(','))
                .filter_map(|name| name.split_whitespace().next())
                .collect();
            return Ok(names.filter(|name| !installed.contains(name)).collect());
        }
        let query = Command::new("rpm")
            .args(["-q", "--whatprovides"])
            .args(names.clone());
        let output = subject.ask(query.clone())?;
        let answer = output.text();
        let absent: Vec<_> = answer
            .lines()
            .filter_map(|line| line.strip_prefix("no package provides "))
            .collect();
        if absent.is_empty() {
            output.checked(&query)?;
        }
        Ok(names.filter(|name| absent.contains(name)).collect())
    }

    /// False only if the package lists, as they are, certainly lack `name`.
    pub fn may_offer(self, subject: &Subject, name: &str) -> bool {
        let known = |prefix: &str| {
            let names = subject.read(Command::new("apt-cache").args(["pkgnames", prefix]));
            names.unwrap_or_default()
        };
        // Every release has a default JDK, so without one the lists have not been fetched yet.
        self != Self::Apt
            || known("default-jdk").is_empty()
            || known(name).lines().any(|each| each == name)
    }

    pub fn install(self, names: &[&str]) -> Vec<Change> {
        match self {
            Self::Apt => {
                // Kerberos would ask for a realm, and unattended upgrades often hold the lock.
                let install = "env DEBIAN_FRONTEND=noninteractive apt-get install -y \
                               --no-install-recommends -o DPkg::Lock::Timeout=300";
                vec![
                    User::Root.runs(["apt-get", "update"]),
                    User::Root.runs(install.split_whitespace().chain(names.iter().copied())),
                ]
            }
            Self::Dnf(program) => {
                vec![User::Root.runs([program, "install", "-y"].iter().chain(names))]
            }
        }
    }
}
