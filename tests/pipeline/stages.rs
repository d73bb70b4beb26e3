//! Stages as separate jobs, and --resume.

use crate::support::stub::Stub;
use crate::support::write;

const FLAGS: &str = "-format -testdata -release_and_debug -package -start_impala_cluster";

fn stub() -> Stub {
    let stub = Stub::new();
    write(stub.file("toolchain/packages/gcc/bin/gcc"), "");
    stub
}

fn one_run() -> Vec<String> {
    let stub = stub();
    stub.buildall(FLAGS).succeeds();
    stub.calls()
}

#[test]
fn separate_jobs_make_the_calls_of_one_run() {
    let each_stage = "clean deps configure build package cluster data test impala";
    for jobs in [
        [
            "--until deps",
            "--only configure,build,package",
            "--from cluster",
        ]
        .map(String::from)
        .to_vec(),
        ["--skip test,impala --skip data", "--from data"]
            .map(String::from)
            .to_vec(),
        each_stage
            .split(' ')
            .map(|stage| format!("--only {stage}"))
            .collect(),
    ] {
        let stub = stub();
        for job in &jobs {
            stub.buildall(&format!("{FLAGS} {job}")).succeeds();
        }
        assert_eq!(stub.calls(), one_run(), "{jobs:?}");
    }
}

#[test]
fn a_missing_input_names_the_stage_that_makes_it() {
    let stub = Stub::new();
    stub.buildall("--from configure")
        .exits(2)
        .says("needs the toolchain")
        .says("--only deps");
    write(stub.file("toolchain/packages/gcc/bin/gcc"), "");
    stub.buildall("--only build")
        .exits(2)
        .says("stage configure makes that");
    stub.buildall("-format --from cluster")
        .exits(2)
        .says("stage build makes that");
    assert_eq!(stub.calls(), [""; 0]);

    stub.buildall("--only configure").succeeds();
    stub.buildall("--only build -release")
        .exits(2)
        .says("configured for these flags");
    stub.buildall("--only clean,build")
        .exits(2)
        .says("stage configure makes that");
    stub.buildall("-notests --only test")
        .succeeds()
        .says("nothing to do");
}

#[test]
fn resuming_after_any_step_ends_as_one_run_does() {
    let whole = one_run();
    let mut names: Vec<&str> = whole
        .iter()
        .map(|call| call.split(' ').next().unwrap())
        .collect();
    names.sort_unstable();
    names.dedup();
    // A failure of kill-all.sh is ignored, as in buildall.sh.
    for name in names
        .into_iter()
        .filter(|name| !name.ends_with("kill-all.sh"))
    {
        let stub = stub();
        stub.recorder(name, "[[ -e ../mended ]] || exit 1");
        stub.buildall(FLAGS).exits(1);
        let mut calls = stub.calls();
        let failed = calls.pop().unwrap();
        stub.buildall("--resume").exits(1);
        assert_eq!(
            stub.calls(),
            [failed],
            "only the failed step is tried again"
        );

        write(stub.path("mended"), "");
        stub.buildall("--resume").dir(stub.file("bin")).succeeds();
        calls.extend(stub.calls());
        assert_eq!(calls, whole, "after a failure of {name}");
        stub.buildall("--resume").exits(2).says("succeeded");
    }
}

#[test]
fn a_resume_that_fails_early_does_not_forget_what_was_finished() {
    let stub = stub();
    stub.recorder("bin/run-all-tests.sh", "[[ -e ../mended ]] || exit 1");
    stub.buildall("-format -testdata").exits(1);
    // The log directories come before the format, and cannot be made now.
    std::fs::remove_dir_all(stub.file("logs/cluster")).unwrap();
    write(stub.file("logs/cluster"), "");
    stub.buildall("--resume")
        .exits(1)
        .says("step log-dirs failed");

    std::fs::remove_file(stub.file("logs/cluster")).unwrap();
    write(stub.path("mended"), "");
    stub.buildall("build").succeeds();
    stub.calls();
    stub.buildall("--resume").succeeds();
    assert_eq!(stub.called(), ["bin/run-all-tests.sh"]);
}

#[test]
fn a_build_mended_by_a_variable_is_configured_again() {
    let stub = stub();
    stub.recorder("make", "[[ ${IMPALA_LINKER-} == mold ]] || exit 1");
    stub.buildall("-notests").exits(1);
    stub.calls();
    stub.buildall("--resume")
        .env("IMPALA_LINKER", "mold")
        .succeeds();
    assert_eq!(stub.called(), ["cmake", "make"]);
}

#[test]
fn resume_needs_a_failed_run_and_no_flags() {
    let stub = stub();
    stub.buildall("--resume").exits(2).says("has had no run");
    stub.buildall("--resume -noclean")
        .exits(2)
        .says("give it alone");
}
