//! Each way to install gives a binary whose demo passes outside this repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::sample::Sample;
use crate::support::{Run, git};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const NAME: &str = concat!("buildall-", env!("CARGO_PKG_VERSION"));

/// In the user's own environment, with a build directory that these tests share.
fn tool(program: &str) -> Run {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("release");
    Run(Command::new(program))
        .dir(PROJECT)
        .env("CARGO_TARGET_DIR", target)
}

/// Unoptimised: what is tested is that the sources are whole.
fn install(sample: &Sample, source: &[&str]) -> PathBuf {
    let cargo = tool("cargo")
        .args(["install", "--locked", "--debug", "--root"])
        .arg(sample.path("root"));
    cargo.args(source).dir(sample.path("")).succeeds();
    sample.path("root/bin/buildall")
}

fn assert_demo_passes(sample: &Sample, binary: &Path) {
    let cache = Sample::mirror().ancestors().nth(2).unwrap().to_owned();
    let demo = sample
        .program(binary)
        .arg("demo")
        .arg(&sample.root)
        .env("XDG_CACHE_HOME", cache);
    demo.succeeds().says("passed");
    assert_eq!(sample.processes(), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn from_a_git_url() {
    let sample = Sample::unwritten();
    let commit = git(Path::new(PROJECT), &["rev-parse", "HEAD"]);
    let binary = install(
        &sample,
        &[
            "--git",
            &format!("file://{PROJECT}"),
            "--rev",
            commit.trim(),
        ],
    );
    assert_demo_passes(&sample, &binary);
}

#[test]
#[ignore = "slow"]
fn from_the_crate_archive() {
    let sample = Sample::unwritten();
    tool("cargo")
        .args(["package", "--locked", "--no-verify", "--allow-dirty"])
        .succeeds();
    let archive =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("release/package/{NAME}.crate"));
    sample.program("tar").arg("xzf").arg(archive).succeeds();
    assert_demo_passes(&sample, &install(&sample, &["--path", NAME]));
}

#[test]
#[ignore = "slow"]
fn from_the_release_tarball() {
    let sample = Sample::unwritten();
    let made = tool(&format!("{PROJECT}/ci/release"))
        .arg(sample.path("dist"))
        .succeeds();
    let tarball = made.stdout.lines().last().unwrap();
    sample
        .program("tar")
        .args(["xzf", tarball, "--strip-components=1"])
        .succeeds();
    for file in [
        "man/man1/buildall.1",
        "zsh/site-functions/_buildall",
        "doc/buildall/LICENSE",
    ] {
        assert!(sample.path("share").join(file).is_file(), "{file}");
    }
    assert_demo_passes(&sample, &sample.path("bin/buildall"));
}
