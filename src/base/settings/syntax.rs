//! Parses TOML that a person wrote, with errors that name the file, the line and the likely slip.

use serde::de::DeserializeOwned;

use crate::base::error::{Error, Result, did_you_mean};
use crate::base::secret;

/// What Chinese input methods and word processors put in place of TOML's punctuation.
const LOOKALIKES: [(&str, &str); 8] = [
    ("“”＂„", "\""),
    ("‘’＇", "'"),
    ("＝", "="),
    ("，、", ","),
    ("［【", "["),
    ("］】", "]"),
    ("＃", "#"),
    ("\u{3000}\u{a0}\u{200b}", "a plain blank"),
];

/// `file` names the text in errors.
pub fn parse_toml<T: DeserializeOwned>(text: &str, file: &str) -> Result<T> {
    secret::register_urls(text);
    toml::from_str(text).map_err(|error| {
        let message = error.message().trim().replace('\n', "; ");
        let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
            return Error::usage(format!("{file}: {message}"));
        };
        let number = before.matches('\n').count() + 1;
        let line = text.lines().nth(number - 1).unwrap_or_default();
        // The line itself is not shown: a password on it cannot be told from the rest.
        let error = Error::usage(format!("{file}:{number}: {message}"));
        match misspelling(&message).or_else(|| lookalike(line)) {
            Some(hint) => error.hint(hint),
            None => error,
        }
    })
}

/// serde says: unknown field `typed`, expected one of `this`, `that`.
pub(super) fn misspelling(message: &str) -> Option<String> {
    let mut quoted = message
        .strip_prefix("unknown ")?
        .split('`')
        .skip(1)
        .step_by(2);
    let typed = quoted.next()?.to_lowercase();
    did_you_mean(&typed, quoted)
}

fn lookalike(line: &str) -> Option<String> {
    line.chars().find_map(|found| {
        let (_, plain) = LOOKALIKES.iter().find(|(wide, _)| wide.contains(found))?;
        let code = u32::from(found);
        Some(format!(
            "the line has the full-width or typographic `{found}` (U+{code:04X}); write {plain}"
        ))
    })
}
