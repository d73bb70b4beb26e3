//! Checkpoints and `data load` on real HDFS, Hive Metastore, Kudu and HBase.

use crate::support::sample::Sample;
use crate::support::write;

/// Shell functions for the services that the sample's impalad cannot write to.
const TOOLS: &str = r#"set -eo pipefail
    master=127.0.0.1:$KUDU_MASTER_PORT
    sql() { impala-shell.sh -B -q "$1"; }
    hbase() {
      "$JAVA" $SAMPLE_JVM_FLAGS --add-opens=java.base/{java.lang,java.nio,sun.nio.ch}=ALL-UNNAMED \
        -cp "$HBASE_CONF_DIR:$HBASE_HOME/lib/*:$HADOOP_HOME/lib/*" ../HBaseRows.java "$@"
    }
    kudu_rows() { kudu perf loadgen $master -table_name=impala::default.k -num_threads=1 \
      -num_rows_per_thread=50 -seq_start=$1; }
    birds=/test-warehouse/functional.db/birds/birds.csv
"#;

const WRITE: &str = r#"
    kudu table create $master '{"table_name": "impala::default.k", "schema": {
      "columns": [{"column_name": "id", "column_type": "INT32"}], "key_column_names": ["id"]}}'
    sql "create table default.k (id int) tblproperties ('kudu.table_name' = 'impala::default.k',
      'storage_handler' = 'org.apache.hadoop.hive.kudu.KuduStorageHandler')"
    kudu_rows 0
    hbase create +flushed flush +only-in-the-log"#;

const READ: &str = r#"
    sql 'select * from functional.birds; show tables in functional; show tables in default'
    kudu table scan $master impala::default.k | grep '^(' | sort
    hbase scan | grep '^hbase '"#;

const RUIN: &str = r#"
    echo 5,dodo,0 | hdfs dfs -appendToFile - $birds
    hdfs dfs -truncate -w 3 $birds
    sql 'drop table functional.birds; create table default.later (a int)'
    kudu_rows 1000
    hbase +later -flushed flush
    kudu table delete $master impala::default.k"#;

#[test]
#[ignore = "slow"]
fn every_row_comes_back_twice_in_a_row() {
    let sample = Sample::with_extras();
    sample.edit_settings(|settings| {
        settings["cluster"]["services"]["hiveserver2"]["enabled"] = toml_edit::value(false);
    });
    write(
        sample.path("HBaseRows.java"),
        include_str!("HBaseRows.java"),
    );
    let shell = |script: &str| sample.shell(&format!("{TOOLS}{script}")).succeeds().stdout;
    let run = |args: &str| sample.buildall(args).succeeds();

    // From a checkout in which nothing was ever built or started.
    run("data load functional-query --tables flock").says("table birds");
    assert!(shell("sql 'select * from functional.flock'").contains("wren"));
    run("cluster start");
    shell(WRITE);
    let rows = shell(READ);
    for expected in ["wren", "id=49", "hbase flushed", "hbase only-in-the-log"] {
        assert!(rows.contains(expected), "{rows}");
    }
    assert!(!rows.contains("squares"), "{rows}");
    run("checkpoint save loaded");

    shell(RUIN);
    (sample.buildall("cluster check").exits(1)).says("DROP TABLE IF EXISTS `default`.`k`");
    run("checkpoint restore loaded");
    assert_eq!(shell(READ), rows);

    shell(RUIN);
    run("-noclean -notests -format --only cluster").says("To bring the old data back");
    sample
        .shell("hadoop fs -test -e /test-warehouse/functional.db")
        .exits(1);
    run("checkpoint restore loaded");
    run("cluster start impala");
    assert_eq!(shell(READ), rows);
    run("cluster check").says("In both: 1");
}
