//! Reads what CMake, make and ninja leave in a build tree.

mod includes;
mod make;
mod ninja_deps;
mod ninja_log;

use std::path::{Path, PathBuf};

pub use includes::{FileId, Includes};
pub use ninja_log::{Edge, EdgeKind};

use crate::base::error::Result;
use crate::base::files::read_if_present;
use crate::impala::tree::compilations::{self, Unit};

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
    pub units: Vec<Unit>,
}

impl Build {
    /// `None` if CMake has not run here.
    pub fn open(root: &Path) -> Result<Option<Self>> {
        let Some(units) = compilations::read(root)? else {
            return Ok(None);
        };
        // A change of generator leaves the other one's files behind, so only the cache can tell.
        let cache = read_if_present(&root.join("CMakeCache.txt"))?;
        let ninja = match cache {
            Some(cache) => {
                memchr::memmem::find(&cache, b"CMAKE_GENERATOR:INTERNAL=Ninja").is_some()
            }
            None => root.join("build.ninja").exists(),
        };
        Ok(Some(Self {
            root: root.to_owned(),
            generator: if ninja {
                Generator::Ninja
            } else {
                Generator::Make
            },
            units,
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
            Generator::Ninja => ninja_deps::read(self),
            Generator::Make => make::read(self),
        }
    }

    /// `path` as the user knows it: relative, if it is inside the checkout.
    pub fn name(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        path.to_string_lossy().into_owned()
    }
}
