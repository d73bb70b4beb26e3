//! Private copies of real Impala checkouts, made harmless.

use std::path::{Path, PathBuf};

use super::stub::{LEAF_SCRIPTS, Stub};
use super::{Sandbox, git};

/// Scripts that would reach the network or change the machine.
const ALSO_REPLACED: [&str; 2] = ["bin/mvn-quiet.sh", "bin/bootstrap_system.sh"];

/// The checkouts in `BUILDALL_IMPALA_TREES`, which is a list like `PATH`. They are only read.
pub fn sources() -> Vec<PathBuf> {
    let list = std::env::var_os("BUILDALL_IMPALA_TREES")
        .expect("set BUILDALL_IMPALA_TREES to Impala checkouts, separated by colons");
    std::env::split_paths(&list).collect()
}

/// The version that a checkout's recordings are named after: `4.3.0`, or `master` for a snapshot.
pub fn version(source: &Path) -> String {
    let read = |file| std::fs::read_to_string(source.join(file)).unwrap();
    let text = read("bin/impala-config.sh") + &read("bin/save-version.sh");
    let mut lines = text
        .lines()
        .map(|line| line.trim_start_matches("export IMPALA_"));
    let value = lines
        .find_map(|line| line.strip_prefix("VERSION="))
        .unwrap();
    let (number, kind) = value.trim_matches('"').split_once('-').unwrap();
    if kind == "SNAPSHOT" { "master" } else { number }.to_owned()
}

/// A clone of `source` with recorders for the build tools and for every script that does work or
/// kills. Its bootstrap script and `pip_download.py` are real; `git status` starts clean.
pub fn copy(source: &Path) -> Stub {
    let sandbox = Sandbox::new();
    let root = sandbox.path("impala");
    git(
        &sandbox.cwd,
        &[
            "clone",
            "-q",
            "--shared",
            "--no-checkout",
            source.to_str().unwrap(),
            "impala",
        ],
    );
    // The test data is most of a checkout's bytes.
    let bulky = [
        "!/testdata/data/",
        "!/testdata/workloads/",
        "!/testdata/tzdb/",
        "!/docs/",
    ];
    git(
        &root,
        &[&["sparse-checkout", "set", "--no-cone", "/*"], &bulky[..]].concat(),
    );
    git(&root, &["checkout", "-q"]);

    let mut stub = Stub::around(sandbox, root);
    stub.set("IMPALA_TOOLCHAIN_HOST", "127.0.0.1:9");
    stub.set("APACHE_MIRROR", "http://127.0.0.1:9")
        .set("PYPI_MIRROR", "http://127.0.0.1:9");
    let launchers = std::fs::read_dir(stub.file("testdata/bin"))
        .unwrap()
        .filter_map(|entry| {
            let name = entry.unwrap().file_name().into_string().unwrap();
            (name.starts_with("run-") || name.starts_with("kill-"))
                .then(|| format!("testdata/bin/{name}"))
        });
    let scripts = LEAF_SCRIPTS
        .into_iter()
        .chain(ALSO_REPLACED)
        .map(String::from)
        .chain(launchers);
    for script in scripts
        .filter(|script| stub.file(script).exists())
        .collect::<Vec<_>>()
    {
        stub.recorder(&script, "");
    }
    // impala-config.sh asks it two questions, which are no calls of the pipeline's.
    stub.recorder("testdata/cluster/admin", "");
    let admin = std::fs::read_to_string(stub.file("testdata/cluster/admin")).unwrap();
    let answers = "case $1 in is_kerberized | cluster_exists) exit 1 ;; esac";
    super::write_script(
        stub.file("testdata/cluster/admin"),
        format!("{answers}\n{admin}"),
    );
    stub.commit();
    stub
}
