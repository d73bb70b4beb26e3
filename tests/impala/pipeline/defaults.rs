//! The setting `build.flags`, and the type flags of `buildall build`.

use crate::support::stub::Stub;

fn cleans(stub: &Stub) -> bool {
    stub.called().contains(&"bin/clean.sh".to_owned())
}

#[test]
fn defaults_apply_until_the_command_line_overrules_them() {
    let stub = Stub::new();
    stub.buildall("config set build.flags -- -noclean,-ninja,-asan,-notests")
        .succeeds();
    let plan = |flags: &str| stub.buildall(&format!("plan {flags}")).succeeds();
    plan("")
        .says("default flags: -noclean -ninja -asan -notests (build.flags in ")
        .says("config.toml")
        .says("ADDRESS_SANITIZER")
        .says("$ ninja -j8 notests_all_targets")
        .never_says("clean.sh");
    plan("-clean -make -release -skiptests")
        .says("clean.sh")
        .says("=RELEASE")
        .says("$ make -j8\n")
        .never_says("default flags");
    plan("-debug_build").says("=Debug");
    plan("-testpairwise").says("run-all-tests.sh");
    plan("--no-default-flags").says("clean.sh").says("=Debug");
    plan("build impalad")
        .says("ADDRESS_SANITIZER")
        .says("$ ninja");
    stub.buildall("-clean -noclean").exits(2).says("contradict");
    stub.buildall("").succeeds();
    assert!(!cleans(&stub));
}

#[test]
fn no_default_can_destroy_data() {
    let stub = Stub::new();
    for flag in [
        "-format",
        "-format_cluster",
        "-format_metastore",
        "-format_ranger_policy_db",
        "-upgrade_metastore_db",
        "-testdata",
        "-snapshot_file",
        "-clean",
    ] {
        stub.configure(&format!("[build]\nflags = ['{flag}']"));
        stub.buildall("-notests")
            .exits(2)
            .says(format!("{flag} cannot be a default"));
    }
    stub.configure("[build]\nflags = ['-nocleen']");
    stub.buildall("-notests")
        .exits(2)
        .says("did you mean -noclean?");
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn a_resumed_run_keeps_the_defaults_that_it_began_with() {
    let stub = Stub::new();
    stub.configure("[build]\nflags = ['-noclean -notests']");
    stub.recorder("make", "exit 1");
    stub.buildall("").exits(1);
    stub.configure("");
    stub.recorder("make", "");
    stub.buildall("--resume").succeeds();
    assert!(!cleans(&stub));
}

#[test]
fn build_switches_the_type_and_says_what_that_overwrites() {
    let stub = Stub::new();
    stub.buildall("-notests -ninja").succeeds();
    stub.calls();
    let run = stub.buildall("build -asan impalad").succeeds();
    run.says("overwrites the DEBUG build's objects and its programs in be/build/debug");
    let calls = stub.calls();
    assert!(calls[0].contains("=ADDRESS_SANITIZER -GNinja"), "{calls:?}");
    stub.buildall("build impalad -asan")
        .succeeds()
        .never_says("overwrites");
    stub.buildall("build impalad").succeeds();
    assert_eq!(stub.called(), ["ninja", "ninja"]);
    let run = stub.buildall("plan build -release").succeeds();
    run.says("ADDRESS_SANITIZER build's objects")
        .never_says("its programs");
    stub.buildall("build -asan -tsan")
        .exits(2)
        .says("different build types");
    stub.buildall("build -asna")
        .exits(2)
        .says("did you mean -asan?");
}
