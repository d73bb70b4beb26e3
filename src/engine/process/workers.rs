//! The commands that are running, noted on disk. If buildall is killed outright their children work
//! on, and the next run ends them before it starts its own.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use super::command::Command;
use super::table::{self, Process};
use crate::base::error::{Error, Result};
use crate::base::files::{self, Stored};

const DIR: &str = "workers";
/// In the environment of a noted command. A session's number alone may have been used again.
const MARK: &str = "BUILDALL_WORKER";

#[derive(Serialize, Deserialize)]
struct Worker {
    /// The buildall that started it. A note that was copied with its checkout has a living one.
    owner: Option<Process>,
    session: u32,
    mark: String,
    /// See [`Command::daemons`].
    daemons: Vec<String>,
}

impl Stored for Worker {
    const VERSION: u32 = 1;
}

/// Says that a command is running, until it is dropped.
pub struct Note(PathBuf);

/// `command`, such that a [`Note`] can be written for it.
pub fn marked(command: Command) -> Command {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    command.env(MARK, format!("{}-{}", std::process::id(), now.as_nanos()))
}

impl Note {
    /// For a [`marked`] command that has just become the leader of `session`.
    pub fn write(state_dir: &Path, command: &Command, session: u32) -> Note {
        let path = state_dir.join(format!("{DIR}/{session}.json"));
        let worker = Worker {
            owner: Process::find(std::process::id()),
            session,
            mark: command.env.get(MARK).cloned().flatten().unwrap_or_default(),
            daemons: command.daemons.clone(),
        };
        // On a full disk the command's own failure is the better message.
        let _ = worker.save(&path);
        Note(path)
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Ends what a killed run left at work, but not the services that it started. Returns how many
/// processes there were. The caller holds the lock.
pub fn end_leftovers(state_dir: &Path) -> Result<usize> {
    let mut count = 0;
    for entry in std::fs::read_dir(state_dir.join(DIR)).into_iter().flatten() {
        let path = entry?.path();
        // A kill can also leave a note that is half written.
        if let Ok(Some(worker)) = Worker::load(&path)
            && !worker.owner.as_ref().is_some_and(Process::is_alive)
        {
            let daemons = RegexSet::new(&worker.daemons)?;
            count += worker.processes(&daemons).len();
            if let Some(Process { pid, .. }) = table::end(|_| worker.processes(&daemons)).first() {
                let message = format!("pid {pid}, which a killed run left, survives SIGKILL");
                return Err(Error::failed(message).hint("it may be waiting for a disk; try again"));
            }
        }
        files::remove(&path)?;
    }
    Ok(count)
}

impl Worker {
    fn processes(&self, daemons: &RegexSet) -> Vec<Process> {
        let in_session = |it: &Process| it.session == self.session;
        let mut members = table::families(in_session, |_| false);
        let is_marked = |it: &Process| it.variable(MARK).as_ref() == Some(&self.mark);
        if !members.iter().any(is_marked) {
            return Vec::new();
        }
        let is_daemon = |it: &Process| in_session(it) && daemons.is_match(&it.argv().join(" "));
        let services = table::families(is_daemon, |_| true);
        // A daemon's parent is its wrapper, which would pass a signal on.
        let is_service = |it: &Process| services.iter().any(|s| s == it || s.parent == it.pid);
        members.retain(|it| !is_service(it));
        members
    }
}
