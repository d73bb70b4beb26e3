//! A running command, and how it is stopped together with what it started.

use std::fs::File;
use std::io::PipeReader;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use regex::RegexSet;
use rustix::process::Signal;

use super::Command;
use super::table::{self, Process};
use crate::base::cancel::{Cancel, POLL};
use crate::base::error::Result;
use crate::base::host::Env;

/// How long make and the compilers get to delete half-written files before they are killed.
const GRACE: Duration = Duration::from_millis(800);

/// Output goes to files: a daemon that inherited a pipe would hold it open for ever.
pub struct Streams {
    pub stdin: Option<PipeReader>,
    pub stdout: File,
    pub stderr: File,
}

pub struct Child {
    handle: duct::Handle,
    pid: u32,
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

    /// Waits for the command itself, not for what it leaves behind, calling `tick` meanwhile.
    pub fn wait(&self, cancel: &Cancel, mut tick: impl FnMut()) -> Result<ExitStatus> {
        let cancel = self
            .timeout
            .map_or_else(|| cancel.clone(), |limit| cancel.within(limit));
        std::thread::scope(|scope| {
            let (sender, exit) = mpsc::channel();
            scope.spawn(move || sender.send(self.handle.wait().map(|output| output.status)));
            loop {
                if let Ok(status) = exit.recv_timeout(POLL) {
                    return Ok(status?);
                }
                tick();
                cancel.check().inspect_err(|_| self.stop())?;
            }
        })
    }

    /// Stops the command and its children, but not the services that it has started.
    pub fn stop(&self) {
        let mut victims = self.victims(&[]);
        victims
            .iter()
            .for_each(|victim| victim.signal(Signal::TERM));
        let asked = Instant::now();
        while victims.iter().any(Process::is_alive) && asked.elapsed() < GRACE {
            std::thread::sleep(POLL / 2);
        }
        // Look again: a script may have started more in the meantime.
        victims.retain(Process::is_alive);
        self.victims(&victims)
            .iter()
            .for_each(|victim| victim.signal(Signal::KILL));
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
            // Should we be killed outright, make must not go on in a checkout that is no longer
            // locked. Forks do not inherit this, so daemons are unaffected.
            rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
            Ok(())
        });
    }
}
