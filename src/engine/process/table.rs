//! The machine's processes, as /proc shows them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use procfs::process::FDTarget;
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use crate::base::cancel::POLL;

/// How long make and the compilers get to delete half-written files before they are killed.
const GRACE: Duration = Duration::from_millis(800);

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    let entries = procfs::process::all_processes().into_iter().flatten();
    entries.filter_map(|it| Process::of(&it.ok()?)).collect()
}

/// Ends the processes that `find` picks, first with SIGTERM and then with SIGKILL. It is asked twice,
/// because a script may start more meanwhile, and is told which are left. Returns the survivors.
pub fn end(find: impl Fn(&[Process]) -> Vec<Process>) -> Vec<Process> {
    let mut left = Vec::new();
    for signal in [Signal::TERM, Signal::KILL] {
        left = find(&left);
        left.iter().for_each(|process| process.signal(signal));
        let sent = Instant::now();
        while left.iter().any(Process::is_alive) && sent.elapsed() < GRACE {
            std::thread::sleep(POLL / 4);
        }
        left.retain(Process::is_alive);
    }
    left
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
        Process::of(&open(pid)?)
    }

    fn of(process: &procfs::process::Process) -> Option<Process> {
        let stat = process.stat().ok()?;
        (!matches!(stat.state, 'Z' | 'X')).then_some(Process {
            pid: stat.pid.cast_unsigned(),
            parent: stat.ppid.cast_unsigned(),
            group: stat.pgrp.cast_unsigned(),
            session: stat.session.cast_unsigned(),
            started: stat.starttime,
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

    /// Whether any of its threads is left. A process whose first thread has ended looks dead, but
    /// holds its ports until the last one has.
    pub fn has_threads(&self) -> bool {
        let stat = open(self.pid).and_then(|it| it.stat().ok());
        stat.is_some_and(|it| {
            it.starttime == self.started && (it.state != 'Z' || it.num_threads > 1)
        })
    }

    /// procfs's own `cmdline` fails on an argument that is not UTF-8.
    pub fn argv(&self) -> Vec<String> {
        let mut bytes = Vec::new();
        let file = open(self.pid).and_then(|it| it.open_relative("cmdline").ok());
        file.map(|mut file| file.read_to_end(&mut bytes));
        let text = String::from_utf8_lossy(&bytes);
        text.split_terminator('\0').map(str::to_owned).collect()
    }

    /// A variable of the environment that it was started with; `None` also for another user's process.
    pub fn variable(&self, name: &str) -> Option<String> {
        let environment = open(self.pid)?.environ().ok()?;
        Some(environment.get(OsStr::new(name))?.to_string_lossy().into())
    }

    pub fn uid(&self) -> Option<u32> {
        open(self.pid)?.uid().ok()
    }

    /// Its program. The kernel adds ` (deleted)` to the path of a file that has been removed or replaced.
    pub fn exe(&self) -> Option<PathBuf> {
        open(self.pid)?.exe().ok()
    }

    /// The file that its standard output goes to, named as by [`Process::exe`].
    pub fn stdout(&self) -> Option<PathBuf> {
        match open(self.pid)?.fd_from_fd(1).ok()?.target {
            FDTarget::Path(path) => Some(path),
            _ => None,
        }
    }

    pub fn socket_inodes(&self) -> impl Iterator<Item = u64> {
        let descriptors = open(self.pid).and_then(|it| it.fd().ok());
        (descriptors.into_iter().flatten()).filter_map(|it| match it.ok()?.target {
            FDTarget::Socket(inode) => Some(inode),
            _ => None,
        })
    }
}

fn open(pid: u32) -> Option<procfs::process::Process> {
    procfs::process::Process::new(pid.cast_signed()).ok()
}
