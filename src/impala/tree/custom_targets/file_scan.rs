//! The state of the files and variables that a piece of work reads and writes.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::engine::{Stamp, Stamps};
use crate::impala::checkout::Checkout;

/// Directories that the build itself writes into, outside any `src`.
const GENERATED: [&str; 7] = [
    "generated-sources",
    "gen-py",
    "impala_thrift_gen",
    "target",
    "build",
    "CMakeFiles",
    "infra",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileScan {
    /// Hashed, because a variable may be secret.
    values: BTreeMap<String, String>,
    /// For each file: its state, and the hash that its content had in that state.
    inputs: BTreeMap<String, (String, String)>,
    outputs: BTreeMap<String, String>,
    /// When an output was last written, in seconds and nanoseconds.
    #[serde(skip)]
    pub last_written: (i64, i64),
}

impl FileScan {
    pub fn since(&self, last: &FileScan) -> Stamps {
        Stamps {
            last: last.stamp(),
            now: self.stamp(),
        }
    }

    /// What to remember of work that began at `before` and ended at `self`. It may have read either
    /// version of a source that changed in between, so such a source matches nothing.
    pub fn settled(mut self, before: &FileScan) -> FileScan {
        let names = before.inputs.keys().chain(self.inputs.keys());
        let is_edited = |name: &&String| before.inputs.get(*name) != self.inputs.get(*name);
        let is_source = |name: &&String| {
            let mut dirs = name.split('/').take_while(|dir| *dir != "src");
            !dirs.any(|dir| GENERATED.contains(&dir))
        };
        let edited: BTreeSet<String> = names.filter(is_edited).filter(is_source).cloned().collect();
        for name in edited {
            self.inputs
                .insert(name, (String::new(), "edited during the build".into()));
        }
        self.values.clone_from(&before.values);
        self
    }

    fn stamp(&self) -> Stamp {
        let mut stamp = Stamp::default();
        let hashes = self.inputs.iter().map(|(name, (_, hash))| (name, hash));
        (self.values.iter().chain(hashes)).for_each(|(name, hash)| stamp.input(name, hash));
        (self.outputs.iter()).for_each(|(name, state)| stamp.output(name, state));
        stamp
    }
}

/// What a file or a directory is to the work.
#[derive(Clone, Copy, PartialEq)]
pub enum FileRole {
    /// Its content counts, so a switch of branch and back changes nothing.
    Input,
    /// Any write counts.
    Output,
    Unrelated,
}

/// Fills a [`FileScan`]. A missing file is left out.
pub struct Scanner<'a> {
    pub checkout: &'a Checkout,
    /// Saves reading the files that have not been written since.
    earlier: Option<&'a FileScan>,
    pub files: FileScan,
}

impl<'a> Scanner<'a> {
    pub fn new(checkout: &'a Checkout, earlier: Option<&'a FileScan>) -> Self {
        Scanner {
            checkout,
            earlier,
            files: FileScan::default(),
        }
    }

    pub fn value(&mut self, name: impl Into<String>, value: impl AsRef<[u8]>) {
        self.files.values.insert(name.into(), hash(value));
    }

    pub fn variable(&mut self, name: &str) {
        if let Some(value) = self.checkout.env.raw(name) {
            self.value(name, value.as_encoded_bytes());
        }
    }

    /// A program or another large file, which is not read.
    pub fn tool(&mut self, name: impl Into<String>, path: Option<&Path>) {
        let path = path.and_then(|path| path.canonicalize().ok());
        self.value(
            name,
            format!("{path:?} {:?}", path.as_deref().and_then(state)),
        );
    }

    pub fn program(&mut self, name: &str) {
        let path = self.checkout.env.which(name);
        self.tool(format!("the {name} on PATH"), path.as_deref());
    }

    /// An input of which only the name counts.
    pub fn listed(&mut self, path: &Path) {
        self.files
            .inputs
            .insert(self.name(path), Default::default());
    }

    /// An output of which only the existence counts.
    pub fn present(&mut self, path: &Path) {
        self.files.outputs.insert(self.name(path), String::new());
    }

    pub fn file(&mut self, path: impl AsRef<Path>, role: FileRole) {
        let path = self.checkout.path(path);
        let Some((state, written)) = state(&path) else {
            return;
        };
        let name = self.name(&path);
        match role {
            FileRole::Input => {
                let known = self.earlier.and_then(|earlier| earlier.inputs.get(&name));
                let entry = known
                    .filter(|known| known.0 == state)
                    .cloned()
                    .unwrap_or_else(|| {
                        let content = std::fs::read(&path).map_or_else(|_| state.clone(), hash);
                        (state, content)
                    });
                self.files.inputs.insert(name, entry);
            }
            FileRole::Output => {
                self.files.last_written = self.files.last_written.max(written);
                self.files.outputs.insert(name, state);
            }
            FileRole::Unrelated => {}
        }
    }

    /// The files under `dir`, through links. `role` is given paths from `dir`, of directories too.
    pub fn tree(&mut self, dir: impl AsRef<Path>, role: impl Fn(&str) -> FileRole) {
        let dir = self.checkout.path(dir);
        let role = |path: &Path| role(&path.strip_prefix(&dir).unwrap_or(path).to_string_lossy());
        let entries = WalkDir::new(&dir)
            .min_depth(1)
            .follow_links(true)
            .into_iter();
        let entries = entries.filter_entry(|entry| role(entry.path()) != FileRole::Unrelated);
        for entry in entries.flatten().filter(|it| it.file_type().is_file()) {
            self.file(entry.path(), role(entry.path()));
        }
    }

    fn name(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.checkout.root).unwrap_or(path);
        path.to_string_lossy().into_owned()
    }
}

/// Unlike the time of modification, the time of the last change cannot be set back by `cp -p`.
pub fn state(path: &Path) -> Option<(String, (i64, i64))> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    let written = (file.ctime(), file.ctime_nsec());
    Some((
        format!("{} {}.{}", file.size(), written.0, written.1),
        written,
    ))
}

pub fn hash(content: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}
