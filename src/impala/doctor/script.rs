//! The checkout's bin/bootstrap_system.sh, read as a list of what it needs and never run.

use std::path::Path;

use crate::base::files::read_lossy;
use crate::impala::names::BOOTSTRAP_SYSTEM;

/// Empty for a checkout that has none.
pub struct Script {
    text: String,
}

impl Script {
    pub fn read(root: &Path) -> Self {
        Self {
            text: read_lossy(&root.join(BOOTSTRAP_SYSTEM)),
        }
    }

    pub fn exists(&self) -> bool {
        !self.text.is_empty()
    }

    /// Its lines but the comments.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        self.text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.code().any(|line| line.contains(text))
    }

    pub fn names(&self, word: &str) -> bool {
        let mut lines = self.code().filter(|line| line.contains(word));
        lines.any(|line| line.split_whitespace().any(|each| each == word))
    }

    /// The first number, which may have dots, that follows `prefix`. Comments count.
    pub fn number_after(&self, prefix: &str) -> Option<&str> {
        self.text.split(prefix).skip(1).find_map(leading_number)
    }
}

/// `3.9.8` of `3.9.8-bin.tar.gz`.
pub fn leading_number(text: &str) -> Option<&str> {
    let number = text
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?;
    Some(number.trim_end_matches('.')).filter(|number| !number.is_empty())
}

/// A dotted number in a form that compares as versions do.
pub fn version(text: &str) -> Vec<u64> {
    text.split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}
