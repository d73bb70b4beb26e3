//! The one value that a command prints, as text or as JSON.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::files::Versioned;
use crate::base::secret::scrubbed_json;
use crate::ui;

/// The default has nothing to print.
#[derive(Default)]
pub struct Output {
    /// Without it, `--json` changes nothing. A path that is not UTF-8 is an error for JSON alone.
    json: Option<serde_json::Result<Value>>,
    lines: Vec<String>,
    /// Its purpose is to carry secrets, or it cannot have any.
    is_verbatim: bool,
    /// These two follow the text, on standard error.
    warnings: Vec<String>,
    remark: Option<String>,
    /// What the value amounts to, if the command fails for it.
    failure: Option<Error>,
}

impl Output {
    /// `object` is given the version of the format.
    pub fn new(object: impl Serialize, lines: impl IntoIterator<Item: Display>) -> Output {
        Output::unversioned(Versioned::new(1, object), lines)
    }

    /// An object with one field.
    pub fn field(
        name: &str,
        value: impl Serialize,
        lines: impl IntoIterator<Item: Display>,
    ) -> Output {
        Output::new(BTreeMap::from([(name, value)]), lines)
    }

    pub fn unversioned(json: impl Serialize, lines: impl IntoIterator<Item: Display>) -> Output {
        Output {
            json: Some(scrubbed_json(&json)),
            lines: lines.into_iter().map(|line| line.to_string()).collect(),
            ..Output::default()
        }
    }

    /// With no secret masked.
    pub fn verbatim(json: Option<Value>, lines: Vec<String>) -> Output {
        Output {
            json: json.map(Ok),
            lines,
            is_verbatim: true,
            ..Output::default()
        }
    }

    pub fn warnings(mut self, warnings: impl IntoIterator<Item: Display>) -> Output {
        (self.warnings).extend(warnings.into_iter().map(|it| it.to_string()));
        self
    }

    pub fn remark(mut self, remark: Option<impl Display>) -> Output {
        self.remark = remark.map(|it| it.to_string());
        self
    }

    pub fn failure(self, failure: Option<Error>) -> Output {
        Output { failure, ..self }
    }

    pub fn print(self, as_json: bool) -> Result<()> {
        if let Some(json) = self.json.filter(|_| as_json) {
            ui::out_verbatim(&serde_json::to_string_pretty(&json?)?);
        } else {
            for line in &self.lines {
                match self.is_verbatim {
                    true => ui::out_verbatim(line),
                    false => ui::out(line),
                }
            }
            self.warnings.iter().for_each(ui::warn);
            self.remark.iter().for_each(ui::say);
        }
        self.failure.map_or_else(ui::check_out, Err)
    }
}
