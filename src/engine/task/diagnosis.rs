//! Finds the first real error in a command's output, and the likely cause of well-known ones.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::RegexSet;

use crate::base::error::{Error, Kind};

/// How many lines show an error.
const SHOWN: usize = 8;
const WIDEST: usize = 400;

/// Lines that state a cause. `make: *** Error 2` and `BUILD FAILURE` only repeat that there was one.
const CAUSES: &[&str] = &[
    // GCC and Clang, also as GCC's translations word it.
    r"^\S+: (fatal error|error|错误|致命错误|錯誤|Fehler|erreur|エラー|ошибка) ?[:：]",
    r"undefined reference to|: undefined symbol|terminated with signal|internal compiler error",
    r"^CMake Error",
    r"^\[ERROR\] +(Failed to execute goal|\S+\.(java|xml):|Non-resolvable|Some problems)",
    r"^ERROR: |^ninja: error: |No rule to make target",
    r"ERROR: \w+Sanitizer|: runtime error: ",
    r"^\w+(\.\w+)*(Error|Exception): ",
    r": command not found$|No space left on device",
];

/// The first causes are the compiler's, the linker's and CMake's, and never the network's doing.
const LOCAL_CAUSES: usize = 3;

const OUT_OF_MEMORY: &str = "probably out of memory: lower IMPALA_BUILD_THREADS (with -ninja on \
    recent checkouts, IMPALA_LINK_THREADS), link with -so, or set IMPALA_MINIMAL_DEBUG_INFO=true";
const NO_NETWORK: &str = "a download failed; `buildall mirror test` shows which mirrors answer";

/// Signs of a well-known cause, most telling first.
const SIGNS: &[(&str, Kind, &str)] = &[
    (
        r"terminated with signal 9|(Killed|已杀死|Getötet) ?(signal terminated program|信号终止|\(program)|signal 9 \[|以信号 9|unable to execute command: Killed|virtual memory exhausted|cc1plus: out of memory|Cannot allocate memory",
        Kind::Failed,
        OUT_OF_MEMORY,
    ),
    (
        r"No space left on device|设备上没有空间",
        Kind::Failed,
        "the disk is full; `buildall cache prune` frees space in the download cache",
    ),
    (
        r"^\[ERROR\].*Could not transfer (artifact|metadata)|^wget: unable to resolve|Retry\(total=0.*connection broken",
        Kind::Network,
        NO_NETWORK,
    ),
    (
        r"^\[ERROR\].*in offline mode",
        Kind::Network,
        "Maven lacks an artifact; run `buildall deps maven` once with a network or a mirror",
    ),
];

static CAUSE_SET: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(CAUSES).expect("valid patterns"));
static SIGN_SET: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SIGNS.iter().map(|sign| sign.0)).expect("valid patterns"));

#[derive(Default)]
pub struct Diagnosis {
    /// The first cause and the lines after it.
    first: Vec<String>,
    last: VecDeque<String>,
    sign: Option<usize>,
}

impl Diagnosis {
    pub fn read(&mut self, line: &str) {
        if line.trim().is_empty() {
            return;
        }
        let line = console::strip_ansi_codes(line);
        let line = console::truncate_str(&line, WIDEST, "…").into_owned();
        self.sign = self.sign.into_iter().chain(SIGN_SET.matches(&line)).min();
        let continues = (1..SHOWN).contains(&self.first.len());
        if continues || (self.first.is_empty() && CAUSE_SET.is_match(&line)) {
            self.first.push(line.clone());
        }
        if self.last.len() == SHOWN {
            self.last.pop_front();
        }
        self.last.push_back(line);
    }

    /// Adds the first cause, or else the end of the output, to `error`.
    pub fn explain(self, error: Error) -> Error {
        let cause = self
            .first
            .first()
            .and_then(|line| CAUSE_SET.matches(line).into_iter().next());
        let is_local = cause.is_some_and(|index| index < LOCAL_CAUSES);
        let error = if self.first.is_empty() {
            error.evidence(self.last)
        } else {
            error.evidence(self.first)
        };
        match self.sign.map(|index| SIGNS[index]) {
            // pip and Maven run inside the same make, and may have got over their trouble.
            Some((_, Kind::Network, _)) if is_local => error,
            Some((_, kind, hint)) => error.with_kind(kind).hint(hint),
            None => error,
        }
    }
}
