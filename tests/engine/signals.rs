//! Ctrl-C and its kin: what stops, and what lives on.

use std::os::unix::process::CommandExt;
use std::process::Child;

use rustix::process::Signal;

use crate::support::process::{is_alive, is_suspended, signal, try_signal};
use crate::support::stub::Stub;
use crate::support::{Outcome, wait_until, write};

/// Waits for a script to write a pid into the checkout's `file`.
fn pid_in(stub: &Stub, file: &str) -> u32 {
    let read = || {
        let text = std::fs::read_to_string(stub.file(file)).ok()?;
        text.trim().parse().ok()
    };
    wait_until("the pid is written", || read().is_some());
    read().unwrap()
}

fn end_with(run: Child, ending: Signal) -> Outcome {
    signal(run.id(), ending);
    run.wait_with_output().unwrap().into()
}

#[test]
fn an_interrupt_stops_a_step_with_all_its_children() {
    for interrupt in [Signal::INT, Signal::TERM] {
        let stub = Stub::new();
        stub.recorder(
            "make",
            "(sleep 600 & echo $! > orphan); trap '' INT TERM; sleep 600 & echo $! > stubborn; wait",
        );
        let run = stub.buildall("").spawn();
        let children = [pid_in(&stub, "orphan"), pid_in(&stub, "stubborn")];
        let outcome = end_with(run, interrupt);
        assert_eq!(outcome.status, Some(130));
        outcome.says("stopped build").says("--resume");
        wait_until("the children are gone", || {
            !children.into_iter().any(is_alive)
        });
        assert_eq!(stub.called().last().unwrap(), "make");
        assert!(!stub.file("logs/extra_junit_xml_logs").exists());
    }
}

#[test]
fn services_outlive_an_interrupt_whichever_step_started_them() {
    let stub = Stub::new();
    // Each daemon keeps the launcher's output open, and the step must end all the same.
    stub.recorder("testdata/bin/run-all.sh", "sleep 600 & echo $! > earlier");
    stub.recorder(
        "bin/run-all-tests.sh",
        "(sleep 600 & echo $! > own); sleep 600 & echo $! > test; wait",
    );
    let run = stub.buildall("").spawn();
    let [earlier, own, test] = ["earlier", "own", "test"].map(|file| pid_in(&stub, file));
    assert_eq!(end_with(run, Signal::INT).status, Some(130));
    wait_until("the test is gone", || !is_alive(test));
    let alive = [earlier, own].map(is_alive);
    // They do not hold the checkout's lock either.
    let next = stub.buildall("-noclean -notests").run();
    for daemon in [earlier, own] {
        let _ = try_signal(daemon, Signal::KILL);
    }
    assert_eq!((alive, next.status), ([true, true], Some(0)));
}

#[test]
fn make_does_not_go_on_after_buildall_is_killed() {
    let stub = Stub::new();
    write(stub.file("toolchain/packages/gcc/bin/gcc"), "");
    stub.recorder(
        "make",
        "[[ -e make ]] || { echo $$ > make; exec sleep 600; }",
    );
    let run = stub.buildall("-notests").spawn();
    let make = pid_in(&stub, "make");
    end_with(run, Signal::KILL);
    wait_until("make is gone", || !is_alive(make));

    stub.calls();
    stub.buildall("--resume").succeeds();
    assert_eq!(stub.called(), ["make"]);
}

#[test]
fn the_next_run_ends_a_killed_runs_workers_and_no_other_process() {
    let stub = Stub::new();
    let daemon = |name: &str| format!("(exec -a {name} sleep 600) >/dev/null 2>&1 & echo $! >");
    stub.recorder("testdata/bin/run-all.sh", daemon("other") + "earlier");
    // make lets its compilers finish, and ninja gives each a process group of its own.
    stub.recorder(
        "bin/run-all-tests.sh",
        daemon("impalad") + "service; set -m; (trap '' TERM; sleep 600) & echo $! > worker; wait",
    );
    let run = stub.buildall("").spawn();
    let [earlier, service, worker] = ["earlier", "service", "worker"].map(|it| pid_in(&stub, it));
    let mut bystander = stub.program("sleep").arg("600").spawn();
    end_with(run, Signal::KILL);
    assert!(is_alive(worker));

    stub.recorder(
        "make",
        format!("! grep -qs 'State:.S' /proc/{worker}/status || exit 1"),
    );
    let next = stub.buildall("build").run();
    let alive = [earlier, service, bystander.id(), worker].map(is_alive);
    for daemon in [earlier, service, bystander.id()] {
        let _ = try_signal(daemon, Signal::KILL);
    }
    bystander.wait().unwrap();
    next.says("of a killed run's processes");
    assert_eq!((alive, next.status), ([true, true, true, false], Some(0)));
}

