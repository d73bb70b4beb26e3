//! The sample's scripts stop what is their own checkout's, and nothing else.

use crate::support::sample::Sample;
use crate::support::{wait_until, write};

const START: &str =
    ". testdata/bin/daemons.sh; start_daemon zookeeper logs/zookeeper.out sleep 600";

#[test]
fn stopping_needs_no_pid_file_and_spares_another_sample() {
    let (ours, theirs) = (Sample::build_only(), Sample::build_only());
    for sample in [&ours, &theirs] {
        sample.shell(START).succeeds();
        wait_until("the daemon runs", || sample.processes() == ["sleep 600 "]);
    }

    ours.shell("rm -r logs; testdata/bin/kill-all.sh")
        .succeeds();

    assert_eq!(ours.processes().len(), 0);
    assert_eq!(theirs.processes().len(), 1);
}

#[test]
fn a_stale_pid_file_does_not_stop_a_stranger() {
    let sample = Sample::build_only();
    let mut stranger = sample.program("sleep").arg("600").spawn();
    let pid_file = sample.file("testdata/cluster/postgres/data/postmaster.pid");
    write(pid_file, format!("{}\n", stranger.id()));

    sample.shell("testdata/bin/kill-postgres.sh").succeeds();

    let ended = stranger.try_wait().unwrap();
    stranger.kill().unwrap();
    stranger.wait().unwrap();
    assert_eq!(ended, None);
}
