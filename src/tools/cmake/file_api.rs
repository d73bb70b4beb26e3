//! The targets of a configured tree, as CMake's file API describes them.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Context, Result};
use crate::base::files;
use crate::base::paths::name_of;

/// While this file exists, every cmake run writes a reply, whoever starts it.
pub const QUERY: &str = ".cmake/api/v1/query/client-buildall/codemodel-v2";
const REPLY_DIR: &str = ".cmake/api/v1/reply";

/// Asks the next cmake run in `build_dir` for its targets. The files hide themselves from git.
pub fn write_query(build_dir: &Path) -> Result<()> {
    files::write_atomic(&build_dir.join(".cmake/.gitignore"), "*\n")?;
    files::write_atomic(&build_dir.join(QUERY), "")
}

pub struct Targets {
    dir: PathBuf,
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub name: String,
    #[serde(rename = "type")]
    kind: String,
    /// Such as `libExec.a`.
    #[serde(default)]
    pub name_on_disk: String,
    #[serde(default)]
    sources: Vec<Source>,
    /// Only a program and a shared library have one.
    pub link: Option<Link>,
}

#[derive(Deserialize)]
struct Source {
    path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    #[serde(default)]
    command_fragments: Vec<Fragment>,
}

#[derive(Deserialize)]
struct Fragment {
    fragment: String,
}

#[derive(Deserialize)]
struct Index {
    objects: Vec<Object>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    kind: String,
    json_file: String,
}

#[derive(Deserialize)]
struct CodeModel {
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    targets: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    json_file: String,
}

impl Targets {
    /// `None` if cmake has not run since [`write_query`].
    pub fn read(build_dir: &Path) -> Result<Option<Targets>> {
        let dir = build_dir.join(REPLY_DIR);
        let indexes = files::entries(&dir).filter(|file| name_of(file).starts_with("index-"));
        // The newest index has the greatest name.
        let Some(index) = indexes.max() else {
            return Ok(None);
        };
        let Index { objects } = parse(&index)?;
        let Some(model) = objects.iter().find(|object| object.kind == "codemodel") else {
            return Ok(None);
        };
        let CodeModel { configurations } = parse(&dir.join(&model.json_file))?;
        let entries = configurations.into_iter().flat_map(|it| it.targets);
        Ok(Some(Targets {
            entries: entries.collect(),
            dir,
        }))
    }

    pub fn get(&self, name: &str) -> Result<Option<Target>> {
        let entry = self.entries.iter().find(|entry| entry.name == name);
        (entry.map(|entry| parse(&self.dir.join(&entry.json_file)))).transpose()
    }

    /// None if cmake has not run since [`write_query`].
    pub fn all(build_dir: &Path) -> Result<Vec<Target>> {
        let Some(Targets { dir, entries }) = Targets::read(build_dir)? else {
            return Ok(Vec::new());
        };
        let target = |entry: &Entry| parse(&dir.join(&entry.json_file));
        entries.iter().map(target).collect()
    }
}

impl Target {
    /// From the top of the tree, if they are inside it.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|it| it.path.as_str())
    }

    pub fn link_arguments(&self) -> impl Iterator<Item = &str> {
        let fragments = self.link.iter().flat_map(|it| &it.command_fragments);
        fragments.flat_map(|it| it.fragment.split_whitespace())
    }

    pub fn is_static_library(&self) -> bool {
        self.kind == "STATIC_LIBRARY"
    }

    pub fn is_executable(&self) -> bool {
        self.kind == "EXECUTABLE"
    }

    /// Whether it only runs commands, as one made by `add_custom_target` does.
    pub fn is_custom(&self) -> bool {
        self.kind == "UTILITY"
    }
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs_err::read(path)?)
        .context(format!("cannot read CMake's reply {}", path.display()))
        .hint("--force runs cmake again")
}
