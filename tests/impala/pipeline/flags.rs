//! Flags and variables: what is refused, what is warned of, and what children get.

use crate::support::stub::Stub;
use crate::support::write;

#[test]
fn conflicts_and_bad_values_are_refused_before_anything_happens() {
    let stub = Stub::new();
    for (args, variable, message) in [
        (
            "-asan -release",
            None,
            "-release and -asan ask for different build types",
        ),
        (
            "-asan",
            Some("CMAKE_BUILD_TYPE=Release"),
            "CMAKE_BUILD_TYPE=Release and -asan",
        ),
        ("-nocelan", None, "did you mean -noclean?"),
        ("--nocelan", None, "--noclean"),
        (
            "-snapshot_file gone.tar.gz",
            None,
            "there is no file gone.tar.gz",
        ),
        ("-snapshot_file bin", None, "there is no file bin"),
        (
            "",
            Some("CMAKE_BUILD_TYPE=Relese"),
            "did you mean `RELEASE`?",
        ),
        (
            "",
            Some("IMPALA_BUILD_THREADS=many"),
            "IMPALA_BUILD_THREADS is \"many\"",
        ),
        (
            "",
            Some("EXPLORATION_STRATEGY=all"),
            "core, pairwise, exhaustive",
        ),
        (
            "-testdata",
            Some("TARGET_FILESYSTEM=s3"),
            "-metastore_snapshot_file",
        ),
        ("-noclean build", None, "cannot stand before a command"),
        ("--from test --until build", None, "leave no stage"),
        ("--timeout soon", None, "not a length of time"),
        ("--timeout biuld=1h", None, "did you mean `build`?"),
    ] {
        let mut run = stub.buildall(args);
        run.0
            .envs(variable.and_then(|variable| variable.split_once('=')));
        run.exits(2).says(message);
    }
    assert_eq!(stub.calls(), [""; 0]);
    assert!(!stub.file(".buildall/runs/1").exists() && !stub.file("logs").exists());
}

#[test]
fn a_flag_that_the_checkout_lacks_is_refused_by_name() {
    let stub = Stub::new();
    write(
        stub.file("buildall.sh"),
        "    -noclean)\n    -so|-debug_noopt)\n  echo \"[-package]\"\n",
    );
    stub.buildall("plan -debug_noopt").succeeds();
    stub.buildall("plan -package")
        .exits(2)
        .says("this checkout's buildall.sh has no -package");
}

#[test]
fn each_ignored_flag_gets_a_warning() {
    let stub = Stub::new();
    for (flags, ignored) in [
        ("-release_and_debug -asan", &["-asan"][..]),
        (
            "-fe_only -start_impala_cluster -format -cmake_only",
            &["-start_impala_cluster", "-format", "-cmake_only"],
        ),
        ("-cmake_only -release_and_debug", &["-release_and_debug"]),
        ("-make -ninja -make", &["-ninja"]),
        ("-testexhaustive -testpairwise", &["-testexhaustive"]),
        ("-skiptests -testpairwise", &["-testpairwise"]),
        ("-notests -notests -so -release -codecoverage", &[]),
    ] {
        let stderr = stub.buildall(&format!("plan {flags}")).succeeds().stderr;
        let warned: Vec<&str> = stderr
            .lines()
            .map(|line| line.split(' ').nth(1).unwrap())
            .collect();
        assert_eq!(warned, ignored, "{flags}");
    }
    let run = stub
        .buildall("-notests -codecoverage")
        .env("CMAKE_BUILD_TYPE", "RELEASE");
    run.succeeds().says("-codecoverage is ignored");
}

#[test]
fn one_dash_or_two_mean_the_same() {
    let stub = Stub::new();
    write(stub.file("-noclean"), "a file with an awkward name");
    let plan = |args| stub.buildall(args).succeeds().stdout;
    let single = plan("plan -so -format_cluster -snapshot_file=./-noclean -debug");
    assert_eq!(
        single,
        plan("-C . plan --build_shared_libs --format-cluster --snapshot_file ./-noclean -v")
    );
    assert!(single.contains("clean.sh"));
    assert!(plan("-help").contains("Examples:"));
    assert_eq!(plan("exec -- echo -noclean"), "-noclean\n");
}

#[test]
fn children_get_the_variables_that_buildall_sh_exports() {
    let stub = Stub::new();
    // The local configuration is sourced by buildall.sh, so it needs no `export`.
    write(
        stub.file("bin/impala-config-local.sh"),
        "IMPALA_MAKE_FLAGS='-k 0'",
    );
    stub.buildall("-notests -full_tsan -ninja").succeeds();
    let calls = stub.take_calls();
    assert_eq!(
        calls.last().unwrap().line,
        "ninja -j8 -k 0 notests_all_targets"
    );
    for call in calls {
        assert_eq!(call.dir, "$IMPALA_HOME");
        for variable in ["MAKE_CMD=ninja", "TSAN_FULL=1", "DEBUG_NOOPT="] {
            assert!(
                call.env.iter().any(|entry| entry == variable),
                "{variable}: {call:?}"
            );
        }
    }
    let link = stub.file("be/Testing/Temporary").read_link().unwrap();
    assert_eq!(link, stub.file("logs/be_tests"));
    assert!(link.is_dir());
}

#[test]
fn maven_gets_update_until_a_java_build_has_succeeded() {
    let stub = Stub::new();
    let updates = |number: &str, status| {
        stub.buildall("-noclean -fe_only")
            .env("CDP_BUILD_NUMBER", number)
            .exits(status);
        stub.take_calls()
            .last()
            .unwrap()
            .env
            .iter()
            .any(|entry| entry.ends_with(" -U"))
    };
    assert!(updates("1", 0));
    assert!(!updates("1", 0));
    stub.recorder("make", "exit 2");
    assert!(updates("2", 1));
    stub.recorder("make", "");
    assert!(updates("2", 0));
    assert!(!updates("2", 0));
    assert_eq!(std::fs::read_to_string(stub.file(".cdp")).unwrap(), "2\n");
}

#[test]
fn a_kerberized_cluster_gets_the_kdc_environment_and_no_tests() {
    let stub = Stub::new();
    write(
        stub.file("bin/impala-config-local.sh"),
        "export IMPALA_KERBERIZE=true",
    );
    write(
        stub.file("testdata/bin/minikdc_env.sh"),
        "export MINIKDC_REALM=EXAMPLE.COM",
    );
    stub.buildall("").exits(2).says("add -skiptests");
    stub.buildall("-skiptests -testdata").exits(2);
    stub.buildall("-skiptests -start_minicluster")
        .succeeds()
        .says("eval \"$(buildall env)\"");
    let run_all = stub.take_calls().pop().unwrap();
    assert!(
        run_all.env.contains(&"MINIKDC_REALM=EXAMPLE.COM".into()),
        "{run_all:?}"
    );
}

#[test]
fn a_coverage_build_keeps_its_notes() {
    let stub = Stub::new();
    stub.recorder(
        "make",
        "mkdir -p be/src/util; cat CMakeCache.txt > be/src/util/a.cc.gcno",
    );
    stub.buildall("-notests -release_and_debug -codecoverage")
        .succeeds();
    for (dir, build_type) in [
        ("gcov_release", "COVERAGE_RELEASE"),
        ("gcov_debug", "COVERAGE_DEBUG"),
    ] {
        let notes = std::fs::read_to_string(stub.file(dir).join("be/src/util/a.cc.gcno")).unwrap();
        assert!(notes.contains(build_type), "{notes}");
    }
}
