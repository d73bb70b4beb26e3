//! The cluster stage on real checkouts: its launchers exist, it has buildall.sh's effects in
//! buildall.sh's order, and the guard knows what the real scripts kill.

mod restarts;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::support::stub::Stub;
use crate::support::{trees, wait_until, write};

const ON_HDFS: &str = "hbase hdfs hiveserver2 kms kudu metastore ranger yarn zookeeper";
const ELSEWHERE: &str = "kudu metastore ranger";

#[test]
fn the_launchers_exist_and_the_steps_match_the_recordings() {
    for source in trees::sources() {
        let version = trees::version(&source);
        let tree = trees::copy(&source);
        // The planner reads it to learn whether HiveServer2 can start alone.
        restore_unrunnable(&tree, &source, "testdata/bin/run-hive-server.sh");
        write(tree.file("warehouse.tar.gz"), "");
        write(tree.file("metastore.txt"), "");

        let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
        let rows = std::fs::read_to_string(recordings.join(format!("calls-{version}.jsonl")));
        let mut compared = 0;
        for row in rows.unwrap().lines() {
            let row: Value = serde_json::from_str(row).unwrap();
            let on_hdfs = row["env"]["TARGET_FILESYSTEM"].is_null();
            let services = if on_hdfs { ON_HDFS } else { ELSEWHERE };
            let recorded = recorded_effects(&words(&row["calls"]), services);
            if row["exit"] != 0 || recorded.is_empty() {
                continue;
            }
            let flags = row["flags"].as_str().unwrap();
            let mut run = tree.buildall(&format!("plan --json {flags}"));
            for (name, value) in row["env"].as_object().unwrap() {
                run = run.env(name, value.as_str().unwrap());
            }
            let plan = run.succeeds().json();
            let steps = plan["steps"].as_array().unwrap();
            assert_eq!(
                planned_effects(&tree, steps),
                recorded,
                "{version}: {flags}"
            );
            for step in steps.iter().filter(|step| step["stage"] == "cluster") {
                commands(&tree, step)
                    .iter()
                    .for_each(|argv| assert_exists(&source, argv));
            }
            compared += 1;
        }
        assert!(compared > 10, "{version}: only {compared} rows");
    }
}

#[test]
fn the_daemons_flags_and_the_hive_launchers_suit_each_checkout() {
    for source in trees::sources() {
        let tree = trees::copy(&source);
        for file in [
            "bin/start-impala-cluster.py",
            "testdata/bin/run-hive-server.sh",
        ] {
            restore_unrunnable(&tree, &source, file);
        }
        let settings = "[cluster]\nsize = 1\ncatalog = 'local'\nstatestored_flags = ['--v=1']";
        tree.configure(settings);
        let plan = tree.buildall("plan --json -notests -start_minicluster -start_impala_cluster");
        let plan = plan.succeeds().json();
        let of = |id: &str| {
            let mut steps = plan["steps"].as_array().unwrap().iter();
            commands(&tree, steps.find(|step| step["id"] == id).unwrap())
        };
        assert_eq!(of("start-impala")[0].len(), 5);
        assert_exists(&source, &of("start-impala")[0]);
        let together = trees::version(&source) == "4.0.0";
        assert_eq!(of("start-hiveserver2").is_empty(), together);
        assert_eq!(of("start-metastore")[0].len(), if together { 1 } else { 2 });

        // Half of the pair is judged against this checkout's default for the other half.
        tree.configure("cluster.impalad_flags = ['--use_local_catalog=true']");
        let local_by_default = trees::version(&source) == "master";
        tree.buildall("plan")
            .exits(if local_by_default { 0 } else { 2 });
    }
}

