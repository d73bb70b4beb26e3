//! A running command, and how it is stopped together with what it started.

use std::io::PipeReader;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::sync::mpsc;
use std::time::Duration;

use regex::RegexSet;
use rustix::process::Signal;

use super::command::Command;
use super::pipes::{self, Drain};
use super::table::{self, Process};
use crate::base::cancel::{Cancel, POLL};
use crate::base::error::Result;
use crate::base::host::Env;
use crate::base::parallel;

pub struct Streams {
    pub stdin: Option<PipeReader>,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
}

pub struct Child {
    handle: duct::Handle,
    pub pid: u32,
    daemons: RegexSet,
    timeout: Option<Duration>,
}

impl Child {
    /// Starts `command` in a session of its own, so that the daemons that it leaves outlive our terminal.
    pub fn start(command: &Command, env: &Env, streams: Streams) -> Result<Child> {
        let daemons = RegexSet::new(&command.daemons)?;
        let expression = command
            .expression(env)?
            .stdout_file(streams.stdout)
            .stderr_file(streams.stderr)
            .before_spawn(|command| {
                detach(command);
                Ok(())
            });
        let expression = match (streams.stdin, &command.stdin) {
            (Some(pipe), _) => expression.stdin_file(pipe),
            (None, Some(text)) => expression.stdin_bytes(text.clone()),
            (None, None) => expression.stdin_null(),
        };
        let handle = expression
            .start()
            .map_err(|error| command.cannot_start(error))?;
        Ok(Child {
            pid: handle.pids()[0],
            handle,
            daemons,
            timeout: command.timeout,
        })
    }

    /// Waits for the command itself, not for what it leaves behind, and reads `drains` meanwhile.
    /// If it is cancelled, it stops the command and its children, but not the services that it started.
    pub fn wait(&self, cancel: &Cancel, drains: Vec<Drain>) -> Result<ExitStatus> {
        let cancel = self
            .timeout
            .map_or_else(|| cancel.clone(), |limit| cancel.within(limit));
        let (ended, running) = std::io::pipe()?;
        std::thread::scope(|scope| {
            let (sender, exit) = mpsc::channel();
            scope.spawn(move || sender.send(self.handle.wait().map(|output| output.status)));
            let supervisor = scope.spawn(move || {
                let _closed_at_the_end = running;
                loop {
                    if let Ok(status) = exit.recv_timeout(POLL) {
                        return Ok(status?);
                    }
                    if let Err(error) = cancel.check() {
                        table::end(|known| self.victims(known));
                        return Err(error);
                    }
                }
            });
            pipes::read_until(&ended, drains)?;
            parallel::join(supervisor)
        })
    }

    /// The command, `known` earlier victims, and their descendants. A command that starts no
    /// services answers for its whole session, orphans included.
    fn victims(&self, known: &[Process]) -> Vec<Process> {
        let is_root = |process: &Process| {
            process.pid == self.pid
                || known.contains(process)
                || (self.daemons.is_empty() && process.session == self.pid)
        };
        table::families(is_root, |process| {
            !self.daemons.is_match(&process.argv().join(" "))
        })
    }
}

#[expect(unsafe_code, reason = "std has no safe setsid")]
fn detach(command: &mut std::process::Command) {
    // SAFETY: both are plain system calls, which may be made between fork and exec.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            // If we are killed outright, make should not go on without the lock. Forks do not
            // inherit this, so daemons are unaffected; `workers` deals with those that remain.
            rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
            Ok(())
        });
    }
}
