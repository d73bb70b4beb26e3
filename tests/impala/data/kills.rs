//! After `kill -9` at any instant, the next command leaves the old data or the new.

use std::time::{Duration, Instant};

use super::cluster::{Cluster, LOAD, State};

const SAVE: &str = "checkpoint save again --overwrite";
const RESTORE: &str = "checkpoint restore first";

fn kill_at_random(seed: u64, rounds: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let cluster = Cluster::new();
    let timed = |args: &str| {
        let start = Instant::now();
        cluster.buildall(args).succeeds();
        start.elapsed()
    };
    let first = cluster.state();
    let to_save = timed("checkpoint save first");
    cluster.change("again");
    let mut saved = cluster.state();
    cluster.buildall(SAVE).succeeds();
    let commands: [(&str, Duration); 3] = [
        (SAVE, to_save),
        (LOAD, timed(LOAD)),
        (RESTORE, timed(RESTORE)),
    ];

    for round in 0..rounds {
        let (command, duration) = commands[round % commands.len()];
        cluster.change(&format!("round{round}"));
        let old = cluster.state();
        // In some rounds the command that recovers is killed too.
        for victim in [command, "cluster start"].iter().take(random.usize(1..=2)) {
            let mut child = cluster.buildall(victim).spawn();
            std::thread::sleep(duration.mul_f64(random.f64()));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        cluster.buildall("cluster start").succeeds();

        let now = cluster.state();
        let is_new = match command {
            RESTORE => now == first,
            LOAD => is_loaded(&now),
            _ => false,
        };
        let what = format!("seed {seed}, round {round}: {command}");
        assert!(now == old || is_new, "{what}: {:?}", (now.0.keys(), &now.1));
        if command == SAVE {
            cluster.buildall("checkpoint restore again").succeeds();
            let restored = cluster.state();
            assert!(restored == old || restored == saved, "{what}");
            saved = restored;
        }
    }
    cluster.buildall(RESTORE).succeeds();
    cluster.assert_is(&first);
    cluster.assert_tidy();
}

/// Five blocks and Kudu's container, and the dump's tables.
fn is_loaded((files, tables): &State) -> bool {
    let loaded = files.values().filter(|content| *content == b"loaded\n");
    loaded.count() == 6 && tables == "jenkins\njenkins_builds"
}

#[test]
fn a_few_kills_leave_whole_data() {
    kill_at_random(1, 3);
}

#[test]
#[ignore = "slow"]
fn many_kills_leave_whole_data() {
    kill_at_random(13, 36);
}
