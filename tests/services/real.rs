//! The built-in table on the sample's real PostgreSQL, HDFS, ZooKeeper and Hive Metastore, and its daemons.

use serde_json::Value;

use crate::support::sample::Sample;
use crate::support::wait_until;

fn status(sample: &Sample, service: &str) -> Value {
    let status = sample
        .buildall("cluster status --json")
        .arg(service)
        .succeeds();
    status.json()["services"][0].clone()
}

#[test]
#[ignore = "slow"]
fn real_services_start_answer_crash_and_stop() {
    let sample = Sample::with_cluster();
    sample.buildall("deps toolchain").succeeds();
    sample.edit_settings(|settings| {
        settings["cluster"]["site"]["hdfs-site"]["dfs.blocksize"] = toml_edit::value(2 << 20);
    });
    sample
        .buildall("cluster start metastore zookeeper")
        .succeeds();
    for service in ["postgres", "hdfs", "zookeeper", "metastore"] {
        assert_eq!(status(&sample, service)["state"], "ready");
    }
    let block_size = sample.shell("hdfs dfs -touchz /empty && hdfs dfs -stat %o /empty");
    assert_eq!(block_size.succeeds().stdout, "2097152\n");

    impala_restarts_in_parts(&sample);

    sample.shell("hdfs dfsadmin -safemode enter").succeeds();
    assert_eq!(
        status(&sample, "hdfs")["reason"],
        "the NameNode is in safe mode"
    );

    let stacks = sample.buildall("cluster stacks NameNode").succeeds();
    stacks.says("NameNode.main(");

    sample.buildall("cluster stop hdfs").succeeds();
    assert_eq!(status(&sample, "metastore")["state"], "stopped");
    sample.shell("dropdb -U hiveuser $METASTORE_DB").succeeds();
    let start = sample.buildall("cluster start metastore").exits(1);
    start
        .says("metastore has no database")
        .says("`buildall snapshot load DIR`");

    sample.buildall("cluster stop hdfs").succeeds();
    sample.edit_settings(|settings| {
        settings["cluster"]["site"]["hdfs-site"]["dfs.namenode.handler.count"] =
            toml_edit::value("many");
    });
    sample
        .buildall("cluster start hdfs")
        .exits(1)
        .says("NumberFormatException");

    sample.buildall("cluster stop").succeeds();
    assert_eq!(sample.processes(), [""; 0]);
}

fn impala_restarts_in_parts(sample: &Sample) {
    let build = "build impalad catalogd statestored";
    sample.buildall(build).succeeds();
    (sample.buildall("cluster start impala -s 2 --impalad-args --mine=1")).succeeds();
    for name in ["catalogd", "statestored", "impalad"] {
        sample.buildall("cluster restart").arg(name).succeeds();
    }
    let pids = status(sample, "impala")["pids"].clone();
    sample.buildall(build).arg("--restart").succeeds();
    assert_eq!(status(sample, "impala")["pids"], pids);

    let page = |port: &str, path: &str| {
        let fetch = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read())";
        let url = format!("http://localhost:$(({port})){path}");
        let run = sample.shell(&format!("no_proxy='*' python3 -c '{fetch}' {url}"));
        run.succeeds().stdout
    };
    assert!(page("SAMPLE_IMPALAD_WEB_PORT + 1", "/varz").contains("mine"));
    wait_until(
        "catalogd and both impalads have found the new statestored",
        || page("SAMPLE_STATESTORE_WEB_PORT", "/jsonmetrics").contains(":3}"),
    );
    sample.buildall("cluster stop impala").succeeds();
}
