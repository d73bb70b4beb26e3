//! What to build for a file or a directory that the user names.
//!
//! make takes any path that exists for a goal that is up to date, so no path is passed on to it.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::paths::{name_of, physical};
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    BACKEND_BUILDS, FRONTEND_DIR, JAVA_DIR, JAVA_TARGET, SHELL_DIR, SHELL_TARGET,
};
use crate::tools::cmake::{Build, custom_commands, target_dirs};

/// The directories whose files no rule names, each with the target that reads them.
const READ_WHOLE: [(&str, &str); 3] = [
    (FRONTEND_DIR, JAVA_TARGET),
    (JAVA_DIR, JAVA_TARGET),
    (SHELL_DIR, SHELL_TARGET),
];

pub fn is_target(checkout: &Checkout, name: &str) -> bool {
    let targets = target_dirs::read(&checkout.root);
    targets.iter().any(|(target, _)| target == name)
}

/// The goals that build what uses `path`, by the last configure and the last compiles.
pub fn goals(checkout: &Checkout, path: &Path) -> Result<BTreeSet<String>> {
    let (root, path) = (physical(&checkout.root), physical(path));
    let inside = path.strip_prefix(&root).map_err(|_| {
        let (path, root) = (path.display(), root.display());
        Error::usage(format!("{path} is outside the checkout {root}"))
    })?;
    let whole = READ_WHOLE.iter().find(|(dir, _)| inside.starts_with(dir));
    if let Some(target) = whole.map(|it| it.1).or((path == root).then_some("all")) {
        return Ok([target.to_owned()].into());
    }
    let unknown = || {
        let path = inside.display();
        Error::usage(format!("nothing is known to be built from {path}"))
    };
    let build = Build::open(&root, &checkout.state_dir())?.ok_or_else(|| {
        unknown().hint("the tree is not configured; `buildall -noclean -cmake_only` does that")
    })?;

    // CMake may know the checkout by another path, through a link.
    let spellings = [path.clone(), checkout.path(inside)];
    let is_named = |file: &Path| spellings.iter().any(|it| file.starts_with(it));
    let target_of = |unit: usize| target_dirs::target_of(&build.units[unit].object);
    let own = (build.sources.iter()).filter(|it| is_named(&it.source) || is_named(&it.object));
    let own = own.filter_map(|it| target_dirs::target_of(&it.object));
    let mut goals: BTreeSet<String> = own.map(Into::into).collect();
    for command in custom_commands::read(&checkout.root, build.generator) {
        let mut files = command.inputs.iter().chain(&command.outputs);
        if !inside.starts_with(BACKEND_BUILDS) && files.any(|file| file.starts_with(inside)) {
            goals.insert(command.goal);
        }
    }
    if inside.starts_with(BACKEND_BUILDS) {
        goals.extend(target_that_links(checkout, inside));
    }
    // Nearly every source includes some header of a directory that has sources of its own.
    if goals.is_empty() || path.is_file() {
        let includes = build.includes()?;
        let named: Vec<bool> = includes.files.iter().map(|it| is_named(it)).collect();
        let users = includes.units.iter();
        let users = users.filter(|(_, headers)| headers.iter().any(|it| named[*it as usize]));
        goals.extend(users.filter_map(|it| target_of(it.0)).map(Into::into));
    }
    match goals.is_empty() {
        true => Err(unknown().hint(
            "name a target, or a source that includes it; `buildall build` builds everything",
        )),
        false => Ok(goals),
    }
}

fn target_that_links(checkout: &Checkout, file: &Path) -> Option<String> {
    let name = name_of(file);
    let library = (name.strip_prefix("lib")).and_then(|rest| rest.split('.').next());
    let mut names = [&*name].into_iter().chain(library);
    names.find(|it| is_target(checkout, it)).map(Into::into)
}
