//! Finds the cause of a failure in a command's output. The project says what causes look like.
//!
//! In a parallel build other targets print before and after the one that fails. ninja prints that
//! one's output under `FAILED:`, and make names it just after its output, so only that part counts.

use std::collections::{BTreeMap, VecDeque};

use regex::{Regex, RegexSet, regex};

use super::meter::percent_of;
use crate::base::error::{Error, Kind};

/// How many lines show an error.
const SHOWN: usize = 8;
/// Where a cause's own line is cut, and where any other is.
const WIDEST_CAUSE: usize = 600;
const WIDEST: usize = 200;
/// A cause that is more lines than this before make's complaint was some other target's.
const NEARBY: usize = 100;

/// A kind of line that states a cause.
pub struct Cause {
    pub pattern: &'static str,
    pub weight: Weight,
    pub kind: Kind,
    /// Replaces the error's message. `$1` stands for the pattern's first group.
    pub message: Option<&'static str>,
    pub hint: Option<&'static str>,
    /// The last line like this before the cause is shown with it.
    pub context: Option<&'static str>,
    /// Whether the lines after it are shown with it.
    pub continues: bool,
}

/// A heavier cause is preferred to a lighter one, and a later one to an earlier of the same weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Often harmless. The last such line is shown.
    Possible,
    /// Ends the program that prints it. The first such line is shown.
    Fatal,
    /// Leads to more errors of the same target, which would hide it. The first such line is shown.
    Root,
    /// Breaks whatever else is running, so it counts wherever it is.
    Overriding,
}

pub struct Causes {
    causes: &'static [Cause],
    /// Each cause's pattern, and then the contexts.
    patterns: RegexSet,
    contexts: Vec<usize>,
    filler: Regex,
}

impl Causes {
    /// A line is taken for the first of `causes` that it matches. Lines that match `filler` say
    /// nothing, and are never shown.
    pub fn new(causes: &'static [Cause], filler: &str) -> Causes {
        let with_context = causes.iter().enumerate();
        let (contexts, more): (_, Vec<_>) = with_context
            .filter_map(|(index, cause)| Some((index, cause.context?)))
            .unzip();
        let patterns = causes.iter().map(|cause| cause.pattern).chain(more);
        Causes {
            causes,
            patterns: RegexSet::new(patterns).expect("valid patterns"),
            contexts,
            filler: Regex::new(filler).expect("a valid pattern"),
        }
    }
}

#[derive(Default)]
struct Sighting {
    /// The cause's line and those after it.
    lines: Vec<String>,
    context: Option<String>,
    /// The number of the last line that matched.
    latest: usize,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Searching,
    /// Under ninja's `FAILED:`.
    InFailedTarget,
    /// Past the output of the target that failed first.
    Past,
}

