//! `buildall config`: each setting and where it came from.

use serde_json::json;

use super::App;
use crate::base::error::Result;
use crate::base::secret::scrub;
use crate::ui;

/// Show each setting in force, and the file, variable or flag that gave it.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(app: &App, _: Args) -> Result<()> {
    let layers = app.layers()?;
    let rows = layers.explain()?;
    if app.globals.json {
        let row = |(key, value, origin): &_| json!({"key": key, "value": value, "origin": origin});
        return ui::out_json(
            &json!({"version": 1, "settings": rows.iter().map(row).collect::<Vec<_>>()}),
        );
    }
    for (key, value, origin) in rows {
        // Scrubbed before it is quoted, which could disguise a secret.
        let value = match value.as_str() {
            Some(text) => toml::Value::from(&*scrub(text)),
            None => value,
        };
        ui::out(format!("{:<56} # {origin}", format!("{key} = {value}")));
    }
    Ok(())
}
