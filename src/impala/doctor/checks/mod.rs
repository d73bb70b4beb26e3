//! The table of checks. Each looks and changes nothing; a finding's changes are only data.

mod account;
mod hardware;
mod hosts;
mod jdk;
mod maven;
mod network;
mod packages;
mod platform;
mod postgres;
mod python;
mod ssh;

use super::finding::Finding;
use super::subject::Subject;
use crate::base::error::Result;
use crate::impala::stage::Stage;

pub struct Check {
    name: &'static str,
    look: fn(&Subject) -> Result<Finding>,
    /// A pipeline with this stage runs it first, so it must start no process.
    pub before: Option<Stage>,
}

/// In the order in which their fixes are made.
pub static CHECKS: [Check; 21] = [
    Check::new("checkout", checkout),
    Check::new("cpu", hardware::cpu).before(Stage::Build),
    Check::new("memory", hardware::memory).before(Stage::Build),
    Check::new("disk", hardware::disk).before(Stage::Build),
    // Before any other fix: sudo complains while the host name does not resolve.
    Check::new("hostname", hosts::check).before(Stage::Cluster),
    // Before the packages, some of which would otherwise bring a JRE of another version.
    Check::new("jdk", jdk::check),
    Check::new("packages", packages::installed),
    Check::new("maven", maven::check),
    Check::new("python", python::check),
    Check::new("programs", packages::programs).before(Stage::Build),
    Check::new("ccache", packages::ccache),
    Check::new("platform", platform::check),
    Check::new("postgresql", postgres::check),
    Check::new("ssh", ssh::check),
    Check::new("limits", account::limits).before(Stage::Cluster),
    Check::new("hdfs-sockets", account::sockets).before(Stage::Cluster),
    Check::new("home", account::home),
    Check::new("locale", account::locale),
    Check::new("ports", network::ports),
    Check::new("mirrors", network::mirrors),
    Check::new("origins", network::origins),
];

impl Check {
    const fn new(name: &'static str, look: fn(&Subject) -> Result<Finding>) -> Self {
        Self {
            name,
            look,
            before: None,
        }
    }

    const fn before(self, stage: Stage) -> Self {
        Self {
            before: Some(stage),
            ..self
        }
    }

    /// A check that fails is itself a finding, and does not stop the others.
    pub fn run(&self, subject: &Subject) -> Finding {
        Finding {
            check: self.name,
            ..(self.look)(subject).unwrap_or_else(Finding::from)
        }
    }
}

fn checkout(subject: &Subject) -> Result<Finding> {
    Ok(match subject.workspace {
        Ok(_) => Finding::ok(subject.root.to_string_lossy()),
        // The script failed, and the error's own hint is to run doctor.
        Err(error) if !error.evidence.is_empty() => {
            Finding::from(error.clone()).advice("the cause is often one of the other findings")
        }
        Err(error) => Finding::from(error.clone()),
    })
}
