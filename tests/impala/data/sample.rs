//! The whole story on the sample, with real HDFS, Hive Metastore, GoogleTest, Maven and pytest.

use crate::support::data::read;
use crate::support::sample::Sample;
use crate::support::write;

fn rows(sample: &Sample) -> String {
    let select = |sql| {
        sample
            .buildall("cluster sql -q")
            .args([sql, "--", "-B"])
            .succeeds()
            .stdout
    };
    select("select * from functional.birds") + &select("show tables in default")
}

/// One test, because each step needs the minutes that the steps before it took.
#[test]
#[ignore = "slow"]
fn data_survives_a_format_through_snapshots_and_every_suite_reads_it() {
    let sample = Sample::with_cluster();
    sample
        .buildall("-notests -format -testdata -start_impala_cluster")
        .succeeds();
    // Only a snapshot can bring this table back.
    sample
        .buildall("cluster sql -q")
        .arg("create table default.mine (a int)")
        .succeeds();
    let saved = rows(&sample);
    assert!(saved.contains("wren") && saved.contains("mine"), "{saved}");
    sample.buildall("snapshot save ../saved").succeeds();

    let whole = std::fs::read(sample.path("saved/test-warehouse-SNAPSHOT.tar.gz")).unwrap();
    write(sample.path("cut.tar.gz"), &whole[..whole.len() - 9]);
    sample
        .buildall("-format -snapshot_file ../cut.tar.gz")
        .exits(1)
        .says("cut short");
    assert_eq!(rows(&sample), saved);

    sample.erase_data();
    let tables = "psql -At -U hiveuser -c 'SELECT count(*) FROM \"TBLS\"' \"$METASTORE_DB\"";
    assert_eq!(sample.shell(tables).succeeds().stdout, "0\n");
    sample.buildall("snapshot load ../saved").succeeds();
    assert_eq!(rows(&sample), saved);

    every_suite_runs_one_test(&sample);
    a_failure_is_repeated_until_it_is_mended(&sample);
}

fn every_suite_runs_one_test(sample: &Sample) {
    for test in [
        "be thrift-test",
        "fe TableNameTest#testDefaultDatabase --no-build",
        "jdbc JdbcTest --no-build",
        "custom custom_cluster/test_startup_flags.py --no-build",
    ] {
        sample
            .buildall(&format!("test {test}"))
            .succeeds()
            .says(" passed, 0 failed");
    }
    sample
        .buildall("test be thrift-test:Nothing.* --no-build")
        .exits(1)
        .says("no test ran");
}

fn a_failure_is_repeated_until_it_is_mended(sample: &Sample) {
    let file = sample.file("tests/query_test/test_mine.py");
    let tests = (0..6).map(|number| format!("    def test_{number}(self): assert {number} != 4\n"));
    write(
        &file,
        format!("class TestMine:\n{}", tests.collect::<String>()),
    );
    let run = |args: &str| sample.buildall(&format!("test ee --no-build {args}"));
    let passed = |shard: &str| {
        run(&format!("query_test/test_mine.py --shard {shard}")).run();
        read(sample.file(".buildall/tests.json"))
            .matches("\"passed\"")
            .count()
    };
    assert_eq!(passed("1/2") + passed("2/2"), 5);

    let failure = "repeat: buildall test ee query_test/test_mine.py::TestMine::test_4\n";
    run("query_test/test_mine.py")
        .exits(1)
        .says("5 passed, 1 failed")
        .says("assert 4 != 4")
        .says(failure);
    run("--failed").exits(1).says("0 passed, 1 failed");
    write(&file, read(&file).replace("!= 4", "!= 40"));
    run("--failed").succeeds().says("1 passed, 0 failed");
}
