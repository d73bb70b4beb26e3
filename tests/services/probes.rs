//! Each probe tells a server that is still starting from one that is ready.

use super::mini::Mini;
use crate::support::daemon::Daemon;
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

#[test]
fn an_http_probe_is_toml_alone() {
    let (mini, server) = (Mini::new(), Daemon::start());
    mini.settings(&format!(
        "[cluster.services.trino]
        external = true
        start = []
        nodes = 2
        ports.api = {}
        [cluster.services.trino.probe]
        http = '/v1/info'
        port = 'api'
        expect = [
            {{ at = '/error', absent = true }},
            {{ at = '/starting', equals = false }},
            {{ at = '/workers', having.up = true, at_least = 'nodes', otherwise = '{{found}} of {{wanted}} up' }},
        ]",
        server.port
    ));
    let reason = |page: &str| {
        server.show(page);
        mini.status("trino")["reason"].clone()
    };
    assert!(reason("<html>").as_str().unwrap().ends_with("is not JSON"));
    assert_eq!(
        reason(r#"{"error": "disk"}"#),
        "/error gives disk; expected nothing"
    );
    assert_eq!(reason("[]"), "/starting gives nothing; expected false");
    let workers = |list| reason(&format!(r#"{{"starting": false, "workers": {list}}}"#));
    assert_eq!(workers(r#"[{"up": true}, {"up": false}, 7]"#), "1 of 2 up");
    assert!(workers(r#"[{"up": true}, {"up": true}]"#).is_null());
    assert_eq!(mini.status("trino")["state"], "ready");
}

#[test]
fn a_command_probe_needs_no_port() {
    let mini = Mini::new();
    mini.settings(
        "[cluster.services]
        kms.enabled = false
        [cluster.services.queue]
        start = ['testdata/cluster/admin', 'start', 'kms']
        daemons = ['KMSWebServer']
        timeout_seconds = 60
        probe.command = ['bin/is-up.sh', 'a b']",
    );
    let check = r#"cat "$IMPALA_HOME/$1" && test -e ../state/launched"#;
    crate::support::write_script(mini.file("bin/is-up.sh"), check);
    mini.launcher("kms", "touch $STATE/launched; daemon &");
    write(mini.file("a b"), "");
    assert_eq!(mini.status("queue")["state"], "stopped");
    mini.buildall("cluster start queue").succeeds();
    assert_eq!(mini.status("queue")["state"], "ready");

    std::fs::remove_file(mini.file("a b")).unwrap();
    crate::support::wait_until("it runs", || mini.status("queue")["state"] == "unready");
    let reason = mini.status("queue")["reason"].to_string();
    assert!(reason.contains("No such file"), "{reason}");
}
