//! The built-in table on the sample's real PostgreSQL, HDFS, ZooKeeper and Hive Metastore.

use serde_json::Value;

use crate::support::sample::Sample;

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

    sample.shell("hdfs dfsadmin -safemode enter").succeeds();
    assert_eq!(
        status(&sample, "hdfs")["reason"],
        "the NameNode is in safe mode"
    );

    sample.buildall("cluster stop hdfs").succeeds();
    assert_eq!(status(&sample, "metastore")["state"], "stopped");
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
