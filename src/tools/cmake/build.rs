//! Reads what CMake, make and ninja leave in a build tree.

use std::path::{Path, PathBuf};

use super::compile_commands::{self, Unit};
use super::includes::Includes;
use super::ninja_log::{self, Edge};
use super::{cache, make_deps, ninja_deps, unity};
use crate::base::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Generator {
    Make,
    Ninja,
}

/// A configured in-source build.
pub struct Build {
    pub root: PathBuf,
    pub generator: Generator,
    /// What the compiler is run on. With `-unity`, some of these are batches.
    pub units: Vec<Unit>,
    /// Each source, as it would be compiled alone.
    pub sources: Vec<Unit>,
}

impl Build {
    /// `None` if CMake has not run here.
    pub fn open(root: &Path, state_dir: &Path) -> Result<Option<Self>> {
        let Some(sources) = compile_commands::read(root)? else {
            return Ok(None);
        };
        // A change of generator leaves the other one's files behind, so only the cache can tell.
        let generator = match cache::read(root).get(cache::GENERATOR) {
            Some(name) if name == "Ninja" => Generator::Ninja,
            None if root.join("build.ninja").exists() => Generator::Ninja,
            _ => Generator::Make,
        };
        Ok(Some(Self {
            root: root.to_owned(),
            generator,
            units: match unity::Tree::open(root, state_dir) {
                Some(tree) => tree.compiled(&sources)?,
                None => sources.clone(),
            },
            sources,
        }))
    }

    /// The latest time of each command that ninja ran; make keeps no such log.
    pub fn edges(&self) -> Result<Vec<Edge>> {
        match self.generator {
            Generator::Ninja => ninja_log::read(&self.root),
            Generator::Make => Ok(Vec::new()),
        }
    }

    pub fn includes(&self) -> Result<Includes> {
        match self.generator {
            Generator::Ninja => ninja_deps::read(&self.root, &self.units),
            Generator::Make => make_deps::read(&self.root, &self.units),
        }
    }

    /// `path` as the user knows it: relative, if it is inside the tree.
    pub fn name(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        path.to_string_lossy().into_owned()
    }
}
