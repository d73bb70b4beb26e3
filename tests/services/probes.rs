//! Each probe tells a server that is still starting from one that is ready.

use crate::mini::Mini;
use crate::support::write;

#[test]
fn an_open_port_is_not_enough() {
    let mut mini = Mini::with_postgres();
    // A probe that went through a proxy would find this port closed.
    let proxy = format!("http://127.0.0.1:{}", mini.port("postgres"));
    mini.set("http_proxy", proxy).set("no_proxy", "");
    mini.buildall("cluster start").succeeds();
    for (service, how, reason) in [
        ("postgres", "early", "starting up"),
        ("hdfs", "early", "loading its image"),
        ("hdfs", "few", "2 of 3 DataNodes"),
        ("hdfs", "safe", "safe mode"),
        ("kms", "early", "status 503"),
        ("yarn", "few", "0 of 1 NodeManagers"),
        ("kudu", "early", "CatalogManager is not running"),
        ("kudu", "few", "2 of 3 tablet servers"),
        ("zookeeper", "early", "not serving"),
        ("hbase", "backup", "not active"),
        ("hbase", "few", "1 of 3 region servers"),
        ("hbase", "early", "initializing"),
        ("metastore", "early", "cannot read the database"),
        ("metastore", "silent", "does not answer in time"),
        ("hiveserver2", "early", "refuses a SASL login"),
        ("ranger", "early", "status 404"),
        ("impala", "early", "status 503"),
    ] {
        mini.unready(service, how);
        let status = mini.status(service);
        assert_eq!(status["state"], "unready", "{status}");
        assert!(
            status["reason"].as_str().unwrap().contains(reason),
            "{status}"
        );
        mini.mend(service);
    }

    mini.set("ERASURE_CODING", "true");
    assert_eq!(mini.status("hdfs")["reason"], "3 of 5 DataNodes are live");
}

#[test]
fn with_kerberos_a_probe_only_connects_but_to_its_own_port() {
    let mut mini = Mini::with_postgres();
    mini.buildall("cluster start metastore").succeeds();
    let (thrift, closed) = (mini.port("metastore"), mini.port("ranger"));
    mini.settings(&format!(
        "cluster.services.metastore.ports = {{ thrift = {thrift}, debug = {closed} }}"
    ));
    mini.unready("metastore", "early");
    mini.set("IMPALA_KERBERIZE", "true");
    write(mini.file("testdata/bin/minikdc_env.sh"), "");
    assert_eq!(mini.status("metastore")["state"], "ready");
}
