//! Merges the places that settings come from, and remembers which gave each value.

use std::collections::BTreeMap;
use std::path::Path;

use toml::{Table, Value};

use super::{Settings, mirrors, parse_toml};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::{files, secret};

const FORMAT: i64 = 1;

/// Our variables, the setting that each stands for, and whether it is a switch.
const VARIABLES: [(&str, &[&str], bool); 6] = [
    ("BUILDALL_MIRROR", &["mirrors", "preset"], false),
    ("BUILDALL_PLATFORM", &["platform"], false),
    ("BUILDALL_CACHE_DIR", &["cache", "dir"], false),
    ("BUILDALL_OFFLINE", &["network", "offline"], true),
    ("BUILDALL_LOCKED", &["locked"], true),
    ("BUILDALL_KILL_OTHERS", &["cluster", "kill_others"], true),
];

/// One value that a flag or a variable gives.
pub struct Override {
    origin: String,
    table: Table,
}

impl Override {
    pub fn new(origin: &str, key: &[&str], value: impl Into<Value>) -> Self {
        let nest = |inner, name: &&str| Value::Table(Table::from_iter([(name.to_string(), inner)]));
        let Value::Table(table) = key.iter().rev().fold(value.into(), nest) else {
            unreachable!("a key has at least one part");
        };
        Override {
            origin: origin.to_owned(),
            table,
        }
    }
}

pub struct Layers {
    pub settings: Settings,
    origins: BTreeMap<Vec<String>, String>,
}

impl Layers {
    /// Built-in < the user's file < the checkout's file < the environment < `flags`.
    pub fn load(host: &Host, checkout: Option<&Path>, flags: Vec<Override>) -> Result<Layers> {
        let mut layers = Vec::new();
        let in_checkout = checkout.map(|root| root.join("buildall.toml"));
        for path in [host.config_file()].into_iter().chain(in_checkout) {
            if let Some(text) = files::read_text(&path)? {
                layers.push(parse(&text, &path.display().to_string())?);
            }
        }
        for layer in variables(host)?.into_iter().chain(flags) {
            settings_of(layer.table.clone()).map_err(|error| error.context(&layer.origin))?;
            layers.push(layer);
        }
        insert_preset(&mut layers)?;

        let (mut merged, mut origins) = (Table::new(), BTreeMap::new());
        for layer in layers {
            for (key, _) in leaves(&layer.table) {
                origins.insert(key, layer.origin.clone());
            }
            merge(&mut merged, layer.table);
        }
        Ok(Layers {
            settings: settings_of(merged)?,
            origins,
        })
    }

    /// Every value in force: its dotted key, the value, and where it came from.
    pub fn explain(&self) -> Result<Vec<(String, Value, &str)>> {
        let explained =
            leaves(&Table::try_from(&self.settings)?)
                .into_iter()
                .map(|(key, value)| {
                    let origin = self.origins.get(&key).map_or("built-in", String::as_str);
                    let parts: Vec<String> = key
                        .iter()
                        .map(|part| toml_edit::Key::new(part).to_string())
                        .collect();
                    (parts.join("."), value, origin)
                });
        Ok(explained.collect())
    }
}

fn parse(text: &str, origin: &str) -> Result<Override> {
    let mut table: Table = parse_toml(text, origin)?;
    table.iter_mut().for_each(|(name, value)| trim(name, value));
    for (key, value) in leaves(&table) {
        // A key such as `password_env` names a secret without being one.
        if let (Some(name), Some(text)) = (key.last(), value.as_str())
            && !name.ends_with("_env")
        {
            secret::register_variable(name, text);
        }
    }
    match table.get("version").and_then(Value::as_integer) {
        None | Some(FORMAT) => {}
        Some(other) => {
            return Err(Error::usage(format!("{origin} has format version {other}"))
                .hint(format!("this buildall reads version {FORMAT}; upgrade it")));
        }
    }
    // Checked alone, while an error can still name its line.
    parse_toml::<Settings>(text, origin)?;
    Ok(Override {
        origin: origin.to_owned(),
        table,
    })
}

/// Blanks around a pasted name or address are never meant. A site property is passed on as it is.
fn trim(name: &str, value: &mut Value) {
    match value {
        Value::String(text) => *text = text.trim().to_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| trim(name, item)),
        Value::Table(table) if name != "site" => {
            table.iter_mut().for_each(|(name, value)| trim(name, value));
        }
        _ => {}
    }
}

fn settings_of(table: Table) -> Result<Settings> {
    table
        .try_into()
        .map_err(|error: toml::de::Error| Error::usage(error.message().trim()))
}

fn variables(host: &Host) -> Result<Vec<Override>> {
    let mut layers = Vec::new();
    for (name, key, is_switch) in VARIABLES {
        let Some(text) = host.env.get(name).map(str::trim) else {
            continue;
        };
        let value = match text.to_lowercase().as_str() {
            _ if !is_switch => Value::from(text),
            "1" | "true" | "yes" | "on" => Value::from(true),
            "0" | "false" | "no" | "off" => Value::from(false),
            _ => {
                return Err(Error::usage(format!("{name} is \"{text}\"")).hint("use true or false"));
            }
        };
        layers.push(Override::new(name, key, value));
    }
    Ok(layers)
}

/// The last preset named goes just under the layer that names it: it overrides earlier layers' lists
/// and yields to that layer's own.
fn insert_preset(layers: &mut Vec<Override>) -> Result<()> {
    let chosen = layers.iter().enumerate().rev().find_map(|(index, layer)| {
        Some((index, layer.table.get("mirrors")?.get("preset")?.as_str()?))
    });
    if let Some((index, name)) = chosen {
        let text = mirrors::preset(name).map_err(|error| error.context(&layers[index].origin))?;
        let preset = parse(text, &format!("preset {name}"))?;
        layers.insert(index, preset);
    }
    Ok(())
}

/// Tables merge key by key; anything else, a list too, replaces what was there.
fn merge(base: &mut Table, over: Table) {
    for (name, value) in over {
        match (base.get_mut(&name), value) {
            (Some(Value::Table(base)), Value::Table(over)) => merge(base, over),
            (_, value) => drop(base.insert(name, value)),
        }
    }
}

fn leaves(table: &Table) -> Vec<(Vec<String>, Value)> {
    let mut found = Vec::new();
    for (name, value) in table {
        let inner = value
            .as_table()
            .map_or_else(|| vec![(Vec::new(), value.clone())], leaves);
        for (mut key, value) in inner {
            key.insert(0, name.clone());
            found.push((key, value));
        }
    }
    found
}
