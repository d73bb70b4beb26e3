//! Separate jobs, and a resumed run, end as one full run does.

use crate::support::sample::Sample;
use crate::support::{git, write};

const FLAGS: &str = "-ninja -format -testdata -start_impala_cluster";

/// What one full run leaves: passed tests, loaded rows that Impala serves, and a clean checkout.
fn assert_finished(sample: &Sample) {
    let count = sample
        .buildall("cluster sql -q")
        .arg("select count(*) from functional.squares");
    count.succeeds().says("1000");
    sample.buildall("report tests").succeeds().says("passed");
    assert_eq!(git(&sample.root, &["status", "--porcelain"]), "");
}

#[test]
#[ignore = "slow"]
fn three_jobs_equal_one_run() {
    let sample = Sample::with_cluster();
    let job = |stages: &str| sample.buildall(&format!("{FLAGS} {stages}"));
    job("--from cluster")
        .exits(2)
        .says("stage build makes that");
    job("--until deps").succeeds();
    job("--only configure,build").succeeds();
    job("--from data")
        .exits(2)
        .says("stage cluster starts them");
    job("--from cluster").succeeds();
    assert_finished(&sample);
}

#[test]
#[ignore = "slow"]
fn a_mended_run_resumes_without_repeating_clean_format_or_load() {
    let sample = Sample::with_cluster();
    let sabotage = |file: &str, text: &str| write(sample.file(file), text);
    let mend = |file: &str| git(&sample.root, &["checkout", file]);
    let (source, test) = (
        "be/src/exec/aggregate.cc",
        "tests/query_test/test_queries.py",
    );
    sabotage(source, "this is not C++");
    sabotage(test, "def test_broken():\n    assert False\n");

    sample
        .buildall(FLAGS)
        .exits(1)
        .says("step build failed")
        .says("aggregate.cc:1:1: error");
    mend(source);
    sample
        .buildall("--resume")
        .exits(1)
        .says("skipped clean")
        .says("step test failed");
    mend(test);
    let last = sample.buildall("--resume").succeeds();
    last.says("start test\n");
    for step in ["clean", "cluster-config", "cluster-format", "load-data"] {
        last.never_says(format!("start {step}\n"));
    }
    assert_finished(&sample);
}
