//! Files that a release's binary wrote, kept as an archive in the release's folder.

use std::path::{Path, PathBuf};

use crate::support::{Sandbox, write};

/// Stands for the sandbox's directory in the archive's text files.
const TOP: &str = "@TOP@";

/// Archives these `paths` of the sandbox.
pub fn pack(sandbox: &Sandbox, archive: &Path, paths: &[&str]) {
    let top = top(sandbox);
    replace(sandbox, paths, top.to_str().unwrap(), TOP);
    // The posix format keeps the nanoseconds by which files are recognised.
    let options = ["--format=posix", "--numeric-owner", "--hard-dereference"];
    let tar = sandbox.program("tar").dir(top).args(options);
    tar.arg("-czf").arg(archive).args(paths).succeeds();
}

/// Puts the archive's `paths` into the sandbox.
pub fn unpack(sandbox: &Sandbox, archive: &Path, paths: &[&str]) {
    let top = top(sandbox);
    let tar = sandbox.program("tar").args(["--no-same-owner", "-xpzf"]);
    tar.arg(archive).args(paths).dir(&top).succeeds();
    replace(sandbox, paths, TOP, top.to_str().unwrap());
}

/// The archive `name` of each release that has one. The first release lacked some features.
pub fn archives(name: &str, record: impl FnOnce(&Path, &Path)) -> Vec<PathBuf> {
    let file = format!("{name}.tar.gz");
    let releases = super::releases(|release, binary| record(&release.join(&file), binary));
    let archives = releases.iter().map(|release| release.join(&file));
    let archives: Vec<PathBuf> = archives.filter(|it| it.exists()).collect();
    assert!(!archives.is_empty(), "no release has {file}");
    archives
}

fn top(sandbox: &Sandbox) -> PathBuf {
    sandbox.path("").components().collect()
}

fn replace(sandbox: &Sandbox, paths: &[&str], old: &str, new: &str) {
    let is_state = |path: &&&str| path.starts_with("impala/.");
    let ours = paths.iter().filter(is_state).map(|path| sandbox.path(path));
    for file in ours.flat_map(walkdir::WalkDir::new).map(Result::unwrap) {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        if text.contains(old) {
            write(file.path(), text.replace(old, new));
        }
    }
}
