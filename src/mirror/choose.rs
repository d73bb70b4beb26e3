//! Recording a choice of mirror in the user's settings file.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, Value};

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::secret;
use crate::base::settings::parse_toml;
use crate::fetch::mirrors::Preset;

/// Sets `mirrors.preset` in the file at `path`, and keeps all else as it was written.
pub fn save(path: &Path, preset: &Preset) -> Result<()> {
    let before = files::read_text(path)?.unwrap_or_default();
    // Only the syntax: a wrong preset is just what this command mends.
    parse_toml::<toml::Table>(&before, &path.display().to_string())?;
    let mut document: DocumentMut = before.parse()?;
    if !document.contains_key("mirrors") {
        // Comments at the end of the file would otherwise end up inside the new section.
        let mut section = Table::new();
        if !before.trim().is_empty() {
            let comments = document.trailing().as_str().unwrap_or_default().trim_end();
            let gap = if comments.is_empty() { "\n" } else { "\n\n" };
            section.decor_mut().set_prefix(format!("{comments}{gap}"));
        }
        document.set_trailing("");
        document.insert("mirrors", Item::Table(section));
    }
    let section = document["mirrors"].as_table_like_mut();
    let section = section.ok_or_else(|| {
        Error::usage(format!(
            "{}: `mirrors` must be a [mirrors] section",
            path.display()
        ))
    })?;
    let choice = String::from(preset.clone());
    let mut value = Value::from(&choice);
    match section.get_mut("preset").and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(section.insert("preset", Item::Value(value))),
    }

    let mut after = document.to_string();
    let saved = std::fs::read(path).unwrap_or_default();
    if memchr::memmem::find(&saved, b"\r\n").is_some() {
        after = after.replace('\n', "\r\n");
    }
    if saved.starts_with("\u{feff}".as_bytes()) {
        after.insert(0, '\u{feff}');
    }
    match url::Url::parse(&choice).is_ok_and(|url| secret::has_login(&url)) {
        true => files::write_private(path, after),
        false => files::write_atomic(path, after),
    }
}
