//! The machine's processes, as /proc shows them.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal};

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// In clock ticks since boot; it tells a process from a later one with the same pid.
    started: u64,
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }
}

/// Every process that is visible and not a zombie.
pub fn all() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Process::find(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

/// The processes that `is_root` picks, and their descendants as far as `follow` allows.
pub fn families(
    is_root: impl Fn(&Process) -> bool,
    follow: impl Fn(&Process) -> bool,
) -> Vec<Process> {
    let (mut found, mut others): (Vec<_>, Vec<_>) = all().into_iter().partition(is_root);
    loop {
        let parents: BTreeSet<u32> = found.iter().map(|process| process.pid).collect();
        let before = found.len();
        found.extend(others.extract_if(.., |it| parents.contains(&it.parent) && follow(it)));
        if found.len() == before {
            return found;
        }
    }
}

impl Process {
    pub fn find(pid: u32) -> Option<Process> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name before this may itself hold blanks and parentheses.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        if matches!(*fields.first()?, "Z" | "X") {
            return None;
        }
        Some(Process {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }

    pub fn is_alive(&self) -> bool {
        Process::find(self.pid).is_some_and(|now| now == *self)
    }

    /// Does nothing if the process has gone, even when its pid is in use again.
    pub fn signal(&self, signal: Signal) {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw);
        if let Some(pid) = pid.filter(|_| self.is_alive()) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    pub fn argv(&self) -> Vec<String> {
        self.strings("cmdline")
    }

    /// A variable of the environment that it was started with; `None` also for another user's process.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.strings("environ")
            .iter()
            .find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    pub fn uid(&self) -> Option<u32> {
        Some(self.file("").metadata().ok()?.uid())
    }

    /// A file in its /proc directory, such as `cwd` or `fd`.
    pub fn file(&self, name: &str) -> PathBuf {
        PathBuf::from(format!("/proc/{}/{name}", self.pid))
    }

    fn strings(&self, name: &str) -> Vec<String> {
        let bytes = std::fs::read(self.file(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect()
    }
}
