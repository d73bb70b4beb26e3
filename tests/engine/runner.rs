//! What every command that changes anything gets from the one driver.

use std::fs::read_to_string;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{FileTypeExt, symlink};

use crate::support::stub::Stub;
use crate::support::{wait_until, write};

/// Each command, and a step of its plan.
const CHANGING: [(&str, &str); 10] = [
    ("-notests", "clean"),
    ("build impalad", "build"),
    ("test", "test"),
    ("deps", "toolchain"),
    ("deps toolchain --refresh", "refresh"),
    ("deps lock", "lock"),
    ("cluster stop", "stop-cluster"),
    ("mirror sync ../mirror --only toolchain", "sync"),
    ("mirror use none", "choose"),
    ("cache prune", "prune"),
];

#[test]
fn each_has_a_plan_which_changes_nothing() {
    let stub = Stub::new();
    for (command, step) in CHANGING {
        let plan = stub.buildall(&format!("plan --json {command}")).succeeds();
        let plan = plan.json();
        assert_eq!(plan["version"], 1);
        let steps = plan["steps"].as_array().unwrap();
        assert!(steps.iter().any(|it| it["id"] == step), "{command}: {plan}");
    }
    assert_eq!(stub.calls(), [""; 0]);
    for made in [
        "impala/.buildall/runs",
        "impala/toolchain.toml",
        "mirror",
        "home/.config",
    ] {
        assert!(!stub.path(made).exists(), "{made}");
    }
}

#[test]
fn each_writes_its_steps_as_junit() {
    let stub = Stub::new();
    for (command, step) in CHANGING {
        stub.buildall(&format!("{command} --junit ../steps.xml"))
            .run();
        let xml = read_to_string(stub.path("steps.xml")).unwrap();
        assert!(
            xml.contains(&format!("<testcase name=\"{step}\"")),
            "{command}: {xml}"
        );
    }
}

#[test]
fn a_command_without_a_plan_is_not_run_by_plan() {
    let stub = Stub::new();
    for command in [
        "exec touch ran",
        "man ran",
        "doctor",
        "cluster status",
        "plan",
    ] {
        let refused = stub.buildall(&format!("plan {command}")).exits(2);
        refused.says("has no plan");
    }
    assert!(!stub.file("ran").exists());
}

#[test]
fn the_demo_has_a_plan_which_writes_no_sample() {
    let stub = Stub::new();
    for (command, steps) in [("demo ran", 2), ("demo --prepare ran", 1), ("demo", 2)] {
        let plan = stub.buildall(&format!("plan --json {command}")).succeeds();
        assert_eq!(plan.json()["steps"].as_array().unwrap().len(), steps);
    }
    assert!(!stub.file("ran").exists());
    stub.buildall("plan demo bin").exits(2).says("is not empty");
}

#[test]
fn with_wait_a_second_command_queues_and_is_planned_afterwards() {
    let stub = Stub::new();
    stub.recorder(
        "cmake",
        "touch waiting; until [[ -e go ]]; do sleep 0.05; done",
    );
    let first = stub.buildall("-cmake_only -ninja").spawn();
    wait_until("cmake runs", || stub.file("waiting").exists());
    stub.buildall("build").exits(1).says("--wait");

    let mut second = stub.buildall("build --wait").spawn();
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
    let line = said.next().unwrap().unwrap();
    assert!(
        line.starts_with(&format!("waiting for pid {}", first.id())),
        "{line}"
    );
    write(stub.file("go"), "");
    assert!(first.wait_with_output().unwrap().status.success());
    assert!(second.wait().unwrap().success());
    let expected = ["bin/clean.sh", "cmake", "bin/gen_build_version.py", "ninja"];
    assert_eq!(stub.called(), expected);
}

#[test]
fn an_output_that_is_a_pipe_a_device_or_a_link_is_written_through() {
    let stub = Stub::new();
    for (command, mark) in [
        ("build --junit", "<testsuites"),
        ("report run --html", "<html"),
    ] {
        let write_to = |path: &str| stub.buildall(&format!("{command} {path}")).succeeds();
        write_to("/dev/stdout").says(mark);

        let dir = tempfile::tempdir_in(stub.path("")).unwrap();
        let path = |name| dir.path().join(name).display().to_string();
        stub.program("mkfifo").arg(path("pipe")).succeeds();
        let reader = stub.program("cat").arg(path("pipe")).spawn();
        write_to(&path("pipe"));
        let read = reader.wait_with_output().unwrap().stdout;
        assert!(String::from_utf8(read).unwrap().contains(mark));
        let kind = |name| std::fs::symlink_metadata(path(name)).unwrap().file_type();
        assert!(kind("pipe").is_fifo());

        symlink("not-yet", path("link")).unwrap();
        write(path("original"), "old");
        std::fs::hard_link(path("original"), path("twin")).unwrap();
        for (link, target) in [("link", "not-yet"), ("twin", "original")] {
            write_to(&path(link));
            assert!(read_to_string(path(target)).unwrap().contains(mark));
        }
        assert!(kind("link").is_symlink());
    }
}
