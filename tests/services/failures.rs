//! Starts that go wrong.

use rustix::process::Signal;

use super::mini::Mini;
use crate::support::process::{is_alive, signal};
use crate::support::{Outcome, wait_until, write, write_script};

#[test]
fn a_crash_fails_the_start_with_the_tail_of_the_log() {
    let mini = Mini::with_postgres();
    mini.launcher("hdfs", "echo 'Inconsistent checkpoint fields' > $log &");
    let run = mini.buildall("cluster start metastore").exits(1);
    run.says("hdfs died while starting")
        .says("hdfs-namenode.out <==")
        .says("Inconsistent checkpoint");
    assert!(
        !mini
            .called()
            .contains(&"testdata/bin/run-hive-server.sh".to_owned())
    );
}

#[test]
fn a_launcher_that_fails_is_shown_with_the_log() {
    let mini = Mini::new();
    mini.launcher("kudu", "echo 'Bad clock' > $log; exit 7");
    let run = mini.buildall("cluster start kudu").exits(1);
    run.says("admin exited with status 7").says("Bad clock");
}

#[test]
fn the_death_of_one_daemon_among_several_is_noticed() {
    let mini = Mini::new();
    mini.unready("hdfs", "few");
    let datanode =
        "(exec -a DataNode sleep 600 &> $NODE/log/hdfs-datanode.out) & echo $! > $STATE/datanode";
    mini.launcher("hdfs", &format!("{datanode}; daemon &"));
    let run = mini.buildall("cluster start hdfs").spawn();
    wait_until("buildall has seen both", || {
        step_logs(&mini).contains("2 of 3 DataNodes")
    });
    let pid = std::fs::read_to_string(mini.path("state/datanode")).unwrap();
    signal(pid.trim().parse().unwrap(), Signal::KILL);
    let run = Outcome::from(run.wait_with_output().unwrap());
    assert_eq!(run.status, Some(1));
    run.says(format!("DataNode (pid {}) ended", pid.trim()));
}

#[test]
fn a_daemon_that_dies_unseen_is_noticed_by_its_pid_file_and_shown_with_its_own_log() {
    let mini = Mini::new();
    // Like Impala's, the script goes on waiting, and the healthy daemons write the newest logs.
    let body = r#"mkdir -p $NODE/run $NODE/log/hadoop-hdfs
        echo 'Picked up JAVA_TOOL_OPTIONS: --add-opens' > $log
        { echo 'NameNode is not formatted'; printf '\tat frame%s\n' {1..40}; } \
          > $NODE/log/hadoop-hdfs/hdfs-namenode.log &
        wait $!; namenode=$!
        for node in 1 2 3; do echo Retrying > $NODE/log/hdfs-datanode$node.out; done
        echo $namenode > $NODE/run/hdfs-namenode
        sleep 600"#;
    mini.launcher("hdfs", body);
    let run = mini.buildall("cluster start hdfs").exits(1);
    run.says("hdfs died while starting: hdfs-namenode (pid ")
        .says("NameNode is not formatted")
        .never_says("frame")
        .never_says("Picked up");
}

#[test]
fn a_launcher_that_waits_for_a_dead_daemon_is_given_up() {
    let mini = Mini::with_postgres();
    write_script(
        mini.file("testdata/bin/wait-for-metastore.py"),
        "sleep 600; exit 1",
    );
    let body = "echo 'Version information not found' > $log; $IMPALA_HOME/testdata/bin/wait-for-metastore.py";
    mini.launcher("metastore", body);
    let run = mini.buildall("cluster start metastore").exits(1);
    run.says("metastore died while starting")
        .says("Version information not found");
}

#[test]
fn a_service_that_never_gets_ready_is_named_with_its_last_answer_and_left_running() {
    let mini = Mini::new();
    mini.settings("cluster.services.hdfs.timeout_seconds = 1");
    mini.unready("hdfs", "safe");
    // The launcher waits for it too, as the NameNode's init script does.
    mini.launcher(
        "hdfs",
        "daemon &\nuntil grep -q listening $log; do sleep .05; done; sleep 600",
    );
    let run = mini.buildall("cluster start hdfs").exits(1);
    run.says("hdfs is not ready after 1s")
        .says("cluster.services.hdfs.timeout_seconds");
    wait_until("status says why", || {
        mini.status("hdfs")["reason"] == "the NameNode is in safe mode"
    });

    let stuck = mini.pid("hdfs");
    mini.launcher(
        "hdfs",
        "daemon &\nuntil (( $(grep -c listening $log) == 2 )); do sleep .05; done",
    );
    let run = mini.buildall("cluster start hdfs").exits(1);
    run.says("hdfs is not ready after 1s");
    assert!(!is_alive(stuck), "an unhealthy service is restarted");
}

