//! Plans against the recordings of buildall.sh, and as they read.

use serde_json::Value;

use crate::support::stub::Stub;
use crate::support::{recordings, write};

/// A stub whose buildall.sh knows what that version's knows.
fn stub_of(version: &str) -> Stub {
    let stub = Stub::new();
    let older_hive = "USE_APACHE_HIVE\ntestdata/bin/patch_hive.sh\n";
    match version {
        "4.0.0" => write(stub.file("buildall.sh"), "-noclean)\n"),
        "master" => {}
        _ => write(
            stub.file("buildall.sh"),
            format!("-debug_noopt)\n-package)\n{older_hive}"),
        ),
    }
    if version == "4.5.0" {
        // As its impala-config.sh does without USE_APACHE_COMPONENTS.
        write(
            stub.file("bin/impala-config-local.sh"),
            "USE_APACHE_HIVE=false",
        );
    }
    write(stub.file("warehouse.tar.gz"), "");
    write(stub.file("metastore.txt"), "");
    stub
}

/// The plan's calls, as the recordings write them. An in-process step is the script that it replaces.
fn calls(plan: &Value, stub: &Stub) -> Vec<String> {
    let mut calls = Vec::new();
    for step in plan["steps"].as_array().unwrap() {
        assert_eq!(step["skipped"], false, "{step}");
        let commands: Vec<Vec<String>> = serde_json::from_value(step["commands"].clone()).unwrap();
        if commands.is_empty() {
            calls.extend(step["replaces"].as_str().map(String::from));
        }
        for words in commands {
            let line = words
                .join(" ")
                .replace(stub.root.to_str().unwrap(), "$IMPALA_HOME");
            calls.push(line.trim_start_matches("$IMPALA_HOME/").to_owned());
        }
    }
    calls
}

#[test]
fn every_recording_is_planned_or_refused_alike() {
    for version in recordings::VERSIONS {
        let stub = stub_of(version);
        let rows = recordings::expected(version);
        assert_eq!(rows.len(), 69);
        for row in rows {
            let mut run = stub.buildall(&format!("plan --json {}", row.flags));
            run.0.envs(&row.env);
            if row.exit != 0 {
                run.exits(2);
                continue;
            }
            let recorded = row
                .calls
                .iter()
                .map(|call| call.replace(" $IMPALA_HOME/metastore.txt", ""));
            let planned = calls(&run.succeeds().json(), &stub);
            assert_eq!(
                planned,
                recorded.collect::<Vec<_>>(),
                "{version}: {} {:?}",
                row.flags,
                row.env
            );
        }
        assert_eq!(stub.calls(), [""; 0], "planning runs nothing");
        assert!(!stub.file(".buildall").exists());
    }
}

#[test]
fn plans_read_well() {
    let stub = stub_of("master");
    for (name, flags) in [
        ("everything", "-format -testdata -start_impala_cluster"),
        (
            "both_types",
            "-noclean -release_and_debug -codecoverage -notests -ninja -package",
        ),
        ("frontend", "-noclean -fe_only"),
    ] {
        let plan = stub.buildall(&format!("plan {flags}")).succeeds().stdout;
        insta::assert_snapshot!(name, plan, flags);
    }
}

#[test]
fn a_checkout_may_be_called_plan() {
    let stub = Stub::new();
    std::os::unix::fs::symlink(&stub.root, stub.path("plan")).unwrap();
    for args in [
        "plan -C plan",
        "-C plan plan",
        "-C plan plan -C plan",
        "plan -C plan build",
    ] {
        let plan = stub.buildall(args).dir(stub.path("")).succeeds();
        plan.says("cmake");
    }
    assert_eq!(stub.calls(), [""; 0]);
}
