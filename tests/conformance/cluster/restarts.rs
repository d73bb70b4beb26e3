//! A restart gives each daemon what the real start-impala-cluster.py gave it before.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::daemon::reserve_run;
use crate::support::stub::Stub;
use crate::support::{trees, write, write_script};

const LAUNCHER: &str = "bin/start-impala-cluster.py";
const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// For each daemon, by its log's name: its pid, and the value that each of its flags ends up with.
type Cluster = BTreeMap<String, (u64, BTreeMap<String, String>)>;

#[test]
fn a_restart_reproduces_the_real_launchers_command_lines() {
    for source in trees::sources() {
        let version = trees::version(&source);
        let ports = reserve_run(8);
        let (tree, text) = checkout(&source, ports[0].1);
        let by_hand = |options: &str| {
            tree.buildall("cluster stop impala").succeeds();
            let start = tree.buildall(&format!("exec -- {LAUNCHER}"));
            start.args(shlex::split(options).unwrap()).succeeds();
            cluster(&tree)
        };

        let plain = by_hand("-s 1");
        let plan = tree.buildall("plan cluster restart impala").succeeds();
        plan.says(format!("{LAUNCHER} --cluster_size=1\n"));
        tree.buildall("cluster restart impala -s 2").succeeds();
        let limit = |cluster: &Cluster| cluster["impalad"].1["mem_limit"].clone();
        assert_ne!(limit(&cluster(&tree)), limit(&plain), "{version}");

        for options in [
            "-s 4 -c 4 --log_level=2 --jvm_args='-Xmx1g -Da=b' --impalad_args='-mem_limit=1 --a=#ID'",
            "-s 3 -c 1 --use_exclusive_coordinators --catalogd_args='-mem_limit=1 --b \"c d\"'",
            "-s 2 --data_cache_dir=. --data_cache_size=1MB --per_impalad_args=';--only=1'",
            "-s 1 --build_type=debug --enable_external_fe_support --state_store_args=-v=3",
            "-s 1 --enable_admission_service --admissiond_args=--e=1",
            "-s 2 --enable_catalogd_ha",
            "-s 2 --enable_statestored_ha --use_calcite_planner=true",
            "-s 2 --enable_beeswax --enable_ranger_authz",
        ] {
            let names = options
                .split([' ', '='])
                .filter(|word| word.starts_with("--enable_"));
            if !names.into_iter().all(|name| text.contains(name)) {
                continue;
            }
            let first = by_hand(options);
            let mut before = first.clone();
            for name in ["catalogd", "impalad", "statestored", "impala"] {
                // Each restart has only the processes to go by.
                let _ = std::fs::remove_file(tree.file(".buildall/impala-launch.json"));
                tree.buildall("cluster restart").arg(name).succeeds();
                let now = cluster(&tree);
                assert!(now.keys().eq(first.keys()), "{version} {options}: {now:#?}");
                for (log, (pid, flags)) in &now {
                    assert_eq!(*flags, first[log].1, "{version} {options}: {name}, {log}");
                    let is_named = name == "impala" || log.starts_with(name);
                    assert_eq!(*pid != before[log].0, is_named, "{version} {name}: {log}");
                }
                before = now;
            }
        }
        tree.buildall("cluster stop impala").succeeds();
    }
}

/// A checkout with the real launcher, which cannot kill, and stand-ins for the daemons.
fn checkout(source: &Path, port: u16) -> (Stub, String) {
    let mut tree = Stub::new();
    tree.set("FIRST_WEB_PORT", port.to_string());
    let text = std::fs::read_to_string(source.join(LAUNCHER)).unwrap();
    let harmless = text.replace("find_user_processes", "find_nothing");
    write(
        tree.file(LAUNCHER),
        format!("#!/usr/bin/env run-launcher\n{harmless}"),
    );
    tree.program("chmod").args(["+x", LAUNCHER]).succeeds();
    let run = format!(r#"exec python3 "{TESTS}/conformance/cluster/run_launcher.py" "$@""#);
    write_script(tree.path("tools/run-launcher"), run);
    tree.recorder("testdata/cluster/admin", "exit 1");
    write(tree.file("fe/src/test/resources/core-site.xml"), "");
    let build = r#"mkdir -p be/build/debug/service; ln -s debug be/build/latest; cd be/build/debug/service
        cc "$0" -o impalad && for link in catalogd statestored admissiond; do ln -s impalad $link; done"#;
    let source = format!("{TESTS}/services/daemon.c");
    tree.program("bash").args(["-c", build, &source]).succeeds();
    let settings = format!("[cluster.services.impala]\nneeds = []\nports = {{ web = {port} }}");
    write(tree.file("buildall.toml"), settings);
    (tree, text)
}

fn cluster(tree: &Stub) -> Cluster {
    let status = tree
        .buildall("cluster status impala --json")
        .succeeds()
        .json();
    let daemon = |pid: u64| {
        let read = |file| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
        let (argv, environment) = (read("cmdline"), read("environ"));
        let mut words = argv.split_terminator('\0').peekable();
        let mut flags: BTreeMap<String, String> =
            BTreeMap::from([("program".into(), words.next().unwrap().into())]);
        while let Some(word) = words.next() {
            let (name, value) = (word.split_once('='))
                .unwrap_or_else(|| (word, words.next_if(|it| !it.starts_with('-')).unwrap_or("")));
            flags.insert(name.trim_start_matches('-').into(), value.into());
        }
        let java = environment
            .split('\0')
            .find(|it| it.starts_with("JAVA_TOOL_OPTIONS="));
        flags.insert("java".into(), java.unwrap().into());
        (flags["log_filename"].clone(), (pid, flags))
    };
    let pids = status["services"][0]["pids"].as_array().unwrap().iter();
    pids.map(|pid| daemon(pid.as_u64().unwrap())).collect()
}
