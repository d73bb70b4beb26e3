//! Recorded checksums, pins, repacked archives and drift.

use std::fs;

use super::project::{HADOOP, INSTALL, LLVM, Project, assert_says};
use super::tarball::{sha256, simple};
use crate::support::server::Server;
use crate::support::write;

const EMPTY_CACHE: &[&str] = &["cache", "prune", "--max-size", "0"];

#[test]
fn the_first_checksum_binds_every_mirror_and_outlives_pruning() {
    let mut project = Project::stocked();
    project.run(INSTALL);
    project.run(EMPTY_CACHE);
    project.switch_to("second");
    let (other, forged) = (Server::start(), simple("llvm-1", b"forged"));
    other.put(LLVM, forged.clone());

    project.configure(&[&other.url()], "");
    let expected = sha256(&simple("llvm-1", b"llvm"));
    assert_says(
        &project.fail(3, INSTALL),
        &["checksum mismatch", &expected, &sha256(&forged)],
    );
    assert!(!project.installed("packages/llvm-1").exists());

    project.configure(&[&other.url(), &project.mirror.url()], "");
    project.run(INSTALL);
    assert_eq!(project.llvm(), b"llvm");
}

#[test]
fn lock_writes_pins_that_bind_another_machine() {
    let project = Project::stocked();
    let manifest = project.root.join("toolchain.toml");
    write(&manifest, "# 团队 notes\nversion = 1\n");
    let locked = ["deps", "toolchain", "--locked"];
    assert_says(
        &project.fail(2, &locked),
        &["does not pin", "buildall deps lock"],
    );
    assert_eq!(project.mirror.requests().len(), 0);

    project.run(&["deps", "lock"]);
    let pins = fs::read_to_string(&manifest).unwrap();
    let pin = format!(
        "\"https://toolchain.invalid{LLVM}\" = \"{}\"",
        sha256(&simple("llvm-1", b"llvm"))
    );
    assert_says(&pins, &["# 团队 notes", &pin]);
    project.run(&["deps", "lock"]);
    assert_eq!(fs::read_to_string(&manifest).unwrap(), pins);
    project.run(&locked);

    let elsewhere = Project::stocked();
    write(elsewhere.root.join("toolchain.toml"), &pins);
    elsewhere.mirror.put(HADOOP, simple("hadoop-3", b"forged"));
    assert_says(&elsewhere.fail(3, INSTALL), &["pinned in toolchain.toml"]);
    assert_eq!(elsewhere.llvm(), b"llvm");
}

#[test]
fn lock_records_no_archive_that_does_not_unpack() {
    let (project, wrong) = (Project::stocked(), Server::start());
    wrong.put(LLVM, simple("llvm-2", b"llvm"));
    project.configure(&[&wrong.url()], "");
    assert_says(&project.fail(3, &["deps", "lock"]), &["llvm-2"]);
    assert!(!project.cached("llvm", "record.json").exists());
    assert!(!project.cached("llvm", "partial/tree").exists());

    project.configure(&[&wrong.url(), &project.mirror.url()], "");
    project.run(&["deps", "lock"]);
    project.run(&["deps", "toolchain", "--locked"]);
    assert_eq!(project.llvm(), b"llvm");
}

#[test]
fn a_bad_manifest_is_refused_by_line_or_by_pin() {
    let project = Project::stocked();
    for (text, expected) in [
        ("version = 1\n[checksum]\n", "toolchain.toml:2"),
        ("[checksums]\nurl = 'abc'", "no SHA-256"),
        ("version = 2", "format version 2"),
        (
            "[[packages]]\nname = '../up'\nversion = '1'",
            "cannot name a package",
        ),
    ] {
        write(project.root.join("toolchain.toml"), text);
        assert_says(&project.fail(2, INSTALL), &[expected]);
    }
}

#[test]
fn a_repacked_archive_has_a_checksum_of_its_own() {
    let mut project = Project::stocked();
    project.run(INSTALL);
    let repacked = simple("llvm-1", b"smaller");
    project.mirror.put(LLVM, repacked.clone());
    let url = project.mirror.url();

    project.switch_to("second");
    project.configure(
        &[&url],
        &format!("[archives.llvm]\nsha256 = '{}'", "0".repeat(64)),
    );
    assert_says(&project.fail(3, INSTALL), &["checksum mismatch"]);
    for (checkout, rule, expected) in [
        (
            "second",
            format!("sha256 = '{}'", sha256(&repacked)),
            "smaller",
        ),
        ("third", "repacked = true".into(), "smaller"),
        ("fourth", String::new(), "llvm"),
    ] {
        project.switch_to(checkout);
        project.configure(&[&url], &format!("[archives.llvm]\n{rule}"));
        project.run(INSTALL);
        assert_eq!(project.llvm(), expected.as_bytes());
    }
}

#[test]
fn a_repacked_archive_with_its_own_address_keeps_off_the_originals_path() {
    let (project, own) = (Project::stocked(), Server::start());
    let rule = format!(
        "[archives.llvm]\nrepacked = true\nurl = '{}/llvm'",
        own.url()
    );
    project.configure(&[&project.mirror.url()], &rule);
    project.fail(3, INSTALL);
    assert_eq!(project.mirror.count(LLVM), 0);

    own.put("llvm", simple("llvm-1", b"smaller"));
    let text = project.run(&["mirror", "sync", "--only", "toolchain", "../site"]);
    assert_says(&text, &["llvm is left out"]);
    let synced = |path| project.path(&format!("site/toolchain{path}")).exists();
    assert_eq!([LLVM, HADOOP].map(synced), [false, true]);
}

#[test]
fn a_new_build_id_shows_as_drift_until_it_is_refreshed() {
    let mut project = Project::stocked();
    project.run(INSTALL);
    project.set("IMPALA_TOOLCHAIN_BUILD_ID", "2-abc");
    project.mirror.put(
        &LLVM.replace("/1/", "/2-abc/"),
        simple("llvm-1", b"rebuilt"),
    );
    let advice = "buildall deps toolchain --refresh";
    assert_says(
        &project.run(INSTALL),
        &["llvm-1 came from 1", "2-abc", advice],
    );
    assert_eq!(project.llvm(), b"llvm");

    let edited = project.installed("components/hadoop-3/data");
    write(&edited, "edited");
    project.run(&["deps", "toolchain", "--refresh"]);
    assert_eq!(project.llvm(), b"rebuilt");
    assert_eq!(fs::read(&edited).unwrap(), b"edited");
    assert!(!project.run(INSTALL).contains(advice));

    assert_says(
        &project.fail(2, &["deps", "toolchain", "--refresh", "hadop"]),
        &["`hadoop`"],
    );
    project.run(&["deps", "toolchain", "--refresh", "hadoop"]);
    assert_eq!(fs::read(&edited).unwrap(), b"hadoop");
}

#[test]
fn a_forced_refresh_takes_an_archive_that_was_changed_on_purpose() {
    let project = Project::stocked();
    project.run(INSTALL);
    project.mirror.put(LLVM, simple("llvm-1", b"rebuilt"));
    project.run(&[
        "deps",
        "toolchain",
        "--force",
        "--offline",
        "--refresh",
        "llvm",
    ]);
    assert_eq!(project.llvm(), b"llvm");
    project.run(&["deps", "toolchain", "--force", "--refresh", "llvm"]);
    assert_eq!(project.llvm(), b"rebuilt");
}
