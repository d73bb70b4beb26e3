//! Tests as the user names them, gathered so that none runs twice.

use std::path::Path;

use super::case::{Conditions, Test};
use super::table::{Suite, Tool};
use super::{frontend, pytest, selector};
use crate::base::error::{Error, Result};

/// Tests that run under the same conditions. A group without tests is every suite.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub tests: Vec<Test>,
    pub conditions: Conditions,
}

impl Group {
    /// Leaves out each test that another includes, so that none runs twice.
    pub fn new(tests: impl IntoIterator<Item = Test>, conditions: Conditions) -> Group {
        let mut kept: Vec<Test> = Vec::new();
        for test in tests {
            let stands_for =
                |outer: &Test, inner: &Test| outer == inner || is_plainly_in(outer, inner);
            if !kept.iter().any(|known| stands_for(known, &test)) {
                kept.retain(|known| !stands_for(&test, known));
                kept.push(test);
            }
        }
        Group {
            tests: kept,
            conditions,
        }
    }

    /// The tests of `suite` that the user typed the names of; all of them for no names.
    pub fn typed(root: &Path, suite: Suite, names: &[String]) -> Result<Vec<Test>> {
        let mut found = Vec::new();
        for name in names {
            match suite.tool() {
                Tool::GoogleTest => {
                    let (program, filter) = selector::split(name);
                    if program.is_empty() || program.starts_with('-') {
                        let message = format!("`{program}` is not the name of a test program");
                        return Err(Error::usage(message));
                    }
                    found.push(filter.map_or(program.into(), |it| format!("{program}:{it}")));
                }
                Tool::Maven => found.extend(frontend::selectors(root, suite, name)),
                _ => found.push(pytest::node_id(root, name)?),
            }
        }
        let named = found.into_iter().map(|name| Test::named(suite, name));
        Ok(named
            .chain(names.is_empty().then(|| Test::whole(suite)))
            .collect())
    }
}

/// A name with parameters, or with a negation, chooses less than its text seems to.
fn is_plainly_in(outer: &Test, inner: &Test) -> bool {
    let name = outer.name.as_deref().unwrap_or_default();
    let has_negation = outer.suite.tool() == Tool::GoogleTest
        && selector::split(name).1.is_some_and(|it| it.contains('-'));
    !has_negation && !name.contains(['[', '!']) && outer.includes(inner)
}
