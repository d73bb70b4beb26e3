//! What a failed step tells, and to whom.

use std::fs::read_to_string;

use crate::support::stub::Stub;
use crate::support::{Outcome, wait_until, write};

fn failing_make(output: &str, status: i32) -> (Stub, Outcome) {
    let stub = Stub::new();
    stub.recorder(
        "make",
        format!("printf '{}'; exit 2", output.replace('%', "%%")),
    );
    let outcome = stub.buildall("").exits(status);
    (stub, outcome)
}

#[test]
fn a_failure_shows_step_command_first_error_log_and_hint() {
    let noise = "[ 50%] Building\\n".repeat(30);
    let output = format!(
        "a.cc:1:1: warning: w\\nb.cc:7:3: error: <x> & y\\033[0m\\n{noise}make: *** [all] Error 2\\n"
    );
    let (stub, outcome) = failing_make(&output, 1);
    let log = stub.file(".buildall/runs/1/build.log");
    outcome
        .says("error: step build failed: make exited with status 2\n  $ make -j8\n  | b.cc:7:3: error: <x> & y\n")
        .says(format!("log: {}", log.display()))
        .says("hint: mend the cause, then go on with `buildall --resume`");
    assert!(
        read_to_string(log)
            .unwrap()
            .contains("a.cc:1:1: warning: w")
    );
    assert_eq!(
        stub.called().last().unwrap(),
        "make",
        "no service is touched after a failed build"
    );

    let reports = std::fs::read_dir(stub.file("logs/extra_junit_xml_logs")).unwrap();
    let [report] = &reports
        .map(|entry| entry.unwrap().path())
        .collect::<Vec<_>>()[..]
    else {
        panic!("one report is expected");
    };
    let name =
        regex::Regex::new(r"/generate_junitxml\.buildall\.build\.\d{8}_\d\d_\d\d_\d\d\.xml$");
    assert!(
        name.unwrap().is_match(report.to_str().unwrap()),
        "{report:?}"
    );
    let read =
        "import sys, xml.etree.ElementTree as E; print(E.parse(sys.argv[1]).find('.//error').text)";
    stub.program("python3")
        .args(["-c", read])
        .arg(report)
        .succeeds()
        .says("error: <x> & y");
}

#[test]
fn a_killed_linker_is_probably_out_of_memory_in_any_language() {
    for output in [
        "collect2: fatal error: ld terminated with signal 9 [Killed]\\n",
        "\\xd6\\xd0\\xce\\xc4\\ncollect2: 致命错误：ld terminated with signal 9 [已杀死]",
        "g++: fatal error: Killed signal terminated program cc1plus\\n",
    ] {
        failing_make(output, 1)
            .1
            .says("probably out of memory")
            .says("IMPALA_BUILD_THREADS");
    }
}

#[test]
fn children_keep_the_users_locale() {
    let stub = Stub::new();
    stub.recorder("make", "echo \"locale $LANG ${LC_ALL-unset}\"");
    stub.buildall("-notests -v")
        .env("LANG", "zh_CN.UTF-8")
        .succeeds()
        .says("locale zh_CN.UTF-8 unset");
}

#[test]
fn mavens_own_error_is_shown_and_a_failed_transfer_is_the_networks() {
    let ending = "[ERROR] -> [Help 1]\\n".repeat(20);
    let compile = "[ERROR] /fe/A.java:[3,1] cannot find symbol";
    failing_make(&format!("[INFO] BUILD FAILURE\\n{compile}\\n{ending}"), 1)
        .1
        .says(compile);
    let transfer = "[ERROR] Failed to execute goal on project fe: Could not transfer artifact a:b";
    failing_make(&format!("{transfer}\\n{ending}"), 3)
        .1
        .says(transfer)
        .says("mirror test");
}

#[test]
fn a_compile_error_is_not_blamed_on_a_download_that_recovered() {
    let output =
        "WARNING: Retrying (Retry(total=0)) after connection broken\\na.cc:1:1: error: no\\n";
    failing_make(output, 1).1.never_says("a download failed");
}

#[test]
fn a_missing_script_is_named() {
    let stub = Stub::new();
    std::fs::remove_file(stub.file("bin/clean.sh")).unwrap();
    stub.buildall("-notests")
        .exits(1)
        .says("cannot run clean.sh");
}

#[test]
fn a_second_run_is_told_who_holds_the_checkout() {
    let stub = Stub::new();
    stub.recorder(
        "make",
        "touch waiting; until [[ -e go ]]; do sleep 0.05; done",
    );
    let first = stub.buildall("-notests").spawn();
    wait_until("make runs", || stub.file("waiting").exists());
    stub.buildall("-noclean")
        .exits(1)
        .says(format!("pid {}", first.id()))
        .says(": buildall -notests");
    stub.buildall("plan").succeeds();
    write(stub.file("go"), "");
    assert!(first.wait_with_output().unwrap().status.success());
    stub.buildall("-notests").succeeds();
}

#[test]
fn a_step_that_overruns_is_stopped() {
    let stub = Stub::new();
    stub.recorder("make", "sleep 600");
    stub.configure("[timeouts]\ndefault = \"1h\"\nbuild = \"1h\"");
    stub.buildall("-notests --timeout build=1s")
        .exits(1)
        .says("step build failed: timed out after 1s")
        .says("--timeout build=TIME");
}

#[test]
fn only_the_last_runs_keep_their_logs() {
    let stub = Stub::new();
    stub.recorder("bin/clean.sh", "exit 1");
    stub.buildall("-notests").exits(1);
    for _ in 0..22 {
        stub.buildall("build").succeeds();
    }
    let kept = |run: u32| stub.file(format!(".buildall/runs/{run}")).exists();
    assert!(!kept(1) && !kept(3) && kept(4) && kept(23));
}
