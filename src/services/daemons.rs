//! This checkout's running daemons, one for each process, and how a user names them.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use procfs::Current;
use procfs::process::{FDTarget, MMapPath};

use super::live::LiveServices;
use super::table::ServiceTable;
use crate::base::error::{Error, Result};
use crate::engine::process::table::Process;

#[derive(Clone, Debug)]
pub struct Daemon {
    pub service: String,
    /// Its program or its Java main class.
    pub name: String,
    pub process: Process,
    pub argv: Vec<String>,
    pub stdout: PathBuf,
}

impl fmt::Display for Daemon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pid {})", self.name, self.process.pid)
    }
}

impl Daemon {
    /// What its log is called, which tells the nodes of a service apart. A daemon that logs with
    /// glog may move its output to a file that is named after the program alone.
    pub fn log_name(&self) -> &str {
        let mut flags = self.argv.iter().rev().map(|it| it.trim_start_matches('-'));
        let file = self.stdout.file_name().and_then(|name| name.to_str());
        let stem = file.and_then(|name| name.split('.').next()).unwrap_or("");
        (flags.find_map(|it| it.strip_prefix("log_filename=")))
            .unwrap_or(stem.trim_end_matches("-out"))
    }

    /// Its pid and its start in ticks since boot, which tell it from a later process with that pid.
    pub fn identity(&self) -> (u32, u64) {
        (self.process.pid, self.start_ticks().unwrap_or(0))
    }

    fn start_ticks(&self) -> Option<u64> {
        Some(entry(&self.process)?.stat().ok()?.starttime)
    }

    pub fn started(&self) -> Option<SystemTime> {
        let ticks = self.start_ticks()?;
        let after_boot = Duration::from_millis(ticks * 1000 / procfs::ticks_per_second());
        // The kernel's own time of boot is in whole seconds. The clock is read first, so that a
        // delay between the two reads cannot make the start seem later than it was.
        let now = SystemTime::now();
        let uptime = procfs::Uptime::current().ok()?.uptime_duration();
        Some(now - uptime.saturating_sub(after_boot))
    }

    /// The files that it has open, each with its descriptor.
    pub fn open_files(&self) -> Vec<(i32, PathBuf)> {
        let descriptors = entry(&self.process).and_then(|it| it.fd().ok());
        let descriptors = descriptors.into_iter().flatten().flatten();
        let files = descriptors.filter_map(|it| match it.target {
            FDTarget::Path(path) => Some((it.fd, path)),
            _ => None,
        });
        files.collect()
    }

    fn is_called(&self, name: &str) -> bool {
        let pid = self.process.pid.to_string();
        let names = [&self.service, &self.name, self.log_name(), &pid];
        names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// The programs and libraries that a process has loaded.
pub fn mapped_files(process: &Process) -> BTreeSet<PathBuf> {
    let maps = entry(process).and_then(|it| it.maps().ok());
    let files = (maps.into_iter().flatten()).filter_map(|map| match map.pathname {
        MMapPath::Path(path) => Some(path),
        _ => None,
    });
    files.collect()
}

pub(super) fn entry(process: &Process) -> Option<procfs::process::Process> {
    procfs::process::Process::new(process.pid.cast_signed()).ok()
}

/// In the table's order, and a service's nodes in the order of their logs' names.
pub fn running(table: &ServiceTable) -> Vec<Daemon> {
    let services: Vec<_> = table.stoppable.iter().filter(|it| !it.external).collect();
    // Only its ports tell the daemon of a service that names none from its wrappers.
    let mut unnamed = services.clone();
    unnamed.retain(|service| service.daemons.is_empty());
    let live = LiveServices::scan(table, &unnamed);
    let mut daemons = Vec::new();
    for service in services {
        let mut members = live.members(service);
        members.retain(|it| it.daemon_of(service).is_some() || live.listens(it, service));
        let first = daemons.len();
        let own = members.iter().filter(|it| !it.is_fork_of(&members));
        daemons.extend(own.map(|member| Daemon {
            service: service.name.clone(),
            name: member.daemon_of(service).unwrap_or(member.program()).into(),
            process: member.process.clone(),
            argv: member.argv.clone(),
            stdout: member.stdout.clone(),
        }));
        daemons[first..].sort_by(|a, b| (a.log_name(), &a.stdout).cmp(&(b.log_name(), &b.stdout)));
    }
    daemons
}

/// Those that a service's name, a daemon's name, a log's name or a pid stands for; all if there is
/// no name. It is never empty.
pub fn select(table: &ServiceTable, name: Option<&str>) -> Result<Vec<Daemon>> {
    let daemons = running(table).into_iter();
    let (named, others): (Vec<_>, Vec<_>) =
        daemons.partition(|it| name.is_none_or(|name| it.is_called(name)));
    match name {
        _ if !named.is_empty() => Ok(named),
        Some(name) if !others.is_empty() => {
            let error = Error::failed(format!("this checkout runs no daemon `{name}`"));
            Err(error.hint(format!("it runs {}", others.iter().join(", "))))
        }
        _ => Err(Error::failed("this checkout has no daemon running")
            .hint("`buildall cluster start` starts them")),
    }
}
