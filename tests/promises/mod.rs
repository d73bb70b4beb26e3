//! What a release offered keeps working, and what it stored keeps opening.
//!
//! Each release has a folder here, with what its own binary answered and wrote. To add one:
//! `RECORD=NAME=/path/to/its/buildall cargo test --test integration promises::`.

mod data;
mod interface;
mod recording;
mod stored;
mod user;

use std::path::{Path, PathBuf};

/// The folder of each release. `record` first fills that of the release that `RECORD` names.
fn releases(record: impl FnOnce(&Path, &Path)) -> Vec<PathBuf> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/promises");
    if let Ok(release) = std::env::var("RECORD") {
        let (name, binary) = release.split_once('=').expect("RECORD=NAME=BINARY");
        record(&top.join(name), Path::new(binary));
    }
    let entries = top.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    assert!(releases.contains(&top.join("90bfb98")));
    releases
}