#[test]
fn the_guard_finds_what_the_real_scripts_would_kill() {
    let victims = [
        ("catalogd", "-", "bin/start-impala-cluster.py"),
        (
            "java",
            "hive.HiveMetaStore",
            "testdata/bin/kill-hive-server.sh",
        ),
        ("java", "hbase.HMaster", "testdata/bin/kill-hbase.sh"),
        (
            "kudu",
            "-vmodule=IBelongToTheMiniCluster",
            "testdata/bin/kill-mini-dfs.sh",
        ),
        (
            "java",
            "-Dproc_rangeradmin",
            "testdata/bin/kill-ranger-server.sh",
        ),
    ];
    for source in trees::sources() {
        let tree = trees::copy(&source);
        let scripts = victims.map(|victim| victim.2).into_iter().chain([
            "testdata/bin/run-all.sh",
            "testdata/bin/kill-all.sh",
            "testdata/bin/kill-java-service.sh",
            "testdata/cluster/admin",
        ]);
        scripts.for_each(|script| restore_unrunnable(&tree, &source, script));
        tree.configure("cluster.launcher = 'run-all'");

        // Each waits for input, and so ends with this test.
        let children = victims.map(|(program, argument, _)| {
            let rename = ["-c", r#"exec -a "$0" bash -c read "$1""#, program, argument];
            let mut command = tree.program("bash").args(rename).0;
            let child = command.stdin(Stdio::piped()).spawn().unwrap();
            let cmdline = format!("/proc/{}/cmdline", child.id());
            wait_until("it has its name", || {
                std::fs::read(&cmdline)
                    .unwrap()
                    .starts_with(program.as_bytes())
            });
            child
        });
        let refusal = tree.buildall("cluster restart hdfs").exits(1);
        for (mut child, (_, _, script)) in children.into_iter().zip(victims) {
            let pid = format!("(pid {})", child.id());
            let mut lines = refusal.stderr.lines();
            let named = lines.any(|line| line.contains(script) && line.contains(&pid));
            assert!(named, "{script} {pid}:\n{}", refusal.stderr);
            child.wait().unwrap();
        }
    }
}

/// Puts back a script's real text, but not its permission to run.
fn restore_unrunnable(tree: &Stub, source: &Path, script: &str) {
    std::fs::remove_file(tree.file(script)).unwrap();
    write(
        tree.file(script),
        std::fs::read(source.join(script)).unwrap(),
    );
}

fn words(list: &Value) -> Vec<String> {
    let words = list.as_array().unwrap().iter();
    words
        .map(|word| word.as_str().unwrap().to_owned())
        .collect()
}

fn commands(tree: &Stub, step: &Value) -> Vec<Vec<String>> {
    let root = format!("{}/", tree.root.display());
    let relative = |argv| {
        words(argv)
            .iter()
            .map(|word| word.replace(&root, ""))
            .collect()
    };
    step["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(relative)
        .collect()
}

/// What a call that both tools make does to the cluster.
fn effect_of(call: &str) -> Option<String> {
    let script = call.split(' ').next().unwrap();
    match script {
        "bin/start-impala-cluster.py" | "bin/create-test-configuration.sh" => Some(call.into()),
        "testdata/bin/create-load-data.sh" | "bin/run-all-tests.sh" => Some(script.into()),
        _ => None,
    }
}

/// run-all.sh stops, formats and starts. Its stop counts as coming before the configuration is
/// generated, where buildall.sh has it whenever a database changes and buildall always does.
fn recorded_effects(calls: &[String], services: &str) -> Vec<String> {
    let mut effects = Vec::new();
    for call in calls {
        if call.starts_with("bin/create-test-configuration.sh") {
            effects.push("stop".into());
        } else if call.starts_with("testdata/bin/load-metastore-snapshot.sh") {
            effects.push("restore".into());
        } else if call.starts_with("testdata/bin/run-all.sh") {
            effects.extend(call.ends_with("-format").then(|| "format".into()));
            effects.push(format!("start {services}"));
        }
        effects.extend(effect_of(call));
    }
    effects
}

/// Also asserts that each step waits for those of the effect before it.
fn planned_effects(tree: &Stub, steps: &[Value]) -> Vec<String> {
    let mut effects: Vec<(String, BTreeSet<&str>)> = Vec::new();
    for step in steps {
        let id = step["id"].as_str().unwrap();
        let calls: Vec<String> = commands(tree, step)
            .iter()
            .map(|argv| argv.join(" "))
            .collect();
        let effect = match id {
            "stop-cluster" => "stop".into(),
            "metastore-snapshot" => "restore".into(),
            "cluster-format" => {
                let admin = ["delete_data", "delete_kudu_data"];
                assert_eq!(calls, admin.map(|f| format!("testdata/cluster/admin {f}")));
                "format".into()
            }
            _ if step["replaces"] == "testdata/bin/run-all.sh" => "start".into(),
            _ => match calls.iter().find_map(|call| effect_of(call)) {
                Some(effect) => effect,
                None => continue,
            },
        };
        if effect != "start" || effects.last().unwrap().0 != "start" {
            effects.push((effect, BTreeSet::new()));
        }
        effects.last_mut().unwrap().1.insert(id);
        if let [.., (_, before), _] = &effects[..] {
            assert!(
                before.is_subset(&awaited(steps, step)),
                "{id} overtakes {before:?}"
            );
        }
    }
    let describe = |(effect, ids): (String, BTreeSet<&str>)| match effect.as_str() {
        "start" => (ids.iter()).fold(effect, |all, id| all + " " + &id["start-".len()..]),
        _ => effect,
    };
    effects.into_iter().map(describe).collect()
}

fn awaited<'a>(steps: &'a [Value], step: &'a Value) -> BTreeSet<&'a str> {
    let mut ids = BTreeSet::new();
    let add_needs = |ids: &mut BTreeSet<&'a str>, step: &'a Value| {
        ids.extend(
            step["needs"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Value::as_str),
        );
    };
    add_needs(&mut ids, step);
    for earlier in steps.iter().rev() {
        if ids.contains(earlier["id"].as_str().unwrap()) {
            add_needs(&mut ids, earlier);
        }
    }
    ids
}

/// The script is in the real checkout, and takes each argument.
fn assert_exists(source: &Path, argv: &[String]) {
    let text = std::fs::read_to_string(source.join(&argv[0]));
    let text = text.unwrap_or_else(|error| panic!("{argv:?}: {error}"));
    let takes =
        |declaration: String| assert!(text.contains(&declaration), "{argv:?} in {source:?}");
    match (argv[0].as_str(), &argv[1..]) {
        ("testdata/cluster/admin", [function, services @ ..]) => {
            takes(format!("function {function} {{"));
            for service in services {
                // `start` looks this variable up, and runs the init scripts named after the service.
                takes(format!("export {}_WEBUI_PORT=", service.to_uppercase()));
                let templates = source.join("testdata/cluster/node_templates");
                let pattern = format!("{}/c*/etc/init.d/{service}*", templates.display());
                assert!(glob::glob(&pattern).unwrap().next().is_some(), "{pattern}");
            }
        }
        // optparse accepts the start of an option, as in `--force`.
        ("bin/start-impala-cluster.py", options) => (options.iter())
            .for_each(|option| takes(format!("\"{}", option.split('=').next().unwrap()))),
        ("testdata/bin/load-metastore-snapshot.sh", _) => {}
        (_, flags) => flags.iter().for_each(|flag| takes(format!("{flag})"))),
    }
}
