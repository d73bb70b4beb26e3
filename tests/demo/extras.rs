//! The built-in launchers and probes, against real Kudu, HBase and HiveServer2.

use crate::support::sample::Sample;

#[test]
#[ignore = "slow"]
fn every_real_service_starts_answers_its_probe_and_stops() {
    let sample = Sample::with_extras();
    sample.buildall("deps toolchain").succeeds();
    let extras = "kudu hbase hiveserver2";

    sample
        .buildall(&format!("cluster start {extras}"))
        .succeeds();

    let status = sample
        .buildall(&format!("cluster status --json {extras}"))
        .succeeds()
        .json();
    let states: Vec<_> = status["services"]
        .as_array()
        .unwrap()
        .iter()
        .map(|service| &service["state"])
        .collect();
    assert_eq!(states, ["ready"; 3]);

    let table = r#"{"table_name": "impala::default.orphan", "schema": {
        "columns": [{"column_name": "id", "column_type": "INT32"}], "key_column_names": ["id"]}}"#;
    sample
        .shell(&format!(
            "kudu table create 127.0.0.1:$KUDU_MASTER_PORT '{table}'"
        ))
        .succeeds();
    sample
        .buildall("cluster check")
        .run()
        .says("impala::default.orphan");

    sample.buildall("cluster stop").succeeds();
    sample.shell("testdata/bin/kill-postgres.sh").succeeds();
    assert_eq!(sample.processes(), [""; 0]);
}
