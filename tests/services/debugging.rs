//! `cluster stacks` and `cluster attach`, with real gdb and jstack.

use std::path::PathBuf;

use super::mini::Mini;
use super::native::Native;
use crate::support::process::is_alive;
use crate::support::{wait_until, write};

#[test]
fn gdb_reads_only_this_checkouts_daemons_and_leaves_them_running() {
    let (ours, theirs) = (Native::new(), Native::new());
    ours.buildall("cluster stacks")
        .exits(1)
        .says("no daemon running");
    for checkout in [&ours, &theirs] {
        checkout.cluster_settings("size = 2");
        checkout.buildall("cluster start impala").succeeds();
    }
    let (impalads, stranger) = (ours.pids("impalad"), theirs.pids("impalad")[0]);

    let stacks = ours
        .buildall("cluster stacks impalad --json")
        .succeeds()
        .json();
    let daemons = stacks["daemons"].as_array().unwrap();
    assert_eq!(daemons.len(), 2);
    for (daemon, pid) in daemons.iter().zip(&impalads) {
        assert_eq!(daemon["pid"], *pid);
        let text = daemon["stacks"].as_str().unwrap();
        assert!(
            text.contains("in wait_for_requests (server=3) at "),
            "{text}"
        );
    }

    let attach = ours.buildall("cluster attach impalad_node1 -- --batch -ex bt -ex inferior");
    (attach.succeeds())
        .says(format!("process {}", impalads[1]))
        .says("wait_for_requests");
    for command in ["stacks", "attach"] {
        let run = ours
            .buildall(&format!("cluster {command} {stranger}"))
            .exits(1);
        run.says(format!("runs no daemon `{stranger}`"))
            .says("catalogd (pid ");
    }
    assert_eq!(ours.pids("impalad"), impalads);
    assert_eq!(ours.status("impala")["state"], "ready");
}

#[test]
fn a_daemon_that_another_debugger_holds_is_an_error() {
    let native = Native::new();
    native.buildall("cluster start impala").succeeds();
    let again = format!(
        "shell {} cluster stacks catalogd; echo status $?",
        env!("CARGO_BIN_EXE_buildall")
    );
    let run = native
        .buildall("cluster attach catalogd -- --batch -ex")
        .arg(again);
    run.succeeds()
        .says("gdb cannot attach to pid")
        .says("status 1");
}

#[test]
fn jstack_reads_a_jvm() {
    let mini = Mini::new();
    let source = "public class KMSWebServer {
        static void awaitKeys(java.io.File state) throws Exception {
            System.out.println(\"up\");
            while (state.exists()) Thread.sleep(200);
        }
        public static void main(String[] args) throws Exception {
            awaitKeys(new java.io.File(args[0]));
        }
    }";
    write(mini.path("state/Main.java"), source);
    mini.launcher(
        "kms",
        "java -XX:TieredStopAtLevel=1 $STATE/Main.java $STATE KMSWebServer &> $log &",
    );
    mini.buildall("exec -- launch-kms").succeeds();
    let log = mini.file("testdata/cluster/cdh7/node-1/var/log/kms.out");
    wait_until("it runs", || {
        std::fs::read(&log).is_ok_and(|it| it.ends_with(b"up\n"))
    });
    (mini.buildall("cluster stacks kms").succeeds())
        .says("==> KMSWebServer (pid ")
        .says("at KMSWebServer.awaitKeys(Main.java:4)")
        .never_says("--- gdb");
}

/// As statestored does. The SIGQUIT of jstack would be its end.
#[test]
fn a_program_that_only_links_the_jvm_is_spared_jstack() {
    let mini = Mini::new();
    let java = mini
        .program("bash")
        .args(["-c", "readlink -f $(command -v java)"]);
    let java = PathBuf::from(java.succeeds().stdout.trim());
    let library = java
        .ancestors()
        .nth(2)
        .unwrap()
        .join("lib/server/libjvm.so");
    assert!(library.exists());
    let launch = format!("(trap - QUIT; LD_PRELOAD={} daemon) &", library.display());
    mini.launcher("kms", &launch);
    mini.buildall("cluster start kms").succeeds();
    let pid = mini.pid("kms");
    (mini.buildall("cluster stacks").succeeds())
        .says("--- gdb ---")
        .never_says("jstack");
    assert!(is_alive(pid));
}
