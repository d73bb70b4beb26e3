//! `toolchain.toml`: ours suggests platforms; a checkout's can also pin checksums and add packages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, Table, value};

use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::base::settings::parse_toml;
use crate::fetch::checksum::is_sha256;

pub const NAME: &str = "toolchain.toml";
const VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolchainFile {
    version: u32,
    /// Toolchain builds that work on a distribution, best first.
    pub platforms: BTreeMap<String, Vec<String>>,
    /// SHA-256 by origin.
    pub checksums: BTreeMap<String, String>,
    /// Where an index keeps each pinned sdist, by origin. That saves reading its page.
    pub paths: BTreeMap<String, String>,
    pub packages: Vec<AddedPackage>,
    /// What the machine needs, which `buildall doctor` reads.
    pub host: toml::Table,
}

/// A native package that the checkout's bootstrap script does not list.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddedPackage {
    pub name: String,
    pub version: String,
    /// A template, if the package is not where the toolchain build keeps the others.
    pub url: Option<String>,
}

impl ToolchainFile {
    pub fn embedded() -> Result<ToolchainFile> {
        ToolchainFile::parse(include_str!("../../../toolchain.toml"), Path::new(NAME))
    }

    /// Empty if the checkout has none.
    pub fn of_checkout(root: &Path) -> Result<ToolchainFile> {
        let path = root.join(NAME);
        ToolchainFile::parse(&files::read_text(&path)?.unwrap_or_default(), &path)
    }

    fn parse(text: &str, path: &Path) -> Result<ToolchainFile> {
        let path = path.display();
        let mut file: ToolchainFile = parse_toml(text, &path.to_string())?;
        if file.version > VERSION {
            let message = format!("{path} has format version {}", file.version);
            return Err(Error::usage(message).hint("upgrade buildall"));
        }
        for (origin, sha256) in &mut file.checksums {
            if !is_sha256(sha256) {
                return Err(
                    Error::usage(format!("{path}: the pin of {origin} is no SHA-256")).hint(
                        "write 64 hexadecimal digits, or delete it and run `buildall deps lock`",
                    ),
                );
            }
            sha256.make_ascii_lowercase();
        }
        let plain = |word: &str| !word.is_empty() && !word.contains(['/', ' ', '$']);
        if let Some(bad) = (file.packages.iter()).find(|it| !plain(&it.name) || !plain(&it.version))
        {
            let message = format!(
                "{path}: `{}-{}` cannot name a package",
                bad.name, bad.version
            );
            return Err(Error::usage(message).hint("leave out blanks, `/` and `$`"));
        }
        Ok(file)
    }

    /// Adds pins to the checkout's file. Comments stay, and so do the pins of other platforms.
    pub fn pin(
        root: &Path,
        pins: &[(String, String)],
        paths: &BTreeMap<String, String>,
    ) -> Result<PathBuf> {
        let path = root.join(NAME);
        let text = files::read_text(&path)?.unwrap_or_default();
        let mut document: DocumentMut = text.parse().context(path.display())?;
        document
            .entry("version")
            .or_insert(value(i64::from(VERSION)));
        let paths = pins
            .iter()
            .filter_map(|(origin, _)| paths.get_key_value(origin));
        let pins = pins.iter().map(|(origin, sha256)| (origin, sha256));
        let sections: [(_, Vec<_>); 2] =
            [("checksums", pins.collect()), ("paths", paths.collect())];
        for (name, rows) in sections.into_iter().filter(|it| !it.1.is_empty()) {
            let section = document.entry(name).or_insert(Item::Table(Table::new()));
            let table = (section.as_table_like_mut()).ok_or_else(|| {
                Error::usage(format!("{}: `{name}` is not a table", path.display()))
            })?;
            for (origin, text) in rows {
                table.entry(origin).or_insert(value(text));
            }
            table.sort_values();
        }
        files::write_atomic(&path, document.to_string())?;
        Ok(path)
    }
}
