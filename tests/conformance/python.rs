//! The Python pins and the loose jars of real checkouts.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::server::Server;
use crate::support::{git, trees};

/// Prints the file that the checkout's own script picks for each of its pins, with its digest.
const THEIR_PICKS: &str = "
import contextlib, io, multiprocessing.pool, pip_download as script
lines = [line for name in script.REQUIREMENTS_FILES for line in open(name)]
pins = [line.split('#')[0].split(';')[0].replace(' ', '').strip().split('==') for line in lines]
with contextlib.redirect_stdout(io.StringIO()):
    picks = multiprocessing.pool.ThreadPool(8).starmap(script.get_package_info, [p for p in pins if p[0]])
print('\\n'.join(f'{digest}  {name}' for name, _, _, digest in picks))
";

fn sdists(dir: &Path) -> Vec<String> {
    let names = std::fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    names
        .filter(|name| {
            [".gz", ".bz2", ".zip"]
                .iter()
                .any(|end| name.ends_with(end))
        })
        .collect()
}

/// Only master, since older pins name releases that an index may have dropped.
#[test]
fn master_gets_the_files_that_its_script_picks_from_the_real_index() {
    for source in trees::sources()
        .iter()
        .filter(|source| trees::version(source) == "master")
    {
        let mut tree = trees::copy(source);
        tree.env.remove(std::ffi::OsStr::new("PYPI_MIRROR"));
        let dir = tree.file("infra/python/deps");
        tree.buildall("deps python")
            .succeeds()
            .never_says("unverified");
        let ours = tree
            .program("sha256sum")
            .args(sdists(&dir))
            .dir(&dir)
            .succeeds()
            .stdout;
        let theirs = tree
            .program("python3")
            .args(["-c", THEIR_PICKS])
            .dir(&dir)
            .succeeds()
            .stdout;
        assert_eq!(
            BTreeSet::from_iter(ours.lines()),
            BTreeSet::from_iter(theirs.lines())
        );
        assert_eq!(git(&tree.root, &["status", "--porcelain"]), "");

        let index = Server::start();
        std::fs::remove_dir_all(tree.file(".buildall")).unwrap();
        std::fs::remove_dir_all(tree.path("home/.cache")).unwrap();
        tree.buildall("deps python")
            .env("PYPI_MIRROR", index.url())
            .succeeds();
        assert!(index.requests().is_empty());
    }
}

#[test]
fn every_version_has_its_pins_and_jars_read() {
    for source in trees::sources() {
        let tree = trees::copy(&source);
        let script = "bin/create-test-configuration.sh";
        std::fs::copy(source.join(script), tree.file(script)).unwrap();
        let empty = Server::start();
        tree.configure(&format!(
            "[mirrors]\npreset = '{}'\norigin = false",
            empty.url()
        ));
        let python = tree.buildall("deps python").env("PYPI_MIRROR", empty.url());
        python.exits(3).says("kudu-python==");
        let sync = tree.buildall("mirror sync --only toolchain --platform ec2-package-centos-8");
        let outcome = sync.arg(tree.path("site")).exits(3);
        outcome.says("/maven/org/postgresql/postgresql/42.");
        if source
            .join("bin/cmake_aux/generate-cup-sources.sh")
            .exists()
        {
            outcome
                .says("/toolchain/mirror/java_cup/java-cup-0")
                .says("/java_cup/java-cup-runtime-");
        }
    }
}
