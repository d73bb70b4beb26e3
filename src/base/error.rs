//! What went wrong, how to mend it, and which exit status says so.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure that a CI job can tell apart by exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Failed,
    Usage,
    Network,
    Interrupted,
}

impl Kind {
    pub fn exit_status(self) -> u8 {
        match self {
            Kind::Failed => 1,
            Kind::Usage => 2,
            Kind::Network => 3,
            Kind::Interrupted => 130,
        }
    }
}

/// Deliberately not a `std::error::Error`, so that `?` can convert every type that is one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    pub kind: Kind,
    /// The cause chain, outermost first, joined by colons.
    pub message: String,
    /// The command line that failed, if one did.
    pub command: Option<String>,
    /// Lines that show the failure: a compiler's first error, each mirror's answer.
    pub evidence: Vec<String>,
    pub hint: Option<String>,
    /// The log of the step that failed.
    pub log: Option<Box<Path>>,
    /// The status of that command, if it exited by itself.
    #[serde(skip)]
    pub exit_code: Option<u8>,
}

impl Error {
    pub fn new(kind: Kind, message: impl fmt::Display) -> Self {
        Error {
            kind,
            message: message.to_string(),
            command: None,
            evidence: Vec::new(),
            hint: None,
            log: None,
            exit_code: None,
        }
    }

    pub fn failed(message: impl fmt::Display) -> Self {
        Error::new(Kind::Failed, message)
    }

    /// Bad flags or settings: nothing was tried.
    pub fn usage(message: impl fmt::Display) -> Self {
        Error::new(Kind::Usage, message)
    }

    pub fn network(message: impl fmt::Display) -> Self {
        Error::new(Kind::Network, message)
    }

    pub fn interrupted() -> Self {
        Error::new(Kind::Interrupted, "interrupted")
    }

    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// If `typed` looks like a slip for one of `known`, the hint asks about that one instead.
    pub fn suggest<'a>(mut self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        self.hint = did_you_mean(typed, known).or(self.hint);
        self
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        self.evidence
            .extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }

    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.kind = kind;
        self
    }

    /// The lines that go under the message.
    pub fn details(&self) -> Vec<String> {
        let command = self.command.iter().map(|command| format!("$ {command}"));
        let evidence = self.evidence.iter().map(|line| format!("| {line}"));
        let log = self.log.iter().map(|log| format!("log: {}", log.display()));
        command.chain(evidence).chain(log).collect()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        let mut source = error.source();
        while let Some(cause) = source {
            // Many errors already quote their cause.
            let text = cause.to_string();
            if !message.contains(&text) {
                message = format!("{message}: {text}");
            }
            source = cause.source();
        }
        Error::failed(message)
    }
}

/// Adds what was being done, or how to mend it, to a failure.
pub trait Context<T> {
    fn context(self, doing: impl fmt::Display) -> Result<T>;
    fn hint(self, hint: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| error.into().context(doing))
    }

    fn hint(self, hint: impl fmt::Display) -> Result<T> {
        self.map_err(|error| error.into().hint(hint))
    }
}

pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(typed, known).map(|meant| format!("did you mean `{meant}`?"))
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(typed, candidate), candidate))
        .filter(|&(distance, _)| distance <= typed.chars().count().div_ceil(3))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
