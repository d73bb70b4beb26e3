//! `report run`.

use serde_json::{Value, json};

use crate::support::stub::Stub;
use crate::support::write;

/// Steps are id, needs, status, start and seconds.
fn record(stub: &Stub, number: u32, steps: &[(&str, &[&str], &str, f64, f64)]) {
    let step = |(id, needs, status, start, seconds): &(_, _, _, _, _)| json!({"id": id, "stage": "build", "needs": needs, "status": status, "start": start, "seconds": seconds});
    let record = json!({
        "version": 1,
        "invocation": {"args": [format!("run{number}")], "cwd": "/", "pipeline": true, "carried": []},
        "started": "2026-01-01T00:00:00Z",
        "seconds": 24.0,
        "status": "done",
        "steps": steps.iter().map(step).collect::<Vec<Value>>(),
    });
    write(
        stub.file(format!(".buildall/runs/{number}/run.json")),
        record.to_string(),
    );
}

#[test]
fn the_critical_path_follows_what_was_waited_for_beside_a_comparable_run() {
    let stub = Stub::new();
    record(
        &stub,
        1,
        &[
            ("fast", &[], "done", 0.0, 4.0),
            ("slow", &[], "done", 0.0, 8.0),
            ("make", &[], "done", 8.0, 16.0),
            ("cmake", &[], "done", 8.0, 0.0),
        ],
    );
    record(&stub, 2, &[("start-hdfs", &[], "done", 0.0, 9.0)]);
    let steps: [(_, &[_], _, _, _); 5] = [
        ("test", &["make"], "pending", 0.0, 0.0),
        ("fast", &[], "done", 0.0, 2.0),
        ("slow", &[], "done", 0.0, 12.0),
        ("cmake", &["fast", "slow"], "skipped", 12.0, 0.0),
        ("make", &["cmake", "fast"], "done", 12.0, 12.0),
    ];
    record(&stub, 3, &steps);

    let report = stub.buildall("report run --json").succeeds().json();
    assert_eq!(report["run"]["critical_path"], json!(["slow", "make"]));
    assert_eq!(report["run"]["previous"]["command"], "buildall run1");
    insta::assert_snapshot!(stub.buildall("report run").succeeds().stdout, @r"
    Run
    command: buildall run3   started: 2026-01-01T00:00:00Z   status: done   time: 24.0s   previous: 24.0s
    Critical path: slow > make
    Previous run: buildall run1, 2026-01-01T00:00:00Z

    Steps
      step   status        time  previous  change  timeline
      fast   done         2.00s     4.00s  -2.00s  ==
      slow   done         12.0s     8.00s  +4.00s  ############
      cmake  skipped                0.00s
      make   done         12.0s     16.0s  -4.00s              ############
      test   not started
    ");
}

#[test]
fn a_real_run_that_failed_is_shown() {
    let stub = Stub::new();
    stub.recorder("bin/clean.sh", "exit 1");
    stub.buildall("-notests --only clean").exits(1);
    let report = stub.buildall("report --json").succeeds().json();
    assert_eq!(
        (&report["version"], &report["run"]["status"]),
        (&json!(1), &json!("failed"))
    );
    assert!(
        report["run"]["critical_path"]
            .as_array()
            .unwrap()
            .contains(&json!("clean"))
    );
}
