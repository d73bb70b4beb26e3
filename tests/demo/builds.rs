//! Every kind of build, for real, with make and with ninja.

use std::fs;

use crate::support::git;
use crate::support::sample::Sample;

const UNIT_TESTS: &str = "ctest --output-on-failure";

/// What the last configure recorded, and the directory that be/build/latest leads to.
#[track_caller]
fn assert_configured(sample: &Sample, build_type: &str, directory: &str) {
    let recorded = fs::read_to_string(sample.file(".cmake_build_type")).unwrap();
    assert_eq!(recorded.lines().next(), Some(build_type));
    assert!(
        sample
            .file("be/build/latest")
            .read_link()
            .unwrap()
            .ends_with(directory)
    );
}

#[track_caller]
fn assert_runs(sample: &Sample, directory: &str) {
    let head = git(&sample.root, &["rev-parse", "HEAD"]);
    let daemon = sample.file(format!("be/build/{directory}/service/catalogd"));
    sample
        .program(daemon)
        .arg("-version")
        .succeeds()
        .says(head.trim());
}

/// One checkout goes through the types, as a developer's does.
fn builds_every_type(generator: &str, build_file: &str) {
    let mut sample = Sample::build_only();
    // The bugs are in every build, and only the sanitizers may notice.
    sample.set("SAMPLE_PLANT_BUG", "true");
    let build = |flags: &str| sample.buildall(&format!("{generator} {flags}")).succeeds();

    build("-notests -release_and_debug");
    assert!(sample.file(build_file).exists());
    assert!(sample.file("fe/target/sample-frontend.jar").exists());
    assert!(!sample.file("be/build/debug/exec/aggregate-test").exists());
    assert_configured(&sample, "DEBUG", "debug");
    assert_runs(&sample, "release");
    assert_runs(&sample, "debug");

    for (flags, build_type, directory) in [
        ("", "DEBUG", "debug"),
        ("-release", "RELEASE", "release"),
        ("-codecoverage", "CODE_COVERAGE_DEBUG", "debug"),
    ] {
        build(&format!("-noclean -skiptests {flags}"));
        assert_configured(&sample, build_type, directory);
        sample
            .shell(UNIT_TESTS)
            .succeeds()
            .says("0 tests failed out of 4");
    }
    assert!(
        sample
            .file("gcov_debug/be/src/exec/CMakeFiles/Exec.dir/aggregate.cc.gcno")
            .exists()
    );

    for (flag, build_type, finding) in [
        ("-asan", "ADDRESS_SANITIZER", "heap-buffer-overflow"),
        ("-ubsan", "UBSAN", "signed integer overflow"),
    ] {
        build(&format!("-noclean -skiptests {flag}"));
        assert_configured(&sample, build_type, "debug");
        sample
            .shell(UNIT_TESTS)
            .run()
            .says(finding)
            .says("1 tests failed out of 4");
    }
    assert_eq!(git(&sample.root, &["status", "--porcelain"]), "");
}

#[test]
#[ignore = "slow"]
fn make_builds_every_type() {
    builds_every_type("-make", "Makefile");
}

#[test]
#[ignore = "slow"]
fn ninja_builds_every_type() {
    builds_every_type("-ninja", "build.ninja");
}

#[test]
#[ignore = "slow"]
fn packages_hold_what_was_built() {
    let sample = Sample::build_only();
    sample
        .buildall("-notests -ninja -package -udf_devel_package")
        .succeeds();
    let list = |name: &str| {
        sample
            .shell(&format!("tar -tzf package/build/{name}-*.tar.gz"))
            .succeeds()
    };
    list("impala-sample")
        .says("sbin/impalad")
        .says("lib/sample-frontend.jar");
    list("impala-udf-devel")
        .says("udf.h")
        .says("libImpalaUdf.a");
}

#[test]
#[ignore = "slow"]
fn shared_libraries_are_linked_dynamically() {
    let sample = Sample::build_only();
    sample.buildall("-notests -ninja -so").succeeds();
    sample
        .shell("ldd be/build/latest/service/impalad")
        .succeeds()
        .says("libExec.so");
    assert_runs(&sample, "debug");
}
