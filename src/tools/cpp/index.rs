//! A project's sources, the headers that they reach, and which file sees which.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::library::Library;
use super::outline::{Include, Outline};
use crate::base::files::read_lossy;
use crate::base::parallel;
use crate::base::paths::resolve;

/// A file's place in an [`Index`].
pub type FileId = usize;

pub(super) struct File {
    pub path: PathBuf,
    pub bytes: usize,
    pub outline: Outline,
    pub includes: Vec<FileId>,
}

/// The project's own files.
pub struct Project {
    files: Vec<File>,
    ids: FxHashMap<PathBuf, FileId>,
    /// The sources come first.
    sources: usize,
    /// Each `#include` that names none of them.
    outside: Vec<(FileId, String)>,
}

impl Project {
    /// Reads `sources`, and what they include from `directories` or from beside themselves.
    /// `defined` has the macros that all command lines define.
    pub fn read<'a>(
        sources: impl Iterator<Item = &'a Path>,
        directories: &[PathBuf],
        defined: &BTreeSet<String>,
    ) -> Project {
        let mut project = Project {
            files: Vec::new(),
            ids: FxHashMap::default(),
            sources: 0,
            outside: Vec::new(),
        };
        sources.for_each(|source| _ = project.add(source.to_owned()));
        project.sources = project.files.len();
        let mut exists: FxHashMap<PathBuf, bool> = FxHashMap::default();
        let mut done = 0;
        while done < project.files.len() {
            let read = |file: &File| {
                let text = read_lossy(&file.path);
                (text.len(), Outline::of(&text, defined))
            };
            for (bytes, outline) in
                parallel::side_by_side(&project.files[done..], parallel::cores(), read)
            {
                let path = project.files[done].path.clone();
                for Include { name, is_quoted } in &outline.includes {
                    let beside = path.parent().filter(|_| *is_quoted).into_iter();
                    let places = beside.chain(directories.iter().map(PathBuf::as_path));
                    let mut paths = places.map(|dir| resolve(dir, Path::new(name)));
                    match paths.find(|it| *exists.entry(it.clone()).or_insert_with(|| it.is_file()))
                    {
                        Some(found) => {
                            let id = project.add(found);
                            project.files[done].includes.push(id);
                        }
                        None => project.outside.push((done, name.clone())),
                    }
                }
                (project.files[done].bytes, project.files[done].outline) = (bytes, outline);
                done += 1;
            }
        }
        project
    }

    fn add(&mut self, path: PathBuf) -> FileId {
        *self.ids.entry(path).or_insert_with_key(|path| {
            self.files.push(File {
                path: path.clone(),
                bytes: 0,
                outline: Outline::default(),
                includes: Vec::new(),
            });
            self.files.len() - 1
        })
    }

    /// The names of the headers that its files take from elsewhere, but for the files to `ignore`.
    pub fn library_headers(&self, ignore: impl Fn(&Path) -> bool) -> BTreeSet<String> {
        let wanted = (self.outside.iter()).filter(|(id, _)| !ignore(&self.files[*id].path));
        wanted.map(|(_, name)| name.clone()).collect()
    }
}

pub struct Index {
    /// The project's sources, its headers, and then the library's.
    pub(super) files: Vec<File>,
    ids: FxHashMap<PathBuf, FileId>,
    sources: usize,
    own_files: usize,
    /// The library's headers by each name that can lead to them.
    by_name: FxHashMap<String, Vec<FileId>>,
    /// For each file, itself and all that it includes, however indirectly.
    closures: Vec<FixedBitSet>,
}