#[test]
fn a_taken_port_is_named_before_anything_starts_or_stops() {
    let mut mini = Mini::with_postgres();
    mini.buildall("cluster start kms").succeeds();
    let (kms, squatter) = (mini.pid("kms"), mini.stranger("yarn"));
    mini.calls();
    let named = format!("port {} of yarn is held by python", mini.port("yarn"));
    for command in [
        "cluster start",
        "cluster restart",
        "-format_cluster -skiptests --only cluster",
    ] {
        let run = mini.buildall(command).exits(1);
        run.says(&named).says(format!("(pid {squatter})"));
    }
    assert_eq!(mini.calls(), [""; 0]);
    assert_eq!(mini.in_state("blocked"), "yarn");
    assert!(is_alive(kms));
    mini.buildall("cluster stop").succeeds();
    assert!(is_alive(squatter));
}

#[test]
fn another_checkouts_service_is_named_and_left_alone() {
    let (first, second) = (Mini::new(), Mini::new());
    first.buildall("cluster start kudu").succeeds();
    second.settings(&format!(
        "cluster.services.kudu.ports.web = {}",
        first.port("kudu")
    ));
    let root = first.root.display();
    let run = second.buildall("cluster start kudu").exits(1);
    run.says(format!(
        "kudu-master (pid {}) of the checkout {root}",
        first.pid("kudu")
    ));
    run.says(format!("buildall -C {root} cluster stop"));
    second.buildall("cluster stop").succeeds();
    assert_eq!(first.in_state("ready"), "kudu");
}

#[test]
fn a_stale_pid_file_neither_stops_a_start_nor_gets_a_stranger_killed() {
    let mut mini = Mini::new();
    let home = mini.root.display().to_string();
    let stranger = mini.spawn("sleep", &["600"], &[("IMPALA_HOME", &home)]);
    let pid_file = mini.file("testdata/cluster/cdh7/node-1/var/run/hdfs-role");
    write(&pid_file, format!("{stranger}\n"));
    assert_eq!(mini.status("hdfs")["state"], "stopped");
    mini.buildall("cluster start hdfs").succeeds();
    assert_eq!(mini.in_state("ready"), "hdfs");

    write(&pid_file, format!("{stranger}\n"));
    mini.buildall("cluster stop").succeeds();
    assert_eq!(mini.in_state("ready"), "");
    assert!(is_alive(stranger));
}

#[test]
fn ctrl_c_during_a_start_ends_the_launcher_and_spares_the_daemons() {
    let mini = Mini::with_postgres();
    mini.launcher(
        "metastore",
        "daemon &\nsleep 600 & echo $! > $STATE/waiting; wait $!",
    );
    let run = mini.buildall("cluster start impala").spawn();
    wait_until("the launcher waits", || {
        mini.in_state("ready") == "postgres hdfs metastore"
    });
    let waiting = std::fs::read_to_string(mini.path("state/waiting")).unwrap();
    signal(run.id(), Signal::INT);
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
    assert!(!is_alive(waiting.trim().parse().unwrap()));
    assert_eq!(mini.in_state("ready"), "postgres hdfs metastore");

    mini.calls();
    mini.buildall("cluster start impala").succeeds();
    assert_eq!(mini.calls(), ["bin/start-impala-cluster.py"]);
}

#[test]
fn without_postgres_the_pipeline_stops_nothing() {
    let mini = Mini::new();
    let run = mini.buildall("-format -skiptests --only cluster").exits(1);
    run.says("postgres is not ready").says("start it yourself");
    assert_eq!(mini.calls(), [""; 0]);
}

