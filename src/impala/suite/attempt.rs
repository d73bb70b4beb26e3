//! One attempt: a runner's process, watched while it runs, with a directory of its own.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::case::Suite;
use super::clues::{self, Witness};
use super::frontend;
use super::policy::Policy;
use super::progress::Progress;
use super::reports::Reports;
use super::results::Results;
use super::transcript::{RunnerEvent, Transcript};
use crate::base::error::{Error, Kind, Result};
use crate::base::parallel;
use crate::base::secret::scrub;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;

const INTERVAL: Duration = Duration::from_millis(250);

pub struct Attempt<'a> {
    pub checkout: &'a Checkout,
    pub task: &'a Task,
    pub policy: &'a Policy,
    pub progress: &'a Progress<'a>,
    pub witness: &'a Witness<'a>,
    pub dir: PathBuf,
}

/// How a runner ended. What should have come of it is for its caller to say.
pub struct Ending {
    pub results: Results,
    pub error: Option<Error>,
    /// The suites whose runner is known not to have got to its end.
    pub cut: Vec<Suite>,
    /// Whether buildall ended it.
    pub was_stopped: bool,
    pub has_no_match: bool,
    pub has_report: bool,
}

impl Ending {
    /// Whether it ran to its end, and failed, if it did, only because tests failed.
    pub fn is_orderly(&self) -> bool {
        let is_explained = |error: &Error| {
            error.hint.is_none() && (self.results.has_failure() || self.has_no_match)
        };
        !self.was_stopped && self.cut.is_empty() && self.error.as_ref().is_none_or(is_explained)
    }
}

/// What the thread that reads the output shares with the one that looks at files and the clock.
struct Watched<'a> {
    transcript: Transcript<'a>,
    reports: Reports,
    maven_log: Option<GrowingFile>,
}

impl Attempt<'_> {
    /// Runs `command`, whose lines `event_of` interprets.
    pub fn watch(
        &self,
        command: &Command,
        reports: Reports,
        maven_log: Option<PathBuf>,
        mut event_of: impl FnMut(&str) -> Option<RunnerEvent>,
    ) -> Result<Ending> {
        let mut output = fs_err::File::create(self.dir.join("output.log"))?;
        let command = clues::marked(command.clone(), &self.dir);
        let task = Task {
            cancel: self.task.cancel.child(),
            ..self.task.clone()
        };
        let watched = Mutex::new(Watched {
            transcript: Transcript::new(self.progress),
            reports,
            maven_log: maven_log.map(GrowingFile::from_its_end),
        });
        let (ran, timeout) = std::thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let (watched, task) = (&watched, &task);
            let supervisor = scope.spawn(move || {
                while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if let Some(timeout) = self.supervise(watched, task) {
                        return Some(timeout);
                    }
                }
                None
            });
            let ran = task.watch(&command, |line| {
                let line = scrub(line);
                let _ = writeln!(output, "{line}");
                let mut watched = lock(watched);
                match event_of(&line) {
                    Some(event) => {
                        watched.read_maven_log();
                        watched.transcript.event(event);
                    }
                    None => watched.transcript.line(&line),
                }
                if self.must_stop(&watched.transcript) {
                    task.cancel.stop();
                }
            });
            drop(running);
            (ran, parallel::join(supervisor))
        });

        let mut watched = lock(&watched);
        watched.read_files(true);
        let Watched {
            transcript,
            reports,
            ..
        } = &mut *watched;
        // What Ctrl-C or --fail-fast ends has not failed.
        let error = timeout.or(ran.err().filter(|it| it.kind != Kind::Interrupted));
        let was_stopped = task.cancel.check().is_err();
        let reason = match &error {
            Some(error) if was_stopped => Some(error.message.clone()),
            Some(error) => Some(format!("its process ended while it ran: {error}")),
            None => (!was_stopped).then(|| "its process exited with 0 while it ran".into()),
        };
        transcript.close_unfinished(reason.as_deref());
        let mut results = transcript.results();
        for (suite, flaw) in reports.flaws() {
            transcript.cut.insert(suite);
            results.unreadable.push(flaw);
        }
        Ok(Ending {
            results,
            error,
            cut: transcript.cut.iter().copied().collect(),
            was_stopped,
            has_no_match: transcript.has_no_match,
            has_report: !reports.is_empty(),
        })
    }

    /// Reads what is new, and stops the runner if it must. Returns the error of a timeout.
    fn supervise(&self, watched: &Mutex<Watched>, runner: &Task) -> Option<Error> {
        self.witness.look();
        let silence = {
            let mut watched = lock(watched);
            watched.read_files(false);
            if self.must_stop(&watched.transcript) {
                runner.cancel.stop();
            }
            watched.transcript.last_event.elapsed()
        };
        let limit = self.policy.test_timeout.filter(|limit| silence > **limit)?;
        let stacks = self.witness.take_stacks(&self.dir, self.task);
        runner.cancel.stop();
        let hint = match stacks {
            Ok(file) => format!("the stacks are in {}", file.display()),
            Err(error) => format!("no stacks were taken: {error}"),
        };
        let message = format!("timed out after {limit} (--test-timeout); {hint}");
        Some(Error::failed(message).hint("`buildall test --failed --debugger` can show more"))
    }

    fn must_stop(&self, transcript: &Transcript) -> bool {
        self.policy.stops_at_once() && transcript.has_failure
    }
}

impl Watched<'_> {
    fn read_files(&mut self, at_the_end: bool) {
        self.read_maven_log();
        for (name, cases) in self.reports.take_new(at_the_end) {
            self.transcript.report(name, cases);
        }
    }

    /// mvn-quiet.sh passes Maven's output through grep, which holds it back. Its log is up to date.
    fn read_maven_log(&mut self) {
        for line in self.maven_log.iter_mut().flat_map(GrowingFile::new_lines) {
            if let Some(event) = frontend::event(&line) {
                self.transcript.event(event);
            }
        }
    }
}

fn lock<'a, T>(shared: &'a Mutex<T>) -> MutexGuard<'a, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

struct GrowingFile {
    path: PathBuf,
    read: u64,
}

impl GrowingFile {
    fn from_its_end(path: PathBuf) -> GrowingFile {
        let read = path.metadata().map_or(0, |file| file.len());
        GrowingFile { path, read }
    }

    /// The lines that have been completed since the last call.
    fn new_lines(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        let Ok(mut file) = open_at(&self.path, self.read) else {
            return lines;
        };
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.read += line.len() as u64;
            let text = String::from_utf8_lossy(&line);
            lines.push(console::strip_ansi_codes(text.trim_end()).into_owned());
            line.clear();
        }
        lines
    }
}

fn open_at(path: &Path, offset: u64) -> std::io::Result<BufReader<File>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(BufReader::new(file))
}
