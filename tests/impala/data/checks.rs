//! A snapshot that would fail to load is refused before anything changes.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::support::data::{built, checkout, dump, gzip, tar, warehouse};
use crate::support::stub::Stub;
use crate::support::{Sandbox, git, write};

#[track_caller]
fn assert_refused(stub: &Stub, flag: &str, content: &[u8], reason: &str) {
    write(stub.path("snapshot"), content);
    let run = stub.buildall(&format!("-format {flag} ../snapshot"));
    run.exits(1).says("is not a usable").says(reason);
    assert_eq!(stub.calls(), [""; 0], "{reason}");
}

#[test]
fn a_bad_warehouse_stops_the_pipeline_before_clean() {
    let whole = warehouse("abc123");
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    let unpacked = tar(&[
        ("test-warehouse/githash.txt", "abc123"),
        ("test-warehouse/a", "b"),
    ]);
    let stub = checkout();
    for (content, reason) in [
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (flipped, "checksum"),
        (gzip(&unpacked[..1024]), "closing blocks"),
        (
            gzip(&tar(&[("warehouse/githash.txt", "abc123")])),
            "no test-warehouse/githash.txt",
        ),
        (
            gzip(&tar(&[("test-warehouse/../../x", "")])),
            "leaves the directory",
        ),
        (gzip(&tar(&[("test-warehouse/a:b/c", "")])), "has a colon"),
        (gzip(&tar(&[("test-warehouse/.snapshot", "")])), "reserved"),
        (gzip(dump("").as_bytes()), "damaged"),
        (b"<html>403</html>".to_vec(), "not a gzipped tar"),
        (Vec::new(), "empty"),
    ] {
        assert_refused(&stub, "-snapshot_file", &content, reason);
    }
}

#[test]
fn a_bad_dump_stops_the_pipeline_before_clean() {
    let whole = dump("");
    let up_to = |text| whole[..whole.find(text).unwrap()].to_owned();
    let stub = checkout();
    for (content, reason) in [
        (up_to("jenkins_builds"), "ends among the rows of TBLS"),
        (up_to("REVOKE"), "closing comment is missing"),
        (dump("SELECT 'unclosed;"), "line 45 never ends"),
        (dump("\\connect other"), "reaches outside"),
        (dump("DROP DATABASE \"HMS\";"), "reaches outside"),
        (
            whole.replace("\"DBS\"", "x_user"),
            "not a dump of a Hive metastore",
        ),
        ("PGDMP\x01".into(), "custom format"),
        ("SELECT 1;".into(), "not pg_dump's output"),
    ] {
        assert_refused(
            &stub,
            "-metastore_snapshot_file",
            content.as_bytes(),
            reason,
        );
    }
    assert_refused(
        &stub,
        "-metastore_snapshot_file",
        &warehouse("abc123"),
        "like a warehouse snapshot",
    );
}

#[test]
fn an_early_job_a_later_job_and_a_load_check_too() {
    let stub = checkout();
    stub.buildall("-notests").succeeds();
    stub.calls();
    write(stub.path("cut.tar.gz"), &warehouse("abc123")[..60]);
    for args in [
        "-snapshot_file ../cut.tar.gz --until build",
        "-snapshot_file ../cut.tar.gz --from cluster",
        "snapshot load ../cut.tar.gz",
    ] {
        stub.buildall(args).exits(1).says("cut short");
        assert_eq!(stub.calls(), [""; 0]);
    }
}

