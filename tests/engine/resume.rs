//! `--resume` means the last run, of whichever command, and nothing older.

use crate::support::stub::Stub;
use crate::support::{wait_until, write};

const CONFIGURE: &str = "bin/create-test-configuration.sh";

/// A checkout whose last run failed before it formatted the metastore.
fn with_a_failed_format() -> Stub {
    let stub = Stub::new();
    write(stub.file("toolchain/packages/gcc/bin/gcc"), "");
    stub.recorder("make", "[[ -e ../mended ]] || exit 1");
    stub.buildall("-format_metastore -skiptests").exits(1);
    stub.calls();
    stub
}

#[test]
fn it_names_the_run_its_age_and_what_it_will_destroy() {
    let stub = with_a_failed_format();
    let record = stub.file(".buildall/runs/1/run.json");
    let mut run: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&record).unwrap()).unwrap();
    let then = std::time::SystemTime::now() - std::time::Duration::from_secs(3 * 24 * 3600);
    run["started"] = humantime::format_rfc3339_seconds(then).to_string().into();
    write(record, run.to_string());

    for command in ["plan --resume", "--resume"] {
        let outcome = stub.buildall(command).run();
        outcome
            .says("resuming `buildall -format_metastore -skiptests`, which started 3 days ago")
            .says("step cluster-config is still to run, and destroys the metastore's database")
            .never_says("step clean");
    }
    assert_eq!(stub.called(), ["make"]);
}

#[test]
fn it_destroys_no_other_data_than_the_run_was_for() {
    let stub = with_a_failed_format();
    write(stub.path("mended"), "");
    for (variable, other) in [
        ("METASTORE_DB", "HMS_apache"),
        ("IMPALA_CLUSTER_NODES_DIR", "ec"),
    ] {
        (stub.buildall("--resume").env(variable, other).exits(2))
            .says("was for other data")
            .says(format!("now:  {variable}={other}"));
    }
    assert_eq!(stub.calls(), [""; 0]);
    stub.buildall("--resume").succeeds();
}

#[test]
fn a_later_command_that_failed_is_resumed_and_the_format_is_not() {
    let stub = with_a_failed_format();
    stub.buildall("build impalad").exits(1);
    stub.calls();
    write(stub.path("mended"), "");
    let resumed = stub.buildall("--resume").succeeds();
    resumed.says("resuming `buildall build impalad`");
    assert_eq!(stub.calls(), ["make -j8 impalad"]);
    stub.buildall("--resume")
        .exits(2)
        .says("the last run, `buildall build impalad`, succeeded");
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn a_record_that_cannot_be_read_is_not_passed_over() {
    for damage in [
        None,
        Some(""),
        Some("{\"version\": 1, \"invoc"),
        Some("{\"version\": 99}"),
    ] {
        let stub = with_a_failed_format();
        stub.buildall("build").exits(1);
        let record = stub.file(".buildall/runs/2/run.json");
        match damage {
            Some(text) => write(record, text),
            None => std::fs::remove_file(record).unwrap(),
        }
        stub.calls();
        stub.buildall("--resume").exits(2).says("cannot be read");
        assert_eq!(stub.calls(), [""; 0]);
    }
}

#[test]
fn a_command_that_is_killed_while_it_is_planned_is_the_last_run() {
    let stub = with_a_failed_format();
    let config = stub.file("bin/impala-config.sh");
    let text = std::fs::read_to_string(&config).unwrap();
    write(&config, "touch sourcing; exec sleep 600");
    let mut build = stub.buildall("build").spawn();
    wait_until("it is planned", || stub.file("sourcing").exists());
    build.kill().unwrap();
    build.wait().unwrap();

    write(config, text);
    write(stub.path("mended"), "");
    let resumed = stub.buildall("--resume").succeeds();
    resumed.says("resuming `buildall build`");
    assert!(!stub.called().iter().any(|name| name == CONFIGURE));
}

#[test]
fn a_typo_or_a_look_does_not_cost_the_run_to_resume() {
    let stub = with_a_failed_format();
    stub.buildall("build no-such.cc").exits(2);
    stub.buildall("plan build").succeeds();
    stub.buildall("report run").succeeds();
    write(stub.path("mended"), "");
    stub.buildall("--resume").succeeds();
    assert!(
        stub.calls()
            .contains(&format!("{CONFIGURE} -create_metastore"))
    );
}

#[test]
fn a_change_of_launcher_does_not_format_again() {
    let stub = Stub::new();
    write(stub.file("toolchain/packages/gcc/bin/gcc"), "");
    stub.recorder("bin/run-all-tests.sh", "exit 1");
    stub.buildall("-format -testdata").exits(1);
    write(stub.file("buildall.toml"), "");
    let plan = stub.buildall("plan --resume").succeeds();
    plan.says("start-hdfs").never_says("destroys");
}

#[test]
fn a_load_that_failed_is_resumed_on_the_cluster_as_it_is() {
    let stub = Stub::new();
    let load = "testdata/bin/create-load-data.sh";
    let block = stub.file("testdata/cluster/cdh7/node-1/data/dfs/nn/current/image");
    stub.recorder(load, "exit 1");
    stub.buildall("-format -testdata").exits(1);
    write(block, "half loaded");
    stub.calls();
    stub.buildall("--resume").exits(1);
    assert_eq!(stub.called(), [load]);
}

#[test]
fn a_password_that_was_not_kept_must_be_given_again() {
    let stub = Stub::new();
    stub.recorder("make", "exit 1");
    let mirror = "--mirror http://me:s3cr3t-word@127.0.0.1:1/m";
    stub.buildall(&format!("-notests {mirror}")).exits(1);
    stub.buildall("--resume").exits(2).says("had a password");
    stub.buildall(&format!("--resume {mirror}"))
        .exits(1)
        .says("step build failed");
}
