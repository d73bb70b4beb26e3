//! A test as the sources show it.

use std::path::Path;

use serde::Serialize;

use super::case::{Suite, Test};

/// A test, and its source from the top of the checkout.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub suite: Suite,
    pub name: String,
    pub file: String,
}

impl Entry {
    pub(super) fn new(root: &Path, suite: Suite, name: impl Into<String>, file: &Path) -> Entry {
        let file = file.strip_prefix(root).unwrap_or(file);
        Entry {
            suite,
            name: name.into(),
            file: file.to_string_lossy().into_owned(),
        }
    }

    pub fn test(&self) -> Test {
        Test::named(self.suite, &self.name)
    }
}