#[test]
fn a_path_that_the_loader_would_split_is_refused() {
    let stub = checkout();
    write(stub.path("my data/w.tar.gz"), warehouse("abc123"));
    stub.buildall("-snapshot_file")
        .arg("../my data/w.tar.gz")
        .exits(2)
        .says("blank");
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn a_snapshot_in_a_read_only_folder_is_refused() {
    let stub = built(checkout());
    write(stub.path("common/w.tar.gz"), warehouse("abc123"));
    let set_mode =
        |mode| std::fs::set_permissions(stub.path("common"), PermissionsExt::from_mode(mode));
    set_mode(0o555).unwrap();
    // Root may write anywhere, so an ordinary user runs a copy of the binary.
    let binary = stub.path("buildall");
    stub.program("cp")
        .arg(env!("CARGO_BIN_EXE_buildall"))
        .arg(&binary)
        .succeeds();
    let mut load = stub
        .program(binary)
        .args(["snapshot", "load", "../common/w.tar.gz"]);
    if rustix::process::geteuid().is_root() {
        stub.program("chown")
            .args(["-R", "65534"])
            .arg(stub.path(""))
            .succeeds();
        load.0.uid(65534).gid(65534);
    }
    load.exits(1)
        .says("cannot write in")
        .says("copy it to a directory of your own");
    assert_eq!(stub.calls(), [""; 0]);
    set_mode(0o755).unwrap();
}

#[test]
fn a_snapshot_that_would_fill_the_disk_is_refused() {
    let stub = built(checkout());
    // A sparse file of 8 TB takes no room, until the loader uploads it.
    write(stub.path("test-warehouse/githash.txt"), "abc123");
    let pack = "truncate -s 8T test-warehouse/big && tar --sparse --format=gnu -czf w.tar.gz test-warehouse";
    stub.program("sh")
        .args(["-c", pack])
        .dir(stub.path(""))
        .succeeds();
    stub.buildall("snapshot load ../w.tar.gz")
        .exits(1)
        .says("8.00 TiB are needed");
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn load_calls_the_data_scripts_as_the_pipeline_does_and_builds_nothing() {
    let stub = built(checkout());
    let (w, m) = (stub.path("w"), stub.path("m"));
    // In two gzip members, and padded, as some tools write it.
    let archive = tar(&[("test-warehouse/githash.txt", "abc123")]);
    write(
        &w,
        [gzip(&archive[..700]), gzip(&archive[700..]), vec![0; 100]].concat(),
    );
    write(&m, dump(""));
    stub.buildall("snapshot load ../m ../w")
        .succeeds()
        .says("lacks that commit");
    let mut calls = stub.calls();
    calls.retain(|call| !call.starts_with("psql"));
    let load = format!(
        "testdata/bin/create-load-data.sh -snapshot_file {} -skip_metadata_load",
        w.display()
    );
    let expected = [
        "bin/start-impala-cluster.py --kill --force",
        "bin/create-test-configuration.sh",
        "bin/create_testdata.sh",
        &load,
    ];
    assert_eq!(calls, expected);
    stub.buildall("snapshot load ../m ../m")
        .exits(2)
        .says("are both");
    stub.buildall("snapshot load ../home")
        .exits(2)
        .says("there is no file");
}

#[test]
fn load_needs_a_built_tree_and_keeps_its_generator() {
    let stub = checkout();
    write(stub.path("w"), warehouse("abc123"));
    stub.buildall("snapshot load ../w")
        .exits(2)
        .says("build them first");
    assert_eq!(stub.calls(), [""; 0]);

    stub.buildall("-notests -ninja").succeeds();
    stub.buildall("snapshot load ../w").succeeds();
    let load = stub.take_calls().pop().unwrap();
    assert!(load.env.contains(&"MAKE_CMD=ninja".into()), "{load:?}");
}

#[test]
fn inspect_tells_whether_the_schemas_have_moved() {
    let stub = checkout();
    let commit = git(&stub.root, &["rev-parse", "HEAD"]);
    write(stub.path("w"), warehouse(commit.trim()));
    write(stub.path("m"), dump(""));
    write(stub.file("be/elsewhere.cc"), "");
    stub.commit();
    let found = stub
        .buildall("snapshot inspect ../w ../m --json")
        .succeeds()
        .json();
    assert_eq!(found["warehouse"]["commit"], commit.trim());
    assert_eq!(found["warehouse"]["files"], 2);
    assert_eq!(found["metastore"]["tables"], 2);
    assert_eq!(found["schema"]["state"], "same");

    write(stub.file("testdata/datasets/functional/schema.sql"), "");
    stub.commit();
    let shown = stub.buildall("snapshot inspect ../w").succeeds();
    shown
        .says("have moved")
        .says("testdata/datasets/functional/schema.sql");

    let outside = Sandbox::new()
        .buildall("snapshot inspect")
        .arg(stub.path("w"))
        .dir("/")
        .succeeds();
    outside.says(commit.trim()).never_says("schema");
}
