//! What a format or a load destroys can come back.

use super::cluster::{BLOCKS, Cluster, LOAD};
use crate::support::data::{dump, read};
use crate::support::write;

const FORMAT: &str = "-noclean -notests -format --only cluster";

#[test]
fn a_format_prints_the_command_that_undoes_it_and_few_are_kept() {
    let cluster = Cluster::new();
    cluster.configure("[checkpoints]\nautomatic = 1");
    cluster.buildall("checkpoint save mine").succeeds();
    cluster.buildall(FORMAT).succeeds();
    cluster.change("second");
    let second = cluster.state();
    let said = cluster.buildall(FORMAT).succeeds().all();
    assert!(!cluster.node(BLOCKS).exists());
    assert_eq!(cluster.names().len(), 2);

    // The checkpoint of a cluster with no tables pushes out no other.
    cluster.server.sql("HMS", r#"DELETE FROM "TBLS""#);
    cluster.buildall(FORMAT).succeeds();
    let (_, command) = said.split_once("back: buildall ").unwrap();
    (cluster.buildall(command.lines().next().unwrap())).succeeds();
    cluster.assert_is(&second);
    cluster.assert_tidy();

    cluster.configure("[checkpoints]\nautomatic = 0");
    let plan = cluster.buildall("plan -format -testdata").succeeds();
    plan.never_says("checkpoint");
}

#[test]
fn formats_of_an_emptied_cluster_do_not_push_out_the_loaded_one() {
    let cluster = Cluster::new();
    let loaded = cluster.state();
    for _ in 0..4 {
        let format = "-noclean -notests -format_cluster --only cluster";
        cluster.buildall(format).succeeds();
    }
    let names = cluster.names();
    assert_eq!(names.len(), 3);
    (cluster.buildall("checkpoint restore").arg(&names[2])).succeeds();
    cluster.assert_is(&loaded);
}

#[test]
fn the_data_of_a_disabled_service_is_kept_too() {
    let cluster = Cluster::with(&[("kms", "enabled = false".into())]);
    let before = cluster.state();
    cluster.buildall(FORMAT).succeeds();
    std::fs::remove_file(cluster.node("node-1/data/kms.keystore")).unwrap();
    (cluster.buildall("checkpoint restore").args(cluster.names())).succeeds();
    cluster.assert_is(&before);
}

#[test]
fn a_recovery_replaces_no_other_database_than_was_half_loaded() {
    let cluster = Cluster::new();
    let old = cluster.state();
    cluster
        .server
        .create("OTHER", "CREATE TABLE mine AS SELECT 7");
    cluster.recorder("testdata/bin/create-load-data.sh", "kill -9 $PPID");
    assert_eq!(cluster.buildall(LOAD).run().status, None);
    let other = |args| cluster.buildall(args).env("METASTORE_DB", "OTHER");
    other("cluster start")
        .exits(2)
        .says("then: METASTORE_DB=HMS");
    other("checkpoint restore").args(cluster.names()).exits(2);
    other("cluster stop").succeeds().says("still not whole");
    assert_eq!(cluster.server.sql("OTHER", "TABLE mine"), "7");
    cluster.buildall("cluster start").succeeds();
    cluster.assert_is(&old);
}

#[test]
fn another_checkpoint_mends_what_a_damaged_one_cannot() {
    let cluster = Cluster::new();
    let good = cluster.state();
    cluster.buildall("checkpoint save good").succeeds();
    cluster.change("damaged");
    cluster.recorder("testdata/bin/create-load-data.sh", "kill -9 $PPID");
    assert_eq!(cluster.buildall(LOAD).run().status, None);
    let block = cluster.file(".git/buildall/checkpoints/*/hdfs.*/**/blk_damaged");
    let block = glob::glob(block.to_str().unwrap()).unwrap().next();
    std::fs::remove_file(block.unwrap().unwrap()).unwrap();

    (cluster.buildall("cluster start").exits(1)).says("restore another");
    cluster.buildall("checkpoint restore goof").exits(2);
    cluster.buildall("cluster start").exits(1);
    cluster.buildall("checkpoint restore good").succeeds();
    cluster.buildall("cluster start").succeeds();
    cluster.assert_is(&good);
    cluster.assert_tidy();
}

#[test]
fn a_snapshot_load_that_fails_ends_with_the_old_data_and_can_be_resumed() {
    let cluster = Cluster::new();
    let old = cluster.state();
    write(cluster.path("dump.sql"), dump("CREATE TABEL t ();"));
    let pipeline = "-noclean -notests -format -metastore_snapshot_file ../dump.sql --from cluster";
    cluster.buildall(pipeline).exits(1).says("syntax error");
    cluster.assert_is(&old);

    write(cluster.path("dump.sql"), dump(""));
    write(cluster.path("fail"), "");
    (cluster.buildall(LOAD).exits(1)).says("Restored the checkpoint before-load-");
    cluster.assert_is(&old);

    // The metastore's half had finished, and was undone with the rest.
    std::fs::remove_file(cluster.path("fail")).unwrap();
    cluster.buildall("--resume").succeeds();
    cluster.buildall("cluster start").succeeds();
    assert_eq!(cluster.state().1, "jenkins\njenkins_builds");
    assert_eq!(read(cluster.node(&format!("{BLOCKS}/blk_1"))), "loaded\n");
    cluster.assert_tidy();
}

#[test]
fn a_late_recovery_keeps_what_it_replaces_also_on_a_second_try() {
    let cluster = Cluster::new();
    cluster.buildall("checkpoint save spare").succeeds();
    cluster.recorder("testdata/bin/create-load-data.sh", "kill -9 $PPID");
    assert_eq!(cluster.buildall(LOAD).run().status, None);
    let record = cluster.file(".git/buildall/pending.json");
    let mut pending: serde_json::Value = serde_json::from_str(&read(&record)).unwrap();
    pending["began"]["secs_since_epoch"] = 1.into();
    write(record, pending.to_string());
    cluster.change("used since");
    let used = cluster.state();

    // No checkpoint can hold a link.
    let link = cluster.node(&format!("{BLOCKS}/link"));
    std::os::unix::fs::symlink("/", &link).unwrap();
    cluster.buildall("cluster start").exits(1);
    // A recovery may fail for want of room, so this must work without one.
    cluster.buildall("checkpoint delete spare").succeeds();
    std::fs::remove_file(link).unwrap();
    cluster.buildall("cluster start").succeeds();

    let names = cluster.names();
    let kept = names.iter().find(|it| it.starts_with("before-recovery-"));
    let restore = cluster.buildall("checkpoint restore").arg(kept.unwrap());
    restore.succeeds();
    cluster.assert_is(&used);
}

#[test]
fn the_next_job_of_a_split_run_does_not_undo_the_first() {
    let cluster = Cluster::new();
    for stage in ["cluster", "data"] {
        let flags = "-noclean -notests -metastore_snapshot_file ../dump.sql --only";
        cluster.buildall(flags).arg(stage).succeeds();
        assert_eq!(cluster.state().1, "jenkins\njenkins_builds");
    }
}

#[test]
fn with_no_room_the_load_goes_on_with_a_warning() {
    let cluster = Cluster::new();
    // Each link counts in full, so these stand for more than the disk holds.
    const LINKS: u64 = 20_000;
    let disk = rustix::fs::statvfs(&cluster.root).unwrap();
    let file = cluster.node("node-1/var/lib/kudu/ts/0");
    let size = disk.f_blocks * disk.f_frsize / LINKS;
    write(&file, vec![1; size as usize]);
    for number in 1..=LINKS {
        std::fs::hard_link(&file, file.with_file_name(number.to_string())).unwrap();
    }
    let load = cluster.buildall(LOAD).succeeds();
    load.says("the old data is not kept").says("are needed");
    assert_eq!(cluster.names(), [""; 0]);
}
