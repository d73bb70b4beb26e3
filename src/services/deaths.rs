//! Notices which of this checkout's daemons die, and finds the cause in their logs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::daemons::{self, Daemon};
use super::excerpts::Span;
use super::logs::last_lines_after;
use super::table::ServiceTable;
use crate::base::secret::scrub;

/// A cause further than this from the end of a log is one that the daemon survived.
const LINES_SEARCHED: usize = 500;
const REPORT_LINES: usize = 40;
/// How far the time of a file can lag behind the write.
const FILE_CLOCK_TICK: Duration = Duration::from_millis(10);

/// Lines of a report by glog, a sanitizer, libc, Breakpad, the JVM or log4j.
static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let causes = [
        r"^F\d{4,8} \d\d:",
        r"^\*\*\* (Check failure|Aborted at|SIG)",
        r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ",
        r"^terminate called|: Assertion .* failed",
        r"^Minidump (in|with no) thread|^Wrote minidump to",
        r#"A fatal error has been detected|^Exception in thread "main"|OutOfMemoryError"#,
        r"\bFATAL\b|RECEIVED SIGNAL|Caught signal",
    ];
    Regex::new(&causes.join("|")).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Death {
    pub service: String,
    pub daemon: String,
    pub pid: u32,
    /// The file that has the report, or else the daemon's output.
    pub log: Option<PathBuf>,
    /// Empty if the logs give no cause, as after SIGKILL.
    pub report: Vec<String>,
}

impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pid {}) died", self.daemon, self.pid)
    }
}

/// It knows only of daemons that were alive at one of its looks.
pub struct Monitor {
    table: ServiceTable,
    looked: SystemTime,
    alive: Vec<Watched>,
    /// Each with the span in which it must have happened.
    dead: Vec<(Span, Death)>,
}

struct Watched {
    daemon: Daemon,
    /// Its logs, each with its length when first seen. What is before that may be a predecessor's.
    logs: BTreeMap<PathBuf, u64>,
}

impl Monitor {
    pub fn start(table: &ServiceTable) -> Monitor {
        let mut monitor = Monitor {
            table: table.clone(),
            looked: SystemTime::now(),
            alive: Vec::new(),
            dead: Vec::new(),
        };
        monitor.look();
        monitor
    }

    /// Learns of new daemons and of deaths. More looks date a death without a report more closely.
    pub fn look(&mut self) {
        let before = std::mem::replace(&mut self.looked, SystemTime::now());
        let gone = (self.alive).extract_if(.., |it| !it.daemon.process.is_alive());
        (self.dead).extend(gone.map(|it| it.death(before..=SystemTime::now())));
        for daemon in daemons::running(&self.table) {
            if (self.alive.iter()).all(|known| known.daemon.process != daemon.process) {
                let logs = BTreeMap::new();
                self.alive.push(Watched { daemon, logs });
            }
        }
        // A daemon opens its logs some time after its start, and rotates them.
        (self.alive.iter_mut()).for_each(|it| it.note_logs(&self.table));
    }

    /// Looks once more, and returns the deaths that may have happened within `span`.
    pub fn deaths(&mut self, span: &Span) -> Vec<Death> {
        self.look();
        let overlaps = |when: &Span| when.start() <= span.end() && span.start() <= when.end();
        let dead = self.dead.iter().filter(|(when, _)| overlaps(when));
        dead.map(|(_, death)| death.clone()).collect()
    }
}

impl Watched {
    fn note_logs(&mut self, table: &ServiceTable) {
        let service = table.get(&self.daemon.service);
        for (descriptor, path) in self.daemon.open_files() {
            if matches!(descriptor, 1 | 2) || service.is_some_and(|it| it.logs_to(&path)) {
                let file = path.metadata().ok().filter(|it| it.is_file());
                file.map(|file| self.logs.entry(path).or_insert(file.len()));
            }
        }
    }

    fn death(self, unseen: Span) -> (Span, Death) {
        let reports = self
            .logs
            .iter()
            .map(|(path, &known)| (path, report(path, known)));
        let best = reports
            .filter(|(_, it)| !it.is_empty())
            .max_by_key(|(_, it)| it.len());
        let (log, report) = best.unwrap_or((&self.daemon.stdout, Vec::new()));
        let written = log.metadata().and_then(|it| it.modified()).ok();
        let when = written
            .filter(|_| !report.is_empty())
            .map(|it| it..=it + FILE_CLOCK_TICK);
        let death = Death {
            log: log.is_file().then(|| log.clone()),
            report,
            pid: self.daemon.process.pid,
            service: self.daemon.service,
            daemon: self.daemon.name,
        };
        (when.unwrap_or(unseen), death)
    }
}

/// The last report after the first `known` bytes of a log.
fn report(path: &Path, known: u64) -> Vec<String> {
    let text = last_lines_after(path, known, LINES_SEARCHED);
    let lines: Vec<&str> = text.lines().filter(|it| !it.trim().is_empty()).collect();
    let causes = (0..lines.len())
        .rev()
        .filter(|&at| CAUSE.is_match(lines[at]));
    // A failed check, its stack, the signal and the minidump's path are one report.
    let first = causes.reduce(|first, at| if first - at < REPORT_LINES { at } else { first });
    let lines = lines[first.unwrap_or(lines.len())..].iter().enumerate();
    let shown = lines.filter(|(at, line)| *at < REPORT_LINES || line.starts_with("SUMMARY: "));
    shown.map(|(_, line)| scrub(line).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report_of(old: &str, new: &str) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [old, new].concat()).unwrap();
        report(file.path(), old.len() as u64)
    }

    #[test]
    fn a_report_begins_at_its_first_line_and_is_not_a_predecessors() {
        let check = "F0305 10:00:01.000000 71 a.cc:3] Check failed: rows > 0 (0 vs. 0)";
        let crash = format!("{check}\n*** Check failure stack trace: ***\n  @ 0x1 f()\n");
        let chatter = "I0305 10:00:00.000000 71 a.cc:1] all is well\n".repeat(50);
        let survived = "b.cc:1:2: runtime error: signed integer overflow\n";
        let found = report_of("", &format!("{survived}{chatter}{crash}"));
        assert_eq!(found, crash.lines().collect::<Vec<_>>());
        assert_eq!(report_of(&crash, &chatter), [""; 0]);
    }

    #[test]
    fn a_long_sanitizer_report_keeps_its_summary() {
        let first = "==71==ERROR: AddressSanitizer: heap-use-after-free on address 0x1";
        let last = "SUMMARY: AddressSanitizer: heap-use-after-free a.cc:3 in f()";
        let frames = "    #1 0x1 in f() a.cc:3\n".repeat(100);
        let found = report_of("", &format!("{first}\n{frames}{last}\nShadow bytes\n"));
        assert_eq!([&found[0], &found[REPORT_LINES]], [first, last]);
    }
}
