//! `buildall demo`: what it writes, what it refuses, and that it leaves nothing running.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};

use rustix::process::{Signal, geteuid};

use crate::support::process::signal;
use crate::support::sample::Sample;
use crate::support::{Outcome, git, wait_until, write, write_script};

const NOTHING: [&str; 0] = [];

#[track_caller]
fn assert_every_suite_passed(sample: &Sample) {
    for report in [
        "be_tests/aggregate-test.xml",
        "be_tests/thrift-test.xml",
        "fe_tests/TEST-sample.TableNameTest.xml",
        "fe_tests/TEST-sample.PlannerTest.xml",
        "fe_tests/TEST-sample.JdbcTest.xml",
        "ee_tests/results/TEST-impala-serial.xml",
        "ee_tests/results/TEST-impala-parallel.xml",
        "custom_cluster_tests/results/TEST-impala-custom-cluster.xml",
    ] {
        let xml = fs::read_to_string(sample.file("logs").join(report)).expect(report);
        assert!(xml.contains("<testcase "), "{report}: {xml}");
        assert!(
            !xml.contains("<failure") && !xml.contains("<error"),
            "{report}: {xml}"
        );
    }
}

#[test]
fn runs_from_nothing_to_passing_tests() {
    let sample = Sample::unwritten();
    // What a shell holds after sourcing a real checkout's configuration.
    let elsewhere = sample.path("impala");
    write(elsewhere.join("logs/keep"), "");
    let demo = sample
        .demo("")
        .env("IMPALA_HOME", &elsewhere)
        .env("IMPALA_LOGS_DIR", elsewhere.join("logs"))
        .env("IMPALA_TOOLCHAIN", elsewhere.join("toolchain"));

    demo.succeeds()
        .says("It is not Impala")
        .says("The demo passed");

    assert_every_suite_passed(&sample);
    assert_eq!(sample.processes(), NOTHING);
    assert_eq!(git(&sample.root, &["status", "--porcelain"]), "");
    assert!(elsewhere.join("logs/keep").exists() && !elsewhere.join("toolchain").exists());
}

#[test]
fn refuses_a_directory_that_holds_something_else() {
    let sample = Sample::unwritten();
    write(sample.file("thesis.tex"), "");
    sample.demo("").exits(2).says("is not a sample");
    assert_eq!(fs::read_dir(&sample.root).unwrap().count(), 1);

    sample
        .buildall("demo sample/thesis.tex")
        .exits(2)
        .says("new or empty directory");
    sample
        .buildall("demo")
        .arg("a b")
        .exits(2)
        .says("has ' ' in it");
    assert!(!sample.path("a b").exists());
}

#[test]
fn preparing_again_keeps_edits_and_ports() {
    let sample = Sample::build_only();
    let base = sample.var("SAMPLE_PORT_BASE");
    write(sample.file("README.md"), "mine");

    sample.demo("--prepare --build-only").succeeds();

    assert_eq!(
        git(&sample.root, &["status", "--porcelain"]),
        " M README.md\n"
    );
    assert_eq!(sample.var("SAMPLE_PORT_BASE"), base);
    assert_ne!(Sample::build_only().var("SAMPLE_PORT_BASE"), base);
}

/// A sample whose first step starts PostgreSQL and a daemon, and goes on with `then`.
fn with_services_that_start_early(then: &str) -> Sample {
    let sample = Sample::with_cluster();
    let script = format!(
        "set -e
        . testdata/bin/daemons.sh
        start_daemon zookeeper logs/zookeeper.out setsid sleep 600
        testdata/bin/run-postgres.sh
        touch started
        {then}"
    );
    write_script(sample.file("bin/clean.sh"), script);
    sample
}

#[test]
fn a_failure_leaves_nothing_running() {
    let sample = with_services_that_start_early("exit 1");
    sample.demo("").exits(1).says("the demo failed");
    assert!(sample.file("started").exists());
    assert_eq!(sample.processes(), NOTHING);
}

#[test]
fn ctrl_c_leaves_nothing_running() {
    let sample = with_services_that_start_early("sleep 600");
    let demo = sample.demo("").spawn();
    wait_until("the services run", || sample.file("started").exists());
    assert!(
        sample
            .processes()
            .iter()
            .any(|line| line.contains("postgres"))
    );

    signal(demo.id(), Signal::INT);

    let outcome = Outcome::from(demo.wait_with_output().unwrap());
    assert_eq!(outcome.status, Some(130), "{}", outcome.all());
    assert_eq!(sample.processes(), NOTHING);
}

/// Root runs the demo as `daemon`, a user that every Debian has. Anyone else is ordinary already.
#[test]
#[ignore = "slow"]
fn runs_as_an_ordinary_user_with_an_empty_home() {
    const DAEMON: u32 = 1;
    let mut sample = Sample::unwritten();
    let (home, binary) = (sample.path("home"), sample.path("buildall"));
    let mut command = vec![binary.to_str().unwrap(), "demo"];
    // The build directory may be closed to other users.
    sample
        .program("cp")
        .arg(env!("CARGO_BIN_EXE_buildall"))
        .arg(&binary)
        .succeeds();
    fs::set_permissions(&binary, PermissionsExt::from_mode(0o755)).unwrap();
    fs::create_dir(&sample.root).unwrap();
    if geteuid().is_root() {
        for dir in [&home, &sample.root] {
            chown(dir, Some(DAEMON), Some(DAEMON)).unwrap();
        }
        command.splice(..0, ["setpriv", "--reuid=1", "--regid=1", "--clear-groups"]);
        sample.set("USER", "daemon").set("PATH", "/usr/bin:/bin");
    }
    // Java takes the home directory from the password file.
    let options = format!("-XX:TieredStopAtLevel=1 -Duser.home={}", home.display());
    sample
        .set("MAVEN_OPTS", options)
        .set("CCACHE_DIR", home.join("ccache"));

    sample
        .program(command[0])
        .args(&command[1..])
        .arg(&sample.root)
        .succeeds();

    assert_every_suite_passed(&sample);
    assert_eq!(sample.processes(), NOTHING);
}