#[test]
fn a_copy_of_a_busy_checkout_leaves_the_originals_workers_alone() {
    let stub = Stub::new();
    stub.recorder(
        "make",
        "echo $$ > make; until [[ -e go ]]; do sleep 0.05; done",
    );
    let run = stub.buildall("-notests").spawn();
    pid_in(&stub, "make");
    wait_until("make is noted", || {
        stub.file(format!(".buildall/workers/{}.json", pid_in(&stub, "make")))
            .exists()
    });
    stub.program("cp").args(["-a", ".", "../copy"]).succeeds();
    stub.buildall("-C ../copy deps").succeeds();
    write(stub.file("go"), "");
    assert!(run.wait_with_output().unwrap().status.success());
}

#[test]
fn a_daemon_can_still_write_to_its_launchers_output_after_the_run() {
    let stub = Stub::new();
    stub.recorder(
        "testdata/bin/run-all.sh",
        "(until [[ -e go ]]; do sleep 0.05; done; seq 100000 && touch survived) &",
    );
    stub.buildall("-skiptests -start_minicluster").succeeds();
    write(stub.file("go"), "");
    wait_until("the daemon has written", || stub.file("survived").exists());
}

#[test]
fn ctrl_z_suspends_a_step_with_its_children_until_the_run_is_continued() {
    let stub = Stub::new();
    // As under ninja, the compiler has a process group of its own.
    stub.recorder(
        "make",
        "set -m; sleep 600 & echo $! > compiler; set +m; echo $$ > make
        until [[ -e go ]]; do sleep 0.05; done; kill $(<compiler)",
    );
    // As a shell starts a job, however the tests themselves were started.
    let mut job = stub.program("env").args([
        "--default-signal=TSTP",
        env!("CARGO_BIN_EXE_buildall"),
        "-notests",
    ]);
    job.0.process_group(0);
    let run = job.spawn();
    let buildall = run.id();
    let all = [buildall, pid_in(&stub, "make"), pid_in(&stub, "compiler")];
    let suspended = || all.map(is_suspended);
    for _ in 0..2 {
        signal(buildall, Signal::TSTP);
        wait_until("all are suspended", || suspended() == [true; 3]);
        signal(buildall, Signal::CONT);
        wait_until("all go on", || suspended() == [false; 3]);
    }
    write(stub.file("go"), "");
    assert!(run.wait_with_output().unwrap().status.success());
}

#[test]
fn a_signal_that_would_be_ignored_without_buildall_stays_ignored() {
    for (start, ignored) in [
        ("exec nohup \"$0\" -notests", Signal::HUP),
        ("trap '' TSTP; exec \"$0\" -notests", Signal::TSTP),
        ("exec setsid --wait \"$0\" -notests", Signal::TSTP),
    ] {
        let stub = Stub::new();
        stub.recorder(
            "make",
            "echo $PPID > buildall; until [[ -e go ]]; do sleep 0.05; done; sleep 0.3",
        );
        let mut job = stub
            .program("bash")
            .args(["-c", start, env!("CARGO_BIN_EXE_buildall")]);
        job.0.process_group(0);
        let mut run = job.spawn();
        signal(pid_in(&stub, "buildall"), ignored);
        write(stub.file("go"), "");
        wait_until("the run ends", || run.try_wait().unwrap().is_some());
        assert!(run.wait().unwrap().success(), "{start}");
    }
}
