//! Scripts that kill by name. Those here only mention `pkill`, and the name is this test's own.

use super::mini::Mini;
use crate::support::process::is_alive;
use crate::support::wait_until;

const KILLER: &str = "testdata/bin/kill-widget.sh";

/// Ranger's launcher runs a script that would kill the program whose name is returned.
fn checkout_with_killer(code: &str) -> (Mini, String) {
    let mini = Mini::with_postgres();
    let name = format!("widget-{}", mini.port("ranger"));
    mini.settings(&format!(
        "[[cluster.kills]]\nscript = '{KILLER}'\nprograms = ['{name}']"
    ));
    mini.recorder(KILLER, code);
    mini.recorder(
        "testdata/bin/run-ranger-server.sh",
        format!("{KILLER}; . launch-ranger"),
    );
    (mini, name)
}

fn widget(mini: &mut Mini, path: &str, home: &str) -> u32 {
    let pid = mini.spawn(
        "bash",
        &["-c", "exec -a \"$0\" sleep 600", path],
        &[("IMPALA_HOME", home)],
    );
    wait_until("it has its name", || {
        std::fs::read(format!("/proc/{pid}/cmdline"))
            .unwrap()
            .starts_with(path.as_bytes())
    });
    pid
}

#[test]
fn a_script_that_would_hit_another_checkout_is_refused_unless_allowed() {
    let (mut mini, name) = checkout_with_killer(": pkill");
    let pid = widget(&mut mini, &format!("/src/other/{name}"), "/src/other");
    for command in [
        "cluster start ranger",
        "-skiptests -start_minicluster --only cluster",
    ] {
        let run = mini.buildall(command).exits(1);
        run.says(format!(
            "{KILLER} kills {name} (pid {pid}) of the checkout /src/other"
        ));
    }
    assert_eq!(mini.calls(), [""; 0]);

    // No other launcher leads to that script.
    mini.buildall("cluster start kms").succeeds();
    mini.buildall("cluster start ranger --kill-others")
        .succeeds()
        .says(format!("kills {name}"));
    mini.buildall("cluster restart ranger")
        .env("BUILDALL_KILL_OTHERS", "true")
        .succeeds();
    assert!(is_alive(pid));
}

#[test]
fn our_impala_home_alone_does_not_make_a_process_ours() {
    let (mut mini, name) = checkout_with_killer(": pkill");
    let home = mini.root.display().to_string();
    widget(&mut mini, &format!("{home}/be/build/{name}"), &home);
    mini.buildall("cluster start ranger").succeeds();
    let pid = widget(&mut mini, &format!("/opt/{name}"), &home);
    mini.buildall("cluster restart ranger")
        .exits(1)
        .says(format!("(pid {pid})"));
}

#[test]
fn a_script_that_does_not_kill_by_name_is_not_held_to_its_rule() {
    let (mut mini, name) = checkout_with_killer("# Stops by pid, never with pkill.");
    widget(&mut mini, &name, "/src/other");
    mini.buildall("cluster start ranger").succeeds();
}

#[test]
fn going_back_to_run_all_keeps_the_guard() {
    let (mut mini, name) = checkout_with_killer(": pkill");
    let rule = std::fs::read_to_string(mini.file("buildall.toml")).unwrap();
    mini.settings(&format!("cluster.launcher = 'run-all'\n{rule}"));
    mini.recorder("testdata/bin/run-all.sh", KILLER);
    widget(&mut mini, &name, "/src/other");
    let run = mini
        .buildall("-skiptests -start_minicluster --only cluster")
        .exits(1);
    run.says(format!("{KILLER} kills {name}"));
    assert_eq!(mini.calls(), [""; 0]);
}
