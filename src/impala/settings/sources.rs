//! Where the settings come from, in order.

use std::path::{Path, PathBuf};

use toml::Value;

use super::{Settings, mirrors};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::host::Host;
use crate::base::settings::{Layer, Layers};

/// Our variables, the setting that each stands for, and whether it is a switch.
const VARIABLES: [(&str, &[&str], bool); 6] = [
    ("BUILDALL_MIRROR", &["mirrors", "preset"], false),
    ("BUILDALL_PLATFORM", &["platform"], false),
    ("BUILDALL_CACHE_DIR", &["cache", "dir"], false),
    ("BUILDALL_OFFLINE", &["network", "offline"], true),
    ("BUILDALL_LOCKED", &["locked"], true),
    ("BUILDALL_KILL_OTHERS", &["cluster", "kill_others"], true),
];

/// Built-in < the user's file < the checkout's file < the environment < `flags`.
pub fn load(host: &Host, checkout: Option<&Path>, flags: Vec<Layer>) -> Result<Layers<Settings>> {
    let mut layers = Vec::new();
    let in_checkout = checkout.map(checkout_file);
    for path in [host.config_file()].into_iter().chain(in_checkout) {
        if let Some(text) = files::read_text(&path)? {
            layers.push(Layer::parse::<Settings>(
                &text,
                &path.display().to_string(),
            )?);
        }
    }
    layers.extend(variables(host)?.into_iter().chain(flags));
    insert_preset(&mut layers)?;
    Layers::merge(layers)
}

/// The settings file of the checkout at `root`, which need not exist.
pub fn checkout_file(root: &Path) -> PathBuf {
    root.join("buildall.toml")
}

fn variables(host: &Host) -> Result<Vec<Layer>> {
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
        layers.push(Layer::new(name, key, value));
    }
    Ok(layers)
}

/// The last preset named goes just under the layer that names it: it overrides earlier layers' lists
/// and yields to that layer's own.
fn insert_preset(layers: &mut Vec<Layer>) -> Result<()> {
    let chosen = layers.iter().enumerate().rev().find_map(|(index, layer)| {
        Some((index, layer.table.get("mirrors")?.get("preset")?.as_str()?))
    });
    if let Some((index, name)) = chosen {
        let text = mirrors::preset(name).map_err(|error| error.context(&layers[index].origin))?;
        let preset = Layer::parse::<Settings>(text, &format!("preset {name}"))?;
        layers.insert(index, preset);
    }
    Ok(())
}
