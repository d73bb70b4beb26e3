//! The daemons that `data load` runs on.

use super::native::Native;
use crate::support::write;

/// Only the function that starts the cluster has a say, and only the branch that it takes.
const FULL_LOAD: &str = r#"
function start-impala {
  LENIENT="-lenient=true"
  ARGS=("--catalogd_args=$LENIENT" "--state_store_args=--tick_ms=50 -s 3")
  if [[ $TARGET_FILESYSTEM == local ]]; then
    ARGS+=(--impalad_args=--local)
  fi
  touch started; echo > written
  ${IMPALA_HOME}/bin/start-impala-cluster.py --log_dir=elsewhere \
    ${ARGS[@]} ${START_CLUSTER_ARGS}
}
bin/start-impala-cluster.py --impalad_args=--late
"#;

fn with_dataset() -> Native {
    let native = Native::new();
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/sample/testdata");
    let data = ["datasets", "workloads"].map(|dir| format!("{sample}/{dir}"));
    (native.program("cp").arg("-r").args(data).arg("testdata")).succeeds();
    write(native.file("testdata/bin/create-load-data.sh"), FULL_LOAD);
    native.recorder("bin/load-data.py", "");
    native.recorder("hadoop", "");
    native
}

fn settle(native: &Native, flags: &str) {
    let off = ["postgres", "hdfs", "metastore", "hiveserver2"];
    let off = off.map(|name| format!("services.{name}.enabled = false\n"));
    native.cluster_settings(&(off.concat() + flags));
}

fn has(native: &Native, daemon: &str, flag: &str) -> bool {
    native.daemons(daemon)[0].1.iter().any(|it| it == flag)
}

#[test]
fn the_daemons_get_the_flags_of_the_full_load_unless_a_setting_differs() {
    let native = with_dataset();
    settle(&native, "size = 1\nstatestored_flags = ['--tick_ms=900']");
    (native.buildall("data load functional --no-build")).succeeds();
    assert!(has(&native, "catalogd", "-lenient=true"));
    assert!(has(&native, "statestored", "--tick_ms=900"));
    assert!(!has(&native, "statestored", "--tick_ms=50"));
    assert!(!has(&native, "impalad", "--local") && !has(&native, "impalad", "--late"));
    assert_eq!(native.pids("impalad").len(), 1);
    assert!(!native.file("started").exists() && !native.file("written").exists());
}

#[test]
fn a_running_cluster_is_restarted_once_and_keeps_its_own_flags() {
    let native = with_dataset();
    settle(&native, "");
    (native.buildall("cluster start impala -s 2 --impalad-args --v=2")).succeeds();
    (native.buildall("data load functional --no-build")).succeeds();
    assert!(has(&native, "catalogd", "-lenient=true"));
    assert!(has(&native, "statestored", "--tick_ms=50"));
    assert!(has(&native, "impalad", "--v=2"));
    let pids = native.pids("impalad");
    assert_eq!(pids.len(), 2);

    (native.buildall("data load functional --no-build")).succeeds();
    assert_eq!(native.pids("impalad"), pids);
}
