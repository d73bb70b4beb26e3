//! `mirror sync` on small files from a loopback server.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use super::fixture::{Fixture, JARS, files_below};
use super::serve::Served;
use crate::support::write;

/// A script that wants one archive, which differs by platform.
const BOOTSTRAP: &str = include_str!("bootstrap_toolchain.py");

fn times(dir: &Path) -> BTreeMap<String, SystemTime> {
    let files = files_below(dir)
        .into_iter()
        .filter(|(name, _)| name != ".lock");
    files
        .map(|(name, path)| (name, path.metadata().unwrap().modified().unwrap()))
        .collect()
}

fn noise(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..25_000).map(|_| random.u8(..)).collect()
}

fn tarball(path: &str, content: &[u8]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        Default::default(),
    ));
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    tar.append_data(&mut header, path, content).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn archives_for_several_platforms_in_parts_and_only_once() {
    let source = Fixture::new("");
    write(source.file("bin/bootstrap_toolchain.py"), BOOTSTRAP);
    source.want_jars();
    for (seed, platform) in [(1, "one"), (2, "two")] {
        let archive = tarball("tool-1/noise", &noise(seed));
        source.server.put(
            &format!("toolchain/build/tool-1-{platform}.tar.gz"),
            archive,
        );
    }
    let site = source.path("site");
    let sync = |flags: &str| {
        source
            .buildall(&format!("mirror sync --only toolchain {flags}"))
            .arg(&site)
    };

    sync("--platform one").succeeds().says("4 files added");
    sync("--platform one,two --max-file-size 10kB")
        .succeeds()
        .says("2 files added");
    let written = files_below(&site);
    assert!(
        written
            .values()
            .all(|path| path.metadata().unwrap().len() <= 10_000),
        "{written:?}"
    );
    assert!(JARS.iter().all(|(path, _)| written.contains_key(*path)));

    let (before, asked) = (times(&site), source.server.requests().len());
    std::fs::remove_dir_all(source.path("home/.cache")).unwrap();
    for left_by_a_kill in [".buildall-a1B2c3", "toolchain/build/.buildall-d4E5f6"] {
        write(site.join(left_by_a_kill), "half");
    }
    sync("--platform one --platform two --max-file-size 10kB")
        .succeeds()
        .says("0 files added");
    assert_eq!(
        (times(&site), source.server.requests().len()),
        (before, asked)
    );

    let (mut user, served) = (Fixture::new(""), Served::start(&source));
    write(user.file("bin/bootstrap_toolchain.py"), BOOTSTRAP);
    user.set("BUILDALL_PLATFORM", "two")
        .set("BUILDALL_MIRROR", &served.url);
    user.buildall("mirror test")
        .succeeds()
        .says("tool-1-two.tar.gz");
    user.buildall("deps toolchain").succeeds();
    assert_eq!(
        std::fs::read(user.file("toolchain/packages/tool-1/noise")).unwrap(),
        noise(2)
    );
}

#[test]
fn a_misspelt_platform_is_mended_on_the_command_line() {
    let source = Fixture::new("");
    write(source.file("bin/bootstrap_toolchain.py"), BOOTSTRAP);
    let sync = source.buildall("mirror sync --only toolchain --platform twoo");
    let refusal = sync.arg(source.path("site")).exits(2);
    refusal.says("`--platform two`").never_says("config set");
}

#[test]
fn a_missing_file_does_not_stop_the_others() {
    let source = Fixture::new("");
    write(source.file("bin/bootstrap_toolchain.py"), BOOTSTRAP);
    source.want_jars();
    let sync = source
        .buildall("mirror sync --only toolchain --platform one")
        .arg(source.path("site"));
    sync.exits(3).says("tool-1-one.tar.gz");
    assert!(source.path("site").join(JARS[0].0).exists());
}

#[test]
fn the_index_has_the_pins_and_what_builds_the_shells_requirements() {
    let source = Fixture::new("Six == 1");
    source.publish("six", &["six-1.zip"]);
    write(
        source.file("shell/CMakeLists.txt"),
        "COMMAND \"${ENV}/pip\" install --upgrade pip\n",
    );
    write(source.file("shell/requirements.txt"), "sasl\n");
    let project = b"[build-system]\nrequires = ['Cython>=3']\n";
    write(
        source.path("sasl-1.tar.gz"),
        tarball("sasl-1/pyproject.toml", project),
    );
    // The real pip downloads in the sample's test; this one shows what it is asked for.
    let pip = format!(
        "[[ $3 == download ]] && cd \"$5\" && for name in $(< \"$7\"); do case $name in
           sasl) cp {} . ;; *) touch \"${{name%>*}}-9-py3-none-any.whl\" ;; esac; done; true",
        source.path("sasl-1.tar.gz").display()
    );
    source.recorder("python3", pip);
    for (added, pip_downloads) in [("6 files added", 3), ("0 files added", 0)] {
        let sync = source
            .buildall("mirror sync --only python")
            .arg(source.path("site"));
        sync.succeeds().says(added);
        let calls = source.calls();
        assert_eq!(
            calls
                .iter()
                .filter(|call| call.contains("download"))
                .count(),
            pip_downloads
        );
    }
    let pages: Vec<_> = files_below(&source.path("site/pypi/simple"))
        .into_keys()
        .collect();
    let projects: Vec<_> = pages
        .iter()
        .filter_map(|page| page.strip_suffix("/index.html"))
        .collect();
    assert_eq!(
        projects,
        ["cython", "pip", "sasl", "setuptools", "six", "wheel"]
    );

    let user = Fixture::new("six == 1");
    let offline = user
        .buildall("deps python --offline --mirror")
        .arg(source.path("site"));
    offline.succeeds().never_says("unverified");
    assert_eq!(user.sdists(), ["six-1.zip"]);
}
