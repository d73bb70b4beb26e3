//! What a runner's output and reports have said so far, in one attempt.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::case::{Case, Outcome, Suite, Test};
use super::progress::Progress;
use super::results::Results;
use super::table::Tool;

/// How much of a test's output is kept for its message.
const LINES_KEPT: usize = 40;
/// Allows for the delay with which a result is seen.
const SLACK: Duration = Duration::from_secs(1);

/// What a line of a runner's output means.
pub enum RunnerEvent {
    /// A runner has begun, and must later be seen to close.
    Opened(Suite),
    Closed,
    /// It says that it stopped before its last test. `None` is the suite of the runner that is open.
    CutShort(Option<Suite>),
    /// It says that no test has the names that it was given.
    NoMatch,
    Expects(u64),
    Started(Case),
    /// The outcome `NotRun` means that only a report can give the outcome.
    Ended(Case),
    /// What had started has ended, and there is nothing to record.
    Passed,
}

pub struct Transcript<'a> {
    progress: &'a Progress<'a>,
    /// From the output: early, but with less detail than a report has.
    seen: Results,
    reported: Results,
    report_names: BTreeSet<PathBuf>,
    running: Option<(Case, SystemTime)>,
    /// The output since the last event.
    lines: VecDeque<String>,
    open: Option<Suite>,
    /// The suites whose runner did not get to its end.
    pub cut: BTreeSet<Suite>,
    pub has_no_match: bool,
    /// Whether a failure is known together with its message.
    pub has_failure: bool,
    /// When a test last started or ended.
    pub last_event: Instant,
}

impl<'a> Transcript<'a> {
    pub fn new(progress: &'a Progress<'a>) -> Self {
        Transcript {
            progress,
            seen: Results::default(),
            reported: Results::default(),
            report_names: BTreeSet::new(),
            running: None,
            lines: VecDeque::new(),
            open: None,
            cut: BTreeSet::new(),
            has_no_match: false,
            has_failure: false,
            last_event: Instant::now(),
        }
    }

    pub fn line(&mut self, line: &str) {
        if self.lines.len() == LINES_KEPT {
            // The first lines have the failed assertion, and the last the crash.
            self.lines.remove(LINES_KEPT / 2);
        }
        self.lines.push_back(line.to_owned());
    }

    pub fn event(&mut self, event: RunnerEvent) {
        let now = SystemTime::now();
        match event {
            RunnerEvent::Opened(suite) => {
                self.close_unfinished(Some("its runner ended while it ran"));
                self.open = Some(suite);
            }
            RunnerEvent::Closed => {
                // Under `-s` and xdist, pytest prints a name on a line without its outcome.
                if self.open.take().is_some_and(|it| it.tool() == Tool::Pytest) {
                    self.running = None;
                }
                self.close_unfinished(Some("its process ended while it ran"));
            }
            RunnerEvent::CutShort(suite) => return self.cut.extend(suite.or(self.open)),
            RunnerEvent::NoMatch => return self.has_no_match = true,
            RunnerEvent::Expects(count) => self.progress.expect(count),
            RunnerEvent::Started(case) => {
                self.follow(&case);
                self.running = Some((case, now));
            }
            RunnerEvent::Passed => self.running = None,
            RunnerEvent::Ended(mut case) => {
                self.follow(&case);
                let started = self.running.take().map(|(_, since)| since);
                if case.outcome == Outcome::Failed {
                    case.span =
                        Some(started.unwrap_or(now - self.last_event.elapsed()) - SLACK..=now);
                    if case.suite == Suite::Be && case.message.is_empty() {
                        case = case.with_message(&self.output());
                    }
                    self.has_failure |= !case.message.is_empty();
                }
                self.progress.result(&case);
                self.seen.add(case);
            }
        }
        self.lines.clear();
        self.last_event = Instant::now();
    }

    /// Adds the cases of one report, which has just been written.
    pub fn report(&mut self, name: PathBuf, cases: Vec<Case>) {
        self.report_names.insert(name);
        let now = SystemTime::now();
        let whole: f64 = cases.iter().map(|case| case.seconds).sum();
        let seen: BTreeSet<Test> = self.seen.cases().map(Case::test).collect();
        for mut case in cases {
            if case.outcome == Outcome::Failed {
                self.has_failure = true;
                let ended = self.seen.get(&case).and_then(|seen| seen.span.clone());
                let (end, seconds) = ended.map_or((now, whole), |it| (*it.end(), case.seconds));
                case.span = Some(end - Duration::from_secs_f64(seconds.min(1e6)) - SLACK..=end);
            }
            if !seen.contains(&case.test()) && self.reported.get(&case).is_none() {
                self.progress.result(&case);
            }
            self.reported.add(case);
        }
        self.last_event = Instant::now();
    }

    /// Ends a runner that has not ended by itself. The test that was running fails for `reason`,
    /// unless there is none.
    pub fn close_unfinished(&mut self, reason: Option<&str>) {
        self.cut.extend(self.open.take());
        let Some((mut case, since)) = self.running.take() else {
            return;
        };
        self.cut.insert(case.suite);
        if let Some(reason) = reason {
            case.outcome = Outcome::Failed;
            case.span = Some(since - SLACK..=SystemTime::now());
            let case = case.with_message(&format!("{reason}\n{}", self.output()));
            self.progress.result(&case);
            self.seen.add(case);
        }
    }

    /// The reported cases, and what only the output tells of.
    pub fn results(&self) -> Results {
        let mut results = self.reported.clone();
        let reported: BTreeSet<Test> = self.reported.cases().map(Case::test).collect();
        for case in self.seen.cases() {
            let test = case.test();
            let mut within = (self.reported.cases()).filter(|it| test.includes(&it.test()));
            let is_told = match case.outcome {
                Outcome::Failed => {
                    // That a program or a class failed says no more than its failed cases do.
                    let is_whole = case.selector == Some(case.title());
                    within
                        .any(|it| it.outcome == Outcome::Failed && (is_whole || it.test() == test))
                }
                // The report of a JUnit suite holds only the cases of other classes.
                Outcome::NotRun => {
                    let own_report = PathBuf::from(format!("TEST-{}.xml", case.class));
                    self.report_names.contains(&own_report) || within.next().is_some()
                }
                Outcome::Passed | Outcome::Skipped => reported.contains(&test),
            };
            if !is_told {
                results.add(case.clone());
            }
        }
        results
    }

    /// One runner, pytest, serves several suites.
    fn follow(&mut self, case: &Case) {
        if self.open == Some(Suite::Ee)
            && case.suite.tool() == Tool::Pytest
            && !case.suite.is_part_of(Suite::Ee)
        {
            self.open = Some(case.suite);
        }
    }

    /// After a crash, a unified test's script adds a traceback about the report that is missing.
    fn output(&self) -> String {
        let lines = self.lines.iter().map(String::as_str);
        let own = lines.take_while(|line| !line.starts_with("Traceback (most recent call last)"));
        own.collect::<Vec<_>>().join("\n")
    }
}
