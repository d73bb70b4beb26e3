//! The services of a checkout, in the order in which they can start.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::script;
use super::service::Service;
use super::settings::Kills;
use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::engine::process::Command;

#[derive(Clone, Debug)]
pub struct ServiceTable {
    pub root: PathBuf,
    /// What a probe's command runs with.
    pub env: Env,
    /// The variable that holds `root` in the environment of the checkout's processes.
    pub home_variable: &'static str,
    /// Those that run here, each after the ones that it needs.
    pub services: Vec<Service>,
    /// The same and those that the environment leaves out, which another may have started.
    pub stoppable: Vec<Service>,
    /// Those that the settings or the environment leave out, each with a hint at why.
    pub absent: BTreeMap<String, String>,
    /// No port is checked before a launcher runs, and no probe is sent after it.
    pub trusts_launchers: bool,
    pub host: String,
    /// A process whose output goes here is this checkout's.
    pub log_dirs: Vec<PathBuf>,
    pub kills: Kills,
    pub kill_others: bool,
}

impl ServiceTable {
    /// Orders the services, and drops their needs for those that are absent.
    pub fn arranged(mut self) -> Result<Self> {
        let stoppable: Vec<String> = self.stoppable.iter().map(|s| s.name.clone()).collect();
        let is_absent = |need: &String| self.absent.contains_key(need);
        for service in &mut self.stoppable {
            (service.needs).retain(|need| !is_absent(need) || stoppable.contains(need));
        }
        for service in &mut self.services {
            service.needs.retain(|need| !is_absent(need));
        }
        share_launchers(&mut self.services, &self.root);
        self.services = in_order(self.services)?;
        self.stoppable = in_order(self.stoppable)?;
        Ok(self)
    }

    pub fn get(&self, name: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.name == name)
    }

    /// Such as `port("kudu", "web")`; `None` if the service does not run here.
    pub fn port(&self, service: &str, name: &str) -> Option<u16> {
        self.get(service)?.port(name)
    }

    /// Those of `names` that run here, in the table's order.
    pub fn among(&self, names: &[impl AsRef<str>]) -> Vec<&Service> {
        let named = |service: &&Service| names.iter().any(|name| name.as_ref() == service.name);
        self.services.iter().filter(named).collect()
    }

    /// The services that the environment leaves out.
    pub fn left_out(&self) -> impl Iterator<Item = &Service> {
        (self.stoppable.iter()).filter(|service| self.absent.contains_key(&service.name))
    }

    /// The services that the user named; all if none.
    pub fn select(&self, names: &[String]) -> Result<Vec<&Service>> {
        match names {
            [] => Ok(self.services.iter().collect()),
            _ => names.iter().map(|name| self.named(name)).collect(),
        }
    }

    pub fn named(&self, name: &str) -> Result<&Service> {
        self.get(name).ok_or_else(|| self.no_such(name))
    }

    fn no_such(&self, unknown: &str) -> Error {
        if let Some(hint) = self.absent.get(unknown) {
            return Error::usage(format!("{unknown} does not run in this checkout")).hint(hint);
        }
        let known = || self.services.iter().map(|service| service.name.as_str());
        Error::usage(format!("there is no service `{unknown}`"))
            .hint(format!("the services are {}", known().join(", ")))
            .suggest(unknown, known())
    }

    /// `service` and the others that its launcher starts. The first of them runs it.
    pub fn launched_with(&self, service: &Service) -> Vec<&Service> {
        let services = self.services.iter();
        services
            .filter(|other| one_launch(service, other))
            .collect()
    }

    /// `services` and all that must run for them.
    pub fn with_needs(&self, services: &[&Service]) -> Vec<&Service> {
        self.closure(services, |known, other| known.needs.contains(&other.name))
    }

    /// `services` and all that cannot run without them.
    pub fn with_dependents(&self, services: &[&Service]) -> Vec<&Service> {
        self.closure(services, |known, other| other.needs.contains(&known.name))
    }

    fn closure(&self, seed: &[&Service], brings: fn(&Service, &Service) -> bool) -> Vec<&Service> {
        let mut found = self.among(&seed.iter().map(|s| &s.name).collect::<Vec<_>>());
        loop {
            let linked = |other: &&Service| {
                (found.iter()).any(|known| one_launch(known, other) || brings(known, other))
            };
            let more: Vec<&Service> = self.services.iter().filter(linked).collect();
            if more.len() == found.len() {
                return more;
            }
            found = more;
        }
    }

    /// A command of the table, whose program is relative to the checkout.
    pub fn command(&self, argv: &[impl AsRef<str>]) -> Command {
        let mut words = argv.iter().map(AsRef::as_ref);
        let program = words.next().map(|program| self.root.join(program));
        (Command::default().args(program).args(words)).sparing(self.daemon_patterns())
    }

    /// Regular expressions for the command lines of all daemons, for [`Command::sparing`].
    pub fn daemon_patterns(&self) -> Vec<String> {
        let daemons = self.services.iter().flat_map(|service| &service.daemons);
        daemons
            .map(|name| format!(r"^(\S*/)?(java .*[ .])?{}( |$)", regex::escape(name)))
            .collect()
    }
}

fn one_launch(a: &Service, b: &Service) -> bool {
    a.name == b.name || (!a.start.is_empty() && a.start == b.start)
}

/// A script that lacks the flag to start one of its services alone is run once, without flags, for
/// all of them. Whichever comes first then waits for what any of them needs.
fn share_launchers(services: &mut [Service], root: &Path) {
    let before = services.to_vec();
    for service in services.iter_mut().filter(|s| !s.start.is_empty()) {
        let same_script = |other: &&Service| other.start.first() == service.start.first();
        let users: Vec<&Service> = before.iter().filter(same_script).collect();
        let words = users.iter().flat_map(|user| &user.start);
        let flags: Vec<&String> = words.filter(|word| word.starts_with('-')).collect();
        if users.len() > 1 && !flags.is_empty() {
            let code = script::code(root, &service.start[0]);
            if flags.iter().any(|flag| !code.contains(*flag)) {
                service.start.truncate(1);
            }
        }
    }

    let before = services.to_vec();
    for service in services {
        let mates: Vec<&Service> = before.iter().filter(|s| one_launch(service, s)).collect();
        let is_mate = |name: &String| mates.iter().any(|mate| mate.name == *name);
        let needs = mates.iter().flat_map(|mate| &mate.needs);
        service.needs = match mates[0].name == service.name {
            true => needs.filter(|need| !is_mate(need)).cloned().collect(),
            false => vec![mates[0].name.clone()],
        };
        service.needs.sort();
        service.needs.dedup();
    }
}

fn in_order(mut waiting: Vec<Service>) -> Result<Vec<Service>> {
    let mut ordered: Vec<Service> = Vec::new();
    while let Some(first) = waiting.first() {
        let placed = |need: &String| ordered.iter().any(|service| service.name == *need);
        let Some(next) = waiting.iter().position(|s| s.needs.iter().all(placed)) else {
            let known = |need: &&String| placed(need) || waiting.iter().any(|s| s.name == **need);
            let mut needs = waiting.iter().flat_map(|service| &service.needs);
            return Err(Error::usage(match needs.find(|need| !known(need)) {
                Some(need) => {
                    format!("cluster.services: `needs` names `{need}`, which is no service")
                }
                None => format!(
                    "cluster.services: what {} needs goes in a circle",
                    first.name
                ),
            }));
        };
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}