impl Index {
    pub fn new(mut project: Project, library: Library) -> Index {
        let own_files = project.files.len();
        let mut by_name: FxHashMap<String, Vec<FileId>> = FxHashMap::default();
        for (path, outline) in library.headers {
            let id = project.add(resolve(Path::new("/"), Path::new(&path)));
            if id >= own_files {
                project.files[id].outline = outline;
            }
            // With `#include_next`, one name leads to several headers.
            for name in (library.directories.iter()).filter_map(|dir| path.strip_prefix(dir)) {
                by_name.entry(name.to_owned()).or_default().push(id);
            }
        }
        let Project {
            mut files,
            ids,
            sources,
            outside,
        } = project;
        for (id, name) in outside {
            (files[id].includes).extend(by_name.get(&name).into_iter().flatten());
        }
        for file in &mut files[own_files..] {
            for Include { name, is_quoted } in &file.outline.includes {
                let beside = file.path.parent().filter(|_| *is_quoted);
                match beside.and_then(|dir| ids.get(&resolve(dir, Path::new(name)))) {
                    Some(id) => file.includes.push(*id),
                    None => (file.includes).extend(by_name.get(name).into_iter().flatten()),
                }
            }
        }
        Index {
            closures: closures(&files),
            files,
            ids,
            sources,
            own_files,
            by_name,
        }
    }

    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.ids.get(path).copied()
    }

    pub fn path(&self, id: FileId) -> &Path {
        &self.files[id].path
    }

    pub fn bytes(&self, id: FileId) -> usize {
        self.files[id].bytes
    }

    pub fn sources(&self) -> std::ops::Range<FileId> {
        0..self.sources
    }

    /// The macros that a source leaves defined.
    pub fn macros(&self, source: FileId) -> impl Iterator<Item = &str> {
        (self.files[source].outline.macros.iter()).map(|it| it.name.as_str())
    }

    /// Whether `file` is `header` or includes it, however indirectly.
    pub fn sees(&self, file: FileId, header: FileId) -> bool {
        self.closures[file].contains(header)
    }

    /// Whether `file` sees a header that `#include <name>` may mean.
    pub fn sees_name(&self, file: FileId, name: &str) -> bool {
        let own = self.closure(file).ones().take_while(|id| self.is_own(*id));
        let mut own = own.filter(|id| self.path(*id).ends_with(name));
        let mut library = self.by_name.get(name).into_iter().flatten();
        own.next().is_some() || library.any(|header| self.sees(file, *header))
    }

    /// The source that gives `header` the least help: one that includes it first, or else little.
    pub fn strictest_user(&self, header: FileId) -> Option<FileId> {
        let help = |source: &FileId| {
            let is_first = self.files[*source].includes.first() == Some(&header);
            let seen = self.closure(*source).count_ones(..);
            (!is_first, seen, self.path(*source))
        };
        (self.sources().filter(|source| self.sees(*source, header))).min_by_key(help)
    }

    pub(super) fn closure(&self, id: FileId) -> &FixedBitSet {
        &self.closures[id]
    }

    pub(super) fn is_source(&self, id: FileId) -> bool {
        id < self.sources
    }

    pub(super) fn is_own(&self, id: FileId) -> bool {
        id < self.own_files
    }
}

/// Headers may include each other, so the sets are widened until none grows.
fn closures(files: &[File]) -> Vec<FixedBitSet> {
    let mut closures = vec![FixedBitSet::with_capacity(files.len()); files.len()];
    let order = included_first(files);
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &id in &order {
            let mut closure = std::mem::take(&mut closures[id]);
            let before = closure.count_ones(..);
            closure.insert(id);
            for header in &files[id].includes {
                closure.union_with(&closures[*header]);
            }
            has_grown |= closure.count_ones(..) > before;
            closures[id] = closure;
        }
    }
    closures
}

fn included_first(files: &[File]) -> Vec<FileId> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut stack: Vec<(FileId, bool)> = (0..files.len()).map(|id| (id, false)).collect();
    while let Some((id, is_finished)) = stack.pop() {
        if is_finished {
            order.push(id);
        } else if seen.insert(id) {
            stack.push((id, true));
            stack.extend(files[id].includes.iter().map(|header| (*header, false)));
        }
    }
    order
}