#[test]
fn what_will_stop_the_cluster_is_said_before_the_build() {
    let mut mini = Mini::new();
    mini.stranger("yarn");
    mini.recorder("make", "exit 1");
    let taken = format!("port {} of yarn is held by python", mini.port("yarn"));
    let run = mini.buildall("-noclean -skiptests -start_minicluster");
    run.exits(1).says("postgres is not running").says(&taken);
    let run = mini.buildall("-noclean -skiptests").exits(1);
    run.never_says("postgres").never_says("yarn");

    mini.stranger("postgres");
    let run = mini.buildall("-noclean -skiptests -start_minicluster");
    run.exits(1).never_says("postgres");
}

fn step_logs(mini: &Mini) -> String {
    let files = walkdir::WalkDir::new(mini.file(".buildall"))
        .into_iter()
        .flatten();
    files
        .filter_map(|file| std::fs::read_to_string(file.path()).ok())
        .collect()
}

#[test]
fn an_unready_service_is_not_stopped_under_its_dependents() {
    let mini = Mini::with_postgres();
    mini.buildall("cluster start impala").succeeds();
    let pids = ["hdfs", "metastore", "impala"].map(|service| mini.pid(service));

    mini.unready("hdfs", "few");
    let flag = mini.path("state/hdfs.unready");
    mini.recorder("testdata/cluster/admin", format!("rm {}", flag.display()));
    let run = mini.buildall("cluster start impala").succeeds();
    run.says("starting what it lacks");

    mini.unready("metastore", "early");
    let run = mini.buildall("cluster start impala").exits(1);
    run.says("cannot read the database")
        .says("`buildall cluster restart metastore`");
    assert_eq!(pids.map(is_alive), [true; 3]);

    // Of a service that has gone, nothing can be taken away.
    mini.mend("metastore");
    signal(pids[1], Signal::KILL);
    wait_until("it has gone", || {
        mini.status("metastore")["state"] == "stopped"
    });
    mini.buildall("cluster start impala").succeeds();
    assert_eq!(pids.map(is_alive), [true, false, true]);
}

#[test]
fn without_a_log_the_launchers_output_is_shown() {
    let mini = Mini::new();
    mini.launcher("kms", "echo 'KMS is switched off'");
    let run = mini.buildall("cluster start kms").exits(1);
    run.says("no process is left")
        .says("admin start kms")
        .says("| KMS is switched off")
        .says("nothing was written to the logs of kms");
}

#[test]
fn a_missing_beeline_is_traced_to_hive() {
    let run = Mini::new().buildall("cluster sql --hive").exits(1);
    run.says("beeline is not on")
        .says("`buildall deps`")
        .never_says("doctor");
}

#[test]
fn a_metastore_without_its_database_is_not_launched() {
    let mut mini = Mini::with_postgres();
    mini.set("METASTORE_DB", "HMS_mine");
    mini.buildall("cluster start hdfs").succeeds();
    let url = "<value>jdbc:postgresql://localhost:5432/HMS_mine</value>";
    write(mini.file("fe/src/test/resources/hive-site.xml"), url);
    let run = mini.buildall("cluster start metastore").exits(1);
    run.says("HMS_mine does not exist")
        .says("-format_metastore");
    assert_eq!(mini.status("metastore")["state"], "stopped");

    mini.recorder("psql", "exit 2");
    mini.buildall("cluster start metastore").succeeds();
}

#[test]
fn the_virtualenv_is_built_once_and_before_any_launcher_that_needs_it() {
    let mini = Mini::with_postgres();
    write(
        mini.file("testdata/bin/wait.py"),
        "#!/usr/bin/env impala-python3\n",
    );
    for (script, service) in [
        ("run-ranger-server.sh", "ranger"),
        ("run-hive-server.sh", "metastore"),
    ] {
        let body = format!(": -only_metastore -only_hiveserver $BIN/wait.py; . launch-{service}");
        mini.recorder(&format!("testdata/bin/{script}"), body);
    }
    mini.recorder("bin/impala-python3", "echo Creating python3 virtualenv");
    let run = mini.buildall("cluster start ranger metastore").succeeds();
    run.says("building the virtualenv of impala-python3");
    let mut called = mini.called();
    called.retain(|it| it.contains("python") || it.contains("run-"));
    assert_eq!(
        (called[0].as_str(), called.len()),
        ("bin/impala-python3", 3)
    );
}
