//! docs/settings.md is the comments of the settings' structs, with the binary's own defaults.

use std::collections::BTreeMap;

use regex::Regex;

use crate::support::Sandbox;

const SOURCES: [&str; 2] = ["src/*/settings.rs", "src/impala/settings/*.rs"];

struct Field {
    name: String,
    kind: String,
    comment: String,
}

fn structs() -> BTreeMap<String, Vec<Field>> {
    let whole = Regex::new(r"(?s)pub struct (\w+) \{(.*?)\n\}").unwrap();
    let field = Regex::new(r"((?: *///.*\n)*)(?: *#\[.*\n)* *pub (\w+): (.*),").unwrap();
    let mut structs = BTreeMap::new();
    for (_, source) in SOURCES.into_iter().flat_map(super::files) {
        for found in whole.captures_iter(&source) {
            let fields = field.captures_iter(&found[2]).map(|field| Field {
                name: field[2].to_owned(),
                kind: field[3].to_owned(),
                comment: field[1]
                    .replace("///", "")
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
            });
            structs.insert(found[1].to_owned(), fields.collect());
        }
    }
    structs
}

/// Appends the table of the struct `name`, then those of the structs in it.
fn section(name: &str, prefix: &str, defaults: &mut BTreeMap<String, String>, page: &mut String) {
    let structs = structs();
    let inner = |field: &Field| {
        let name = field
            .kind
            .trim_end_matches('>')
            .rsplit([':', '<', ' '])
            .next()
            .unwrap();
        structs.contains_key(name).then(|| name.to_owned())
    };
    *page += "\n| Key | Default | Meaning |\n|---|---|---|\n";
    for field in structs[name].iter().filter(|field| inner(field).is_none()) {
        assert!(
            !field.comment.is_empty(),
            "{name}::{} has no comment",
            field.name
        );
        let default = defaults.remove(&format!("{prefix}{}", field.name));
        let default = default
            .map(|value| format!("`{value}` "))
            .unwrap_or_default();
        *page += &format!("| `{}` | {default}| {} |\n", field.name, field.comment);
    }
    for field in &structs[name] {
        let Some(inner) = inner(field) else { continue };
        let each = if field.kind.starts_with("BTreeMap") {
            ".NAME"
        } else {
            ""
        };
        let key = format!("{prefix}{}{each}", field.name);
        defaults.remove(&key);
        let heading = if field.kind.starts_with("Vec") {
            format!("[{key}]")
        } else {
            key.clone()
        };
        *page += &format!("\n## `[{heading}]`\n");
        if !field.comment.is_empty() {
            *page += &format!("\n{}\n", field.comment);
        }
        section(&inner, &format!("{key}."), defaults, page);
    }
}

#[test]
fn the_reference_has_every_setting() {
    let config = Sandbox::new().buildall("config --json").succeeds().json();
    let rows = config["settings"].as_array().unwrap().iter();
    let mut defaults: BTreeMap<String, String> = rows
        .map(|row| {
            (
                row["key"].as_str().unwrap().to_owned(),
                row["value"].to_string(),
            )
        })
        .collect();
    let mut page = "\n## Top level\n".to_owned();
    section("Settings", "", &mut defaults, &mut page);
    assert_eq!(
        defaults,
        BTreeMap::new(),
        "the binary has settings that were not found"
    );
    super::assert_generated("docs/settings.md", &page);
}

#[test]
fn the_reference_has_every_variable_of_ours() {
    let page = std::fs::read_to_string(super::project("docs/settings.md")).unwrap();
    let (_, layers) = super::files("src/impala/settings/sources.rs").remove(0);
    let variable = Regex::new(r"BUILDALL_\w+").unwrap();
    let names: Vec<&str> = variable
        .find_iter(&layers)
        .map(|found| found.as_str())
        .collect();
    assert!(names.contains(&"BUILDALL_MIRROR"));
    names
        .iter()
        .for_each(|name| assert!(page.contains(name), "{name}"));
}
