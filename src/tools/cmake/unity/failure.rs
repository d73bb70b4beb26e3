//! What the output of a failed build says about its batches.

use std::collections::BTreeSet;

use regex::regex;

use super::batch::{Batch, SUFFIX};
use crate::base::paths::file_name;

#[derive(Default)]
pub struct Failure {
    /// The names of the sources and batches whose objects make or ninja could not build.
    objects: BTreeSet<String>,
    has_failed_otherwise: bool,
    /// The file and the line that the compiler was last at, and those where it found an error.
    place: Option<(String, usize)>,
    errors: BTreeSet<(String, usize)>,
    /// The sources and the symbols that a linker named.
    linked: BTreeSet<String>,
    pub symbols: BTreeSet<String>,
    /// A compiler was killed, as for lack of memory.
    pub is_killed: bool,
}

impl Failure {
    pub fn read(&mut self, line: &str) {
        // A source's name, and what follows it.
        let place = regex!(
            r"([\w.+-]+\.(?:cc|cpp|cxx))(\.o[):]|\.o\b|:\(|:function|:\d+:\d+:|:\d+: |:\d+)"
        );
        // The last name of a symbol that a linker quotes.
        let symbol = regex!(r"[`'‘][^(\['’]*?(\w+)[(\['’]");
        let is_verdict = line.contains(": *** [") || line.starts_with("FAILED: ");
        let mut places = place
            .captures_iter(line)
            .map(|it| it.extract().1)
            .peekable();
        self.has_failed_otherwise |= is_verdict && places.peek().is_none();
        self.is_killed |= line.contains("Killed");
        for [name, after] in places {
            if is_verdict {
                self.objects.insert(name.to_owned());
            } else if matches!(after, ".o)" | ".o:" | ":(" | ":function") || after.ends_with(' ') {
                self.linked.insert(name.to_owned());
                let symbols = symbol.captures_iter(line);
                self.symbols.extend(symbols.map(|it| it[1].to_owned()));
            } else if let Some(Ok(number)) = after.split(':').nth(1).map(str::parse) {
                self.place = Some((name.to_owned(), number));
            }
        }
        if line.contains("error:") {
            self.errors.extend(self.place.clone());
        }
    }

    pub fn has_failed(&self, batch: &Batch) -> bool {
        self.objects.contains(&batch.file_name())
    }

    /// The members of a failed batch that its errors were in.
    pub fn suspects<'a>(&self, batch: &'a Batch) -> Vec<&'a str> {
        let is_suspect = |path: &&str| {
            self.errors
                .iter()
                .any(|(name, line)| match *name == batch.file_name() {
                    true => batch.member_at(*line).is_some_and(|it| it.path == *path),
                    false => file_name(path) == name,
                })
        };
        batch.paths().filter(is_suspect).collect()
    }

    /// If only links failed, the file names of the sources that the linker blamed.
    pub fn blamed_by_linker(&self) -> Vec<&str> {
        let is_link = self.has_failed_otherwise && self.objects.is_empty();
        let names = self.linked.iter().filter(|_| is_link).map(String::as_str);
        let (batches, sources): (Vec<&str>, Vec<&str>) = names.partition(|it| it.ends_with(SUFFIX));
        if sources.is_empty() { batches } else { sources }
    }
}
