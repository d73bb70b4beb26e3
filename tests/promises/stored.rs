//! A release's pins, cache, installed toolchain, `.buildall/`, mirror and snapshot pair.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::user::{SDIST, User};
use crate::support::data::{connect, read};
use crate::support::postgres::Postgres;
use crate::support::write;

const ARCHIVE: &str = "stored.tar.gz";
/// Stands for the user's directory in the archive's text files.
const TOP: &str = "@TOP@";
const PINS: &str = "impala/toolchain.toml";
const CACHE: &str = "home/.cache/buildall";
const STATE: [&str; 4] = [
    "impala/.buildall",
    "impala/CMakeCache.txt",
    "impala/toolchain",
    "impala/infra/python/deps/six-1.0.tar.gz",
];

static RELEASES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| super::releases(record));

/// A day's work, which ends with a run whose tests fail after a format and a data load.
fn record(release: &Path, binary: &Path) {
    let (mut user, server) = (User::of(binary), Postgres::start());
    user.stock_origin();
    user.buildall("deps lock --mirror ../origin").succeeds();
    let sync = "mirror sync ../mirror --only toolchain,python --max-file-size 1kB";
    user.buildall(sync).succeeds();
    user.load_data(&server);
    user.buildall("snapshot save ../saved").succeeds();
    user.break_a_test();
    user.buildall("-format -testdata").exits(1);

    let top = user.stub.path("").components().collect::<PathBuf>();
    replace_in_state(&user, top.to_str().unwrap(), TOP);
    let tar = user.stub.program("tar").dir(top);
    // The posix format keeps the nanoseconds by which files are recognised.
    let tar = tar.args([
        "--format=posix",
        "--numeric-owner",
        "--hard-dereference",
        "-czf",
    ]);
    let tar = tar.arg(release.join(ARCHIVE)).args(STATE);
    tar.args([PINS, CACHE, "mirror", "saved"]).succeeds();
}

fn replace_in_state(user: &User, old: &str, new: &str) {
    for file in walkdir::WalkDir::new(user.stub.file(".buildall")) {
        let file = file.unwrap();
        if file.file_type().is_file() {
            write(file.path(), read(file.path()).replace(old, new));
        }
    }
}

/// For each release, a user of today's binary who has these `paths` from it.
fn upgraded(paths: &[&str]) -> Vec<User> {
    let upgrade = |release: &PathBuf| {
        let user = User::of(env!("CARGO_BIN_EXE_buildall"));
        let top = user.stub.path("").components().collect::<PathBuf>();
        let tar = user.stub.program("tar").args(["--no-same-owner", "-xpzf"]);
        tar.arg(release.join(ARCHIVE))
            .args(paths)
            .dir(&top)
            .succeeds();
        if paths == STATE {
            replace_in_state(&user, TOP, top.to_str().unwrap());
        }
        user
    };
    RELEASES.iter().map(upgrade).collect()
}

#[track_caller]
fn assert_installed(user: &User) {
    let installed = |file| read(user.stub.file("toolchain").join(file));
    assert_eq!(installed("packages/llvm-1/data"), "llvm");
    assert_eq!(installed("components/hadoop-3/data").len(), 3000);
    assert!(user.stub.file(SDIST).is_file());
}

#[test]
fn the_cache_installs_everything_offline_under_the_pins() {
    for user in upgraded(&[CACHE, PINS]) {
        let verified = user.buildall("cache verify").succeeds();
        verified.says("3 checked, 0 repaired");
        user.buildall("deps --offline --locked").succeeds();
        assert_installed(&user);
    }
}

#[test]
fn the_pins_still_refuse_other_bytes() {
    for user in upgraded(&[PINS]) {
        user.stock_origin();
        let archives = user.stub.path("origin/toolchain/build");
        let llvm = archives.join("1/llvm-1-linux-one.tar.gz");
        let mut bytes = std::fs::read(&llvm).unwrap();
        // The time in gzip's header, which leaves the archive sound.
        bytes[4] ^= 1;
        write(llvm, bytes);
        user.buildall("deps --mirror ../origin").exits(3);
        assert!(!user.stub.file("toolchain/packages/llvm-1").exists());
    }
}

#[test]
fn the_mirror_serves_everything_and_needs_no_new_sync() {
    for user in upgraded(&["mirror", PINS]) {
        user.buildall("deps --mirror ../mirror --locked").succeeds();
        assert_installed(&user);
        let sync = "mirror sync ../mirror --only toolchain,python --max-file-size 1kB --json";
        assert_eq!(user.buildall(sync).succeeds().json()["added"], 0);
    }
}

#[test]
fn the_failed_run_is_reported_and_resumed_without_a_second_format() {
    for user in upgraded(&STATE) {
        let run = user.buildall("report run").succeeds();
        run.says("buildall -format -testdata").says("load-data");
        let tests = user.buildall("report tests").succeeds();
        tests.says("org.x.ATest").says("it broke");
        user.buildall("plan test --failed")
            .succeeds()
            .says("ATest#fails");
        // The record of the last cmake is compared, and not taken for another tool's.
        let plan = user.buildall("plan -noclean -cmake_only").succeeds();
        plan.never_says("something else has configured");

        user.break_a_test();
        user.buildall("--resume --offline").exits(1);
        assert_eq!(user.stub.called(), ["bin/run-all-tests.sh"]);
        let deps = user.buildall("deps --offline").succeeds();
        deps.never_says("warning").never_says("installed");
        assert_installed(&user);
    }
}

#[test]
fn the_snapshot_pair_is_whole_and_loads() {
    for mut user in upgraded(&["saved"]) {
        let found = user.buildall("snapshot inspect ../saved --json");
        let found = found.succeeds().json();
        assert_eq!(found["warehouse"]["files"], 2);
        assert_eq!(found["metastore"]["tables"], 2);

        let server = Postgres::start();
        connect(&mut user.stub, &server);
        user.buildall("snapshot load ../saved").succeeds();
        let tables = server.sql("HMS", "SELECT \"TBL_NAME\" FROM \"TBLS\" ORDER BY 1");
        assert_eq!(tables, "jenkins\njenkins_builds");
        let loaded = user.stub.calls().pop().unwrap();
        assert!(
            loaded.contains("saved/test-warehouse-SNAPSHOT.tar.gz"),
            "{loaded}"
        );
    }
}
