//! Which programs each source ends up in.
//!
//! A linker takes an object from a static library only if something uses it. A batch is taken
//! whole, so a source would bring along its neighbours, with their flags and their registrations.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::tools::cmake::file_api::Target;
use crate::tools::cpp::{FileId, References};

/// For each target and source, the programs that use it. One that none uses has no entry.
pub type Users<'a> = HashMap<(&'a str, FileId), BTreeSet<&'a str>>;

pub fn users<'a>(
    targets: &'a [Target],
    sources: &HashMap<&str, BTreeSet<FileId>>,
    references: &References,
) -> Users<'a> {
    let archives = targets.iter().filter(|it| it.is_static_library());
    let archives: HashMap<&str, &str> =
        (archives.map(|it| (&*it.name_on_disk, &*it.name))).collect();
    let sources_of = |target: &str| sources.get(target).into_iter().flatten().copied();
    let mut users = Users::new();
    for program in targets.iter().filter(|it| it.link.is_some()) {
        // Each target that it links, and whether it takes all of that.
        let mut linked = vec![(&*program.name, true)];
        let mut is_whole = false;
        for word in program.link_arguments() {
            if word.ends_with("whole-archive") {
                is_whole = !word.ends_with("no-whole-archive");
            }
            let archive = archives.get(crate::base::paths::file_name(word));
            linked.extend(archive.map(|name| (*name, is_whole)));
        }
        let offered: HashSet<FileId> = linked.iter().flat_map(|it| sources_of(it.0)).collect();
        let whole = linked.iter().filter(|it| it.1);
        let mut pending: Vec<FileId> = whole.flat_map(|it| sources_of(it.0)).collect();
        let mut used = HashSet::new();
        while let Some(source) = pending.pop() {
            if offered.contains(&source) && used.insert(source) {
                pending.extend(references.of(source));
            }
        }
        for (target, _) in linked {
            for source in sources_of(target).filter(|it| used.contains(it)) {
                let programs = users.entry((target, source)).or_default();
                programs.insert(&program.name);
            }
        }
    }
    users
}
