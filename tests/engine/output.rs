//! What a run prints: for a terminal, a log, a program and GitHub.

use std::fs::read_to_string;

use serde_json::Value;

use crate::support::stub::Stub;
use crate::support::{Run, write};

const BUILDALL: &str = env!("CARGO_BIN_EXE_buildall");

/// Runs a shell command on a pseudo-terminal, whose screen becomes its standard output.
fn on_terminal(stub: &Stub, command: &str) -> Run {
    let command = format!("stty cols 120 rows 40; {command}");
    stub.program("script")
        .args(["-qec", &command, "/dev/null"])
        .env("TERM", "xterm")
        .env("SHELL", "/bin/sh")
}

#[test]
fn a_log_gets_plain_lines_on_standard_error() {
    let stub = Stub::new();
    stub.recorder("make", "echo '[ 45%] Building a.o'");
    let outcome = stub.buildall("-notests").succeeds();
    assert_eq!(outcome.stdout, "");
    outcome
        .says("   start build\n")
        .says("build: 45%")
        .says("    done build (")
        .says("finished in");
    outcome.never_says("\x1b").never_says("Building a.o");
    stub.buildall("-notests -v")
        .succeeds()
        .says("$ make -j8")
        .says("Building a.o");
}

#[test]
fn a_terminal_gets_live_percentages_and_colour_unless_told_not_to() {
    let stub = Stub::new();
    stub.recorder("ninja", "echo '[21/50] Linking impalad'; sleep 1");
    let command = format!("{BUILDALL} -notests -ninja");
    on_terminal(&stub, &command)
        .succeeds()
        .says(" 42%")
        .says("Linking impalad")
        .says("\x1b[32m");
    let screen = on_terminal(&stub, &command).env("NO_COLOR", "1").succeeds();
    screen.says(" 42%");
    assert!(
        !regex::Regex::new("\x1b\\[[0-9;]*m")
            .unwrap()
            .is_match(&screen.stdout)
    );
}

#[test]
fn quiet_prints_only_warnings_and_errors() {
    let stub = Stub::new();
    let stderr = stub
        .buildall("-notests -ninja -make --quiet")
        .succeeds()
        .all();
    assert!(
        stderr.lines().all(|line| line.starts_with("warning: ")),
        "{stderr}"
    );
    assert!(stderr.contains("-ninja is ignored"));
    stub.recorder("make", "exit 1");
    stub.buildall("-notests --quiet")
        .exits(1)
        .says("step build failed")
        .never_says("start");
}

#[test]
fn a_quiet_step_has_a_heartbeat() {
    let stub = Stub::new();
    stub.configure("[output]\nheartbeat_seconds = 1");
    stub.recorder("make", "echo Linking impalad; sleep 2.5");
    stub.buildall("-notests")
        .succeeds()
        .says(" running build (")
        .says("): Linking impalad");
}

#[test]
fn json_is_a_stream_of_versioned_events() {
    let stub = Stub::new();
    stub.recorder(
        "make",
        "echo '[ 10%] a'; echo 'a.cc:1:1: error: no'; exit 2",
    );
    let stdout = stub.buildall("-notests --json").exits(1).stdout;
    let events: Vec<Value> = stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        events
            .iter()
            .all(|event| event["version"] == 1 && event["time"].is_string())
    );
    assert_eq!(events[0]["event"], "run_started");
    let of_build: Vec<&Value> = events
        .iter()
        .filter(|event| event["step"] == "build")
        .collect();
    let names: Vec<&str> = of_build
        .iter()
        .map(|event| event["event"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "step_started",
            "command",
            "progress",
            "progress",
            "progress_ended",
            "step_finished"
        ]
    );
    assert_eq!(of_build[5]["error"]["evidence"][0], "a.cc:1:1: error: no");
    let last = events.last().unwrap();
    assert_eq!(
        (&last["event"], &last["exit_status"]),
        (&"run_finished".into(), &1.into())
    );
}

#[test]
fn a_junit_file_covers_every_step() {
    let stub = Stub::new();
    stub.recorder("make", "exit 2");
    stub.buildall("--junit ../out/steps.xml").exits(1);
    let read = "import sys, xml.etree.ElementTree as E
for case in E.parse(sys.argv[1]).iter('testcase'): print(case.get('name'), *[c.tag for c in case])";
    let cases = stub
        .program("python3")
        .args(["-c", read, "../out/steps.xml"])
        .succeeds();
    cases
        .says("\nconfigure\n")
        .says("\nbuild error\n")
        .says("\ntest skipped\n");
}

#[test]
fn github_gets_groups_annotations_and_a_summary() {
    let stub = Stub::new();
    stub.recorder(
        "make",
        "echo '::error::forged'; echo 'a.cc:1:1: error: 100% <b>'; exit 2",
    );
    write(stub.path("summary.md"), "earlier\n");
    let run = stub.buildall("-notests").env("GITHUB_ACTIONS", "true");
    let outcome = run
        .env("GITHUB_STEP_SUMMARY", stub.path("summary.md"))
        .exits(1);
    outcome
        .says("::error title=buildall build::make exited with status 2%0A")
        .says("100%25 <b>");
    let group = regex::Regex::new(
        r"::group::build\n::stop-commands::(\w+)\n(?s:.*?)::error::forged\n.*\n::(\w+)::\n::endgroup::",
    );
    let found = group.unwrap().captures(&outcome.stderr).unwrap();
    assert_eq!(found[1], found[2]);
    let summary = read_to_string(stub.path("summary.md")).unwrap();
    assert!(
        summary.starts_with("earlier\n### buildall: failed"),
        "{summary}"
    );
    assert!(summary.contains("| configure | done |") && summary.contains("100% &lt;b&gt;"));
}

#[test]
fn a_closed_pipe_neither_panics_nor_stops_the_build() {
    let stub = Stub::new();
    for args in [
        "plan",
        "config",
        "completions bash",
        "env",
        "-notests --json",
        "-notests -v",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = stub.buildall(args);
        run.0.stdout(writer.try_clone().unwrap()).stderr(writer);
        run.succeeds();
    }
    assert_eq!(
        stub.called().iter().filter(|name| *name == "make").count(),
        2
    );
}

#[test]
fn output_that_is_lost_is_a_failure() {
    let stub = Stub::new();
    let mut run = stub.buildall("plan --json");
    run.0.stdout(std::fs::File::create("/dev/full").unwrap());
    run.exits(1).says("cannot write to standard output");
}
