//! The tests of a configured tree, as CTest lists them.

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Context, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;

#[derive(Clone, Debug, Deserialize)]
pub struct Test {
    pub name: String,
    /// Empty while its program has not been built.
    #[serde(default, rename = "command")]
    pub argv: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Clone, Debug, Deserialize)]
struct Property {
    name: String,
    value: Value,
}

pub fn list_command() -> Command {
    Command::new("ctest").arg("--show-only=json-v1")
}

/// The tests of the tree that `task` runs in, in CTest's order.
pub fn list(task: &Task) -> Result<Vec<Test>> {
    #[derive(Deserialize)]
    struct Listing {
        tests: Vec<Test>,
    }
    let listing: Listing = serde_json::from_str(&task.read(&list_command())?)
        .context("cannot read CTest's list of tests")?;
    Ok(listing.tests)
}

impl Test {
    /// What CTest would run, to which arguments can be added as CTest itself cannot.
    pub fn command(&self) -> Command {
        let mut command = Command::default().args(&self.argv);
        let dir = self.property("WORKING_DIRECTORY").and_then(Value::as_str);
        command.dir = dir.map(Into::into);
        let settings = self.property("ENVIRONMENT").and_then(Value::as_array);
        (settings.into_iter().flatten())
            .filter_map(|setting| setting.as_str()?.split_once('='))
            .fold(command, |command, (name, value)| command.env(name, value))
    }

    pub fn is_disabled(&self) -> bool {
        self.property("DISABLED") == Some(&Value::Bool(true))
    }

    /// Whether the project says that other tests could disturb it.
    pub fn runs_alone(&self) -> bool {
        self.property("RUN_SERIAL") == Some(&Value::Bool(true))
            || self.property("RESOURCE_LOCK").is_some()
    }

    fn property(&self, name: &str) -> Option<&Value> {
        let found = self.properties.iter().find(|it| it.name == name);
        found.map(|property| &property.value)
    }
}
