//! A release's pins, cache, installed toolchain, `.buildall/`, mirrors and snapshot pair.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::recording::{archives, pack, unpack};
use super::user::{SDIST, User};
use crate::support::data::{connect, read};
use crate::support::postgres::Postgres;
use crate::support::write;

const PINS: &str = "impala/toolchain.toml";
const CACHE: &str = "home/.cache/buildall";
const FAILED: &str = "impala/.buildall/failed-tests.json";
const STATE: [&str; 4] = [
    "impala/.buildall",
    "impala/CMakeCache.txt",
    "impala/toolchain",
    "impala/infra/python/deps/six-1.0.tar.gz",
];

static ARCHIVES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| archives("stored", record));

/// A day's work, which ends with a run whose tests fail after a format and a data load.
fn record(archive: &Path, binary: &Path) {
    let (mut user, server) = (User::of(binary), Postgres::start());
    user.stock_origin();
    user.buildall("deps lock --mirror ../origin").succeeds();
    let sync = "mirror sync ../mirror --only toolchain,python --max-file-size 1kB";
    user.buildall(sync).succeeds();
    user.load_data(&server);
    user.buildall("snapshot save ../saved").succeeds();
    user.break_a_test();
    user.buildall("-format -testdata").exits(1);
    let paths = [&STATE[..], &[PINS, CACHE, "mirror", "saved"]].concat();
    pack(&user.stub, archive, &paths);
}

/// A user of today's binary who has these `paths` from a release.
fn user_with(archive: &Path, paths: &[&str]) -> User {
    let user = User::of(env!("CARGO_BIN_EXE_buildall"));
    unpack(&user.stub, archive, paths);
    user
}

fn upgraded(paths: &[&str]) -> Vec<User> {
    assert!(
        ARCHIVES
            .iter()
            .any(|it| it.ends_with("90bfb98/stored.tar.gz"))
    );
    ARCHIVES.iter().map(|it| user_with(it, paths)).collect()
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
fn the_repacked_mirror_installs_and_is_not_taken_for_the_originals() {
    let record = |archive: &Path, binary: &Path| {
        let user = User::of(binary);
        user.stock_origin();
        user.buildall("deps --mirror ../origin").succeeds();
        user.buildall("cache prune --max-size 0").succeeds();
        user.buildall("mirror sync --from-installed ../mirror")
            .succeeds();
        pack(&user.stub, archive, &["mirror"]);
    };
    for archive in archives("repacked", record) {
        let user = user_with(&archive, &["mirror"]);
        let deps = user.buildall("deps --mirror ../mirror").succeeds();
        deps.says("is a repacked copy");
        assert_installed(&user);
        let lock = user.buildall("deps lock --mirror ../mirror").succeeds();
        lock.says("llvm is not pinned");
    }
}

#[test]
fn the_list_of_failed_tests_outlasts_the_summary_of_their_run() {
    let record = |archive: &Path, binary: &Path| {
        let user = User::of(binary);
        user.break_a_test();
        user.buildall("--only test").exits(1);
        pack(&user.stub, archive, &[FAILED]);
    };
    for archive in archives("failed-tests", record) {
        let user = user_with(&archive, &[FAILED]);
        let plan = user.buildall("plan test --failed").succeeds();
        plan.says("ATest#fails").never_says("passes");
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
