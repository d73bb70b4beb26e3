//! Which services the plan starts, and in what order.

use super::mini::Mini;
use crate::support::write;

/// A line for each step of the cluster and impala stages.
fn outline(mini: &Mini, flags: &str) -> String {
    let plan = mini
        .buildall(&format!("plan --json -notests {flags}"))
        .succeeds()
        .json();
    let words = |list: &serde_json::Value| {
        let words = list
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap());
        words.collect::<Vec<_>>().join(" ")
    };
    let steps = plan["steps"].as_array().unwrap().iter();
    let lines = steps
        .filter(|step| step["stage"] == "cluster" || step["stage"] == "impala")
        .map(|step| {
            let commands = step["commands"].as_array().unwrap().iter();
            let commands: String = commands
                .map(|argv| format!("\n    {}", words(argv)))
                .collect();
            format!(
                "{} <- {}{commands}\n",
                step["id"].as_str().unwrap(),
                words(&step["needs"])
            )
        });
    lines
        .collect::<String>()
        .replace(&format!("{}/", mini.root.display()), "")
}

#[test]
fn on_hdfs() {
    insta::assert_snapshot!(outline(&Mini::new(), "-format -start_impala_cluster"));
}

#[test]
fn on_another_file_system() {
    let mut mini = Mini::new();
    mini.set("TARGET_FILESYSTEM", "s3")
        .set("DEFAULT_FS", "s3a://bucket");
    insta::assert_snapshot!(outline(&mini, "-start_minicluster"));
    mini.buildall("cluster start hdfs")
        .exits(2)
        .says("hdfs does not run in this checkout");
}

#[test]
fn kerberos_goes_through_run_all_without_hbase() {
    let mut mini = Mini::new();
    mini.set("IMPALA_KERBERIZE", "true");
    write(mini.file("testdata/bin/minikdc_env.sh"), "");
    let plan = outline(&mini, "-start_minicluster");
    assert!(
        plan.contains("run-all.sh") && !plan.contains("admin"),
        "{plan}"
    );
    mini.buildall("cluster status hbase")
        .exits(2)
        .says("does not run in this checkout");
}

#[test]
fn a_failure_of_kill_all_is_ignored_as_buildall_sh_does() {
    let mini = Mini::new();
    mini.settings("cluster.launcher = 'run-all'");
    mini.recorder("testdata/bin/kill-all.sh", "exit 1");
    mini.buildall("-format_cluster -notests --only cluster")
        .succeeds();
    assert_eq!(
        mini.calls().last().unwrap(),
        "testdata/bin/run-all.sh -format"
    );
}
