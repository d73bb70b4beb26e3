//! What a checkout's pip_download.py asks for, read from its text.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::fetch::pypi::requirements::{self, Requirement};
use crate::impala::names::{PIP_DOWNLOAD, SDISTS_DIR};

pub struct Script {
    /// Where the sdists belong.
    pub dir: PathBuf,
    pub requirements: Vec<Requirement>,
    /// The index that it uses when PYPI_MIRROR is not set.
    pub default_index: Option<String>,
}

impl Script {
    /// The names in the directory of sdists, in order.
    pub fn files(&self) -> Result<Vec<String>> {
        let entries = fs_err::read_dir(&self.dir)?;
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(BTreeSet::from_iter(names).into_iter().collect())
    }

    /// `None` if the checkout does not list its requirement files as Impala does.
    pub fn read(checkout: &Path) -> Result<Option<Script>> {
        let dir = checkout.join(SDISTS_DIR);
        let text = files::read_lossy(&dir.join(PIP_DOWNLOAD)).replace('\r', "");
        let Some(names) = requirement_files(&text)? else {
            return Ok(None);
        };
        let mut requirements = BTreeSet::new();
        for path in names.iter().map(|name| dir.join(name)) {
            let text = files::read_text(&path)?.ok_or_else(|| {
                Error::failed(format!("{} is missing", path.display()))
                    .hint("restore it, or take it out of REQUIREMENTS_FILES in pip_download.py")
            })?;
            requirements.extend(requirements::parse(&text, &path)?);
        }
        let default = Regex::new(r#"['"]PYPI_MIRROR['"]\s*,\s*['"]([^'"]+)['"]"#)?;
        Ok(Some(Script {
            dir,
            requirements: requirements.into_iter().collect(),
            default_index: default.captures(&text).map(|found| found[1].into()),
        }))
    }
}

/// The list, provided that it is made of plain strings and nothing adds to it.
fn requirement_files(script: &str) -> Result<Option<Vec<String>>> {
    let code: Vec<_> = script
        .lines()
        .filter_map(|line| line.split('#').next())
        .collect();
    let code = code.join("\n");
    let changes = Regex::new(r"REQUIREMENTS_FILES *(?:\+?=|\.)")?
        .find_iter(&code)
        .count();
    let list = Regex::new(r"(?m)^REQUIREMENTS_FILES *= *[\[(]([^\])]*)[\])] *$")?;
    let Some(list) = list.captures(&code).filter(|_| changes == 1) else {
        return Ok(None);
    };
    let items = list[1]
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty());
    let string = |item: &str| {
        let name = item.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
        (!name.contains(['\'', '"'])).then(|| name.to_string())
    };
    Ok(items.map(string).collect())
}