#[derive(Default)]
pub struct Diagnosis<'a> {
    known: Option<&'a Causes>,
    phase: Phase,
    count: usize,
    /// The number of the last line with make's or ninja's progress.
    progress: usize,
    /// By the cause's index.
    sightings: BTreeMap<usize, Sighting>,
    contexts: BTreeMap<usize, String>,
    last: VecDeque<String>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(known: Option<&'a Causes>) -> Self {
        Diagnosis {
            known,
            ..Diagnosis::default()
        }
    }

    pub fn read(&mut self, line: &str) {
        let line = &*console::strip_ansi_codes(line);
        if line.trim().is_empty() || self.known.is_some_and(|it| it.filler.is_match(line)) {
            return;
        }
        self.count += 1;
        if percent_of(line).is_some() {
            self.progress = self.count;
        }
        let ninja_failed = line.starts_with("FAILED: ");
        let ninja_went_on =
            ninja_failed || line.starts_with("ninja: ") || self.progress == self.count;
        match self.phase {
            Phase::Searching if ninja_failed => {
                self.forget_before(self.count);
                self.last.clear();
                self.phase = Phase::InFailedTarget;
            }
            Phase::InFailedTarget if ninja_went_on => self.phase = Phase::Past,
            _ => {}
        }

        // Under make, these are other targets' lines among those of the one that fails.
        if self.progress == self.count {
            return;
        }
        let shown = shortened(line, WIDEST);
        self.note(line, &shown);
        if self.phase == Phase::Past {
            return;
        }
        if self.last.len() == SHOWN {
            self.last.pop_front();
        }
        self.last.push_back(shown);
        // `make[2]: *** [dir/build.make:76: dir/a.cc.o] Error 1`, in any language. It starts in
        // the middle of a line if the target's output ends without a newline.
        let make_failure = regex!(r"make(\[\d+\])?: \*\*\* \[(?<target>[^\]]*)\]");
        if let Some(failure) = make_failure.captures(line).filter(|_| !line.ends_with(')')) {
            // A compiler's notes can run to thousands of lines after its error.
            if !failure["target"].ends_with(".o") {
                self.forget_before(self.count.saturating_sub(NEARBY));
            }
            self.phase = Phase::Past;
        }
        // `pip -v` has failed to build a package. It builds all the others before it gives up.
        if line.trim_end().ends_with("> See above for output.") {
            self.forget_before(self.count.saturating_sub(NEARBY));
            self.phase = Phase::Past;
        }
    }

    fn note(&mut self, line: &str, shown: &str) {
        let Some(known) = self.known else { return };
        if self.phase != Phase::Past {
            let short = self
                .sightings
                .values_mut()
                .filter(|it| it.lines.len() < SHOWN);
            short.for_each(|sighting| sighting.lines.push(shown.to_owned()));
        }
        let Some(index) = known.patterns.matches(line).into_iter().next() else {
            return;
        };
        let Some(cause) = known.causes.get(index) else {
            let of = known.contexts[index - known.causes.len()];
            return drop(self.contexts.insert(of, shown.to_owned()));
        };
        if self.phase == Phase::Past && cause.weight != Weight::Overriding {
            return;
        }
        let sighting = self.sightings.entry(index).or_default();
        let was_another_targets = self.progress > sighting.latest + NEARBY;
        if sighting.lines.is_empty() || was_another_targets || cause.weight == Weight::Possible {
            sighting.lines = vec![shortened(line, WIDEST_CAUSE)];
            sighting.context = self.contexts.remove(&index);
        }
        sighting.latest = self.count;
    }

    fn forget_before(&mut self, line: usize) {
        let causes = self.known.map_or(&[][..], |known| known.causes);
        self.sightings.retain(|&index, sighting| {
            sighting.latest >= line || causes[index].weight >= Weight::Root
        });
    }

    /// Adds the cause, or else the end of the output, to `error`.
    pub fn explain(self, mut error: Error) -> Error {
        let causes = self.known.map_or(&[][..], |known| known.causes);
        let found = (self.sightings.into_iter())
            .map(|(index, sighting)| (&causes[index], sighting))
            .max_by_key(|(cause, sighting)| (cause.weight, sighting.latest));
        let Some((cause, sighting)) = found else {
            return error.evidence(self.last);
        };
        let pattern = Regex::new(cause.pattern).expect("a valid pattern");
        if let Some((message, groups)) = cause.message.zip(pattern.captures(&sighting.lines[0])) {
            error.message.clear();
            groups.expand(message, &mut error.message);
        }
        error.hint = cause.hint.map(str::to_owned);
        let count = if cause.continues { SHOWN } else { 1 };
        let lines = sighting.lines.into_iter().take(count);
        (error.with_kind(cause.kind).evidence(sighting.context)).evidence(lines)
    }
}

/// Leaves out the middle, because a command's input and an error's reason come last.
fn shortened(line: &str, width: usize) -> String {
    if line.len() <= width {
        return line.to_owned();
    }
    let start = &line[..line.floor_char_boundary(width * 2 / 3)];
    let end = &line[line.ceil_char_boundary(line.len() - width / 3)..];
    format!("{start}…{end}")
}
