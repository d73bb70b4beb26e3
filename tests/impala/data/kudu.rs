//! `cluster check` and `cluster sql`, with a real metastore database and stand-ins for the daemons.

use crate::support::daemon::Daemon;
use crate::support::data::{checkout, connect, dump, with_services};
use crate::support::postgres::Postgres;
use crate::support::{write, write_script};

fn entities(tables: &[&str]) -> String {
    let table = |name| serde_json::json!({"table_id": "1", "table_name": name, "state": "RUNNING"});
    serde_json::json!({"tables": tables.iter().map(table).collect::<Vec<_>>()}).to_string()
}

#[test]
fn check_lists_both_kinds_of_drift_and_changes_nothing() {
    let (kudu, postgres) = (Daemon::start(), Postgres::start());
    let mut stub = with_services(&[(
        "kudu",
        kudu.playing(&["rpc", "web", "tserver", "tserver_http"]),
    )]);
    connect(&mut stub, &postgres);
    let master = format!("127.0.0.1:{}", kudu.port);
    let mut rows = String::from("INSERT INTO public.\"DBS\" VALUES (2, 'sales');\n");
    for (id, name, kudu_name, master) in [
        (3, "fine", "impala::sales.fine", master.as_str()),
        (4, "alias", "impala::sales.fine", &master),
        (5, "gone", "impala::sales.gone", &master),
        (6, "remote", "impala::sales.remote", "kudu.example:7051"),
    ] {
        rows += &format!(
            "INSERT INTO public.\"TBLS\" VALUES ({id}, 2, '{name}');
             INSERT INTO public.\"TABLE_PARAMS\" VALUES ({id}, 'kudu.table_name', '{kudu_name}'),
               ({id}, 'storage_handler', 'org.apache.hadoop.hive.kudu.KuduStorageHandler'),
               ({id}, 'kudu.master_addresses', '{master}');\n"
        );
    }
    write(stub.path("dump.sql"), dump(&rows));
    postgres.create("HMS", "");
    stub.program("psql")
        .args(["-U", "hiveuser", "-f", "../dump.sql", "HMS"])
        .succeeds();

    kudu.show(entities(&[
        "impala::sales.fine",
        "impala::sales.it's",
        "kudu_system.txns",
    ]));
    stub.buildall("cluster check")
        .exits(1)
        .says("DROP TABLE IF EXISTS `sales`.`gone`;")
        .says(r"`sales`.`it_s` STORED AS KUDU TBLPROPERTIES ('kudu.table_name' = 'impala::sales.it\'s');")
        .says(r"'impala::sales.it'\''s'")
        .says("In both: 2")
        .says("another master: 1")
        .never_says("kudu_system");
    assert_eq!(postgres.sql("HMS", "SELECT count(*) FROM \"TBLS\""), "6");

    // Kudu's own program also lists a table that is being altered.
    write_script(
        stub.path("kudu/release/bin/kudu"),
        "printf 'impala::sales.%s\\n' fine gone",
    );
    let check = stub
        .buildall("cluster check --json")
        .env("IMPALA_KUDU_HOME", stub.path("kudu"));
    assert_eq!(check.succeeds().json()["matching"], 3);

    kudu.show(r#"{"error": "Service unavailable"}"#);
    stub.buildall("cluster check")
        .exits(1)
        .says("cannot list Kudu's tables")
        .never_says("DROP");
}

#[test]
fn sql_hands_the_query_and_the_exit_status_through() {
    let daemon = Daemon::start();
    let impala_ports = [
        "hs2",
        "web",
        "statestore",
        "statestore_web",
        "catalog",
        "catalog_web",
    ];
    let stub = with_services(&[
        ("impala", daemon.playing(&impala_ports)),
        (
            "hiveserver2",
            daemon.playing(&["thrift"]) + "plain_hdfs_only = false",
        ),
    ]);
    let port = daemon.port;
    write_script(
        stub.file("bin/impala-shell.sh"),
        "printf '<%s>' \"$@\"; exit 7",
    );
    write_script(
        stub.path("tools/beeline"),
        "printf '<%s>' \"$@\" \"${HADOOP_CLASSPATH-unset}\"",
    );

    let sql = "select '$HOME; \"x\"'";
    let impala = stub
        .buildall("cluster sql -q")
        .args([sql, "--", "-B"])
        .exits(7);
    assert_eq!(
        impala.stdout,
        format!("<-i><localhost:{port}><-q><{sql}><-B>")
    );
    let hive = stub
        .buildall("cluster sql --hive -q")
        .arg(sql)
        .env("HADOOP_CLASSPATH", "x")
        .succeeds();
    let url = format!("jdbc:hive2://localhost:{port}/default;");
    assert_eq!(
        hive.stdout,
        format!("<-n><mei><-u><{url}><-e><{sql}><unset>")
    );

    checkout()
        .buildall("cluster sql --hive")
        .exits(2)
        .says("hiveserver2 does not run in this checkout");
}
