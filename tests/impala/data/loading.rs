//! `buildall data load`, with a recorder for bin/load-data.py.

use crate::support::data::checkout;
use crate::support::stub::Stub;
use crate::support::write;

const TEMPLATE: &str = "\
====
---- BASE_TABLE_NAME
birds
---- LOAD
LOAD DATA LOCAL INPATH '{impala_home}/testdata/target/birds' INTO TABLE {table_name};
====
---- BASE_TABLE_NAME
-- A view.
Small_Birds
---- CREATE
CREATE VIEW {db_name}{db_suffix}.{table_name} AS SELECT * FROM {db_name}{db_suffix}.birds;
====
---- BASE_TABLE_NAME
old_nests
====
";

fn with_workload(loader: &str) -> Stub {
    let stub = checkout();
    let vector = |file, codec, kind| {
        format!("file_format:{file}, compression_codec: {codec}, compression_type: {kind}\n")
    };
    let core = vector("text", "none", "none") + &vector("seq", "snap", "block");
    for workload in ["functional-planner", "functional-query"] {
        let file = |end| {
            stub.file(format!(
                "testdata/workloads/{workload}/{workload}_{end}.csv"
            ))
        };
        write(
            file("dimensions"),
            "file_format: text\ndataset: functional\n",
        );
        write(file("core"), &core);
        write(file("exhaustive"), vector("parquet", "none", "none"));
    }
    let dataset = stub.file("testdata/datasets/functional");
    write(dataset.join("functional_schema_template.sql"), TEMPLATE);
    write(
        dataset.join("schema_constraints.csv"),
        "table_name:old_nests, constraint:restrict_to, table_format:rc/none/none\n",
    );
    stub.recorder("bin/load-data.py", loader);
    stub
}

#[test]
fn it_builds_generates_and_loads_what_the_tables_are_made_from() {
    let stub = with_workload("");
    let load = "data load functional --tables functional.SMALL_birds --formats parquet";
    stub.buildall(load).succeeds().says("table birds");
    let calls = stub.calls();
    assert!(
        calls.iter().any(|call| call.starts_with("make ")),
        "{calls:?}"
    );
    let expected = [
        "bin/create_testdata.sh",
        "bin/load-data.py --workloads functional-query --table_names birds,small_birds \
         --table_formats text/none,parquet/none",
    ];
    assert_eq!(calls[calls.len() - 2..], expected);

    (stub.buildall("data load functional-query --tables old_nests --no-build --force")).succeeds();
    let expected = "bin/load-data.py --workloads functional-query --table_names old_nests \
        --table_formats rc/none --force_reload";
    assert_eq!(stub.calls(), [expected]);
}

#[test]
fn a_wrong_name_is_refused_with_the_right_one() {
    let stub = with_workload("");
    for (args, hint) in [
        ("functionl-query", "did you mean `functional-query`?"),
        ("functional --tables brids", "did you mean `birds`?"),
        ("functional --formats parqet", "did you mean `parquet`?"),
        (
            "functional --formats seq/snap/blok",
            "did you mean `seq/snap/block`?",
        ),
        (
            "functional --tables old_nests --formats text",
            "add rc/none to --formats",
        ),
        ("functional --tables , --force", "--tables is empty"),
        ("functional --formats=", "--formats is empty"),
        ("x;id", "choose from functional"),
    ] {
        (stub.buildall(&format!("data load {args}")).exits(2)).says(hint);
    }
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn progress_and_the_cause_come_from_the_loaders_files() {
    let stub = with_workload(
        r#"printf '10:00:00 %s\n' create.sql load.sql 'Finished execution of impala SQL: /d/create.sql'
        echo 'NoSuchFile: birds.csv' > load.sql.log
        echo "10:00:01 Error executing hive SQL: /d/load.sql See: $PWD/load.sql.log"; exit 1"#,
    );
    let run = stub
        .buildall("data load functional --no-build --json")
        .exits(1);
    run.says(r#""done":1,"#).says(r#""total":2,"#);
    run.says("NoSuchFile: birds.csv");
}
