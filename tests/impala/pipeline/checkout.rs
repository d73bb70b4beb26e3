//! Finding the checkout and taking over its environment.

use std::os::unix::fs::symlink;

use crate::support::stub::Stub;
use crate::support::{Run, git, write};

fn variable(run: Run, name: &str) -> String {
    run.args(["exec", "printenv", name])
        .succeeds()
        .stdout
        .trim_end()
        .to_owned()
}

#[test]
fn it_is_found_by_flag_then_directory_then_variable() {
    let (stub, other) = (Stub::new(), Stub::new());
    let (root, outside) = (stub.root.to_str().unwrap(), stub.path("home"));
    let elsewhere = || stub.buildall("").dir(&outside);
    assert_eq!(
        variable(
            stub.buildall("").dir(stub.file("testdata/bin")),
            "IMPALA_HOME"
        ),
        root
    );
    assert_eq!(
        variable(
            elsewhere().env("IMPALA_HOME", format!("{root}/")),
            "IMPALA_HOME"
        ),
        root
    );
    assert_eq!(
        variable(elsewhere().args(["-C", "../impala/bin/"]), "IMPALA_HOME"),
        root
    );
    assert_eq!(
        variable(other.buildall("").args(["-C", root]), "IMPALA_HOME"),
        root
    );
    elsewhere().exits(2).says("is not in an Impala checkout");
    stub.buildall("-C no/such/dir")
        .exits(2)
        .says("no/such/dir is not in an Impala checkout");
}

#[test]
fn a_linked_path_keeps_its_text() {
    let stub = Stub::new();
    let link = stub.path("link");
    symlink(&stub.root, &link).unwrap();
    assert!(variable(stub.buildall("").dir(&link), "METASTORE_DB").ends_with("_link"));
    stub.buildall("-cmake_only").dir(&link).succeeds();
    assert_eq!(stub.take_calls().pop().unwrap().dir, link.to_str().unwrap());
}

#[test]
fn a_blank_in_the_path_is_refused() {
    let stub = Stub::new();
    std::fs::rename(&stub.root, stub.path("my impala")).unwrap();
    stub.buildall("")
        .dir(stub.path("my impala"))
        .exits(2)
        .says("has a blank in it");
}

#[test]
fn a_shell_prepared_for_another_checkout_does_not_lend_us_its_data() {
    let (stub, other) = (Stub::new(), Stub::new());
    let sourced = || {
        stub.buildall("")
            .env("IMPALA_HOME", &other.root)
            .env("IMPALA_LOGS_DIR", other.file("logs"))
            .env("METASTORE_DB", variable(other.buildall(""), "METASTORE_DB"))
    };
    for name in ["METASTORE_DB", "IMPALA_LOGS_DIR"] {
        assert_eq!(variable(sourced(), name), variable(stub.buildall(""), name));
    }
    assert_eq!(
        variable(sourced().env("METASTORE_DB", "mine"), "METASTORE_DB"),
        "mine"
    );
    sourced()
        .arg("plan")
        .succeeds()
        .says(format!("using the checkout at {}", stub.root.display()));
}

#[test]
fn a_configuration_that_fails_or_exits_is_quoted() {
    let stub = Stub::new();
    for ending in ["return 1", "exit 1", "exit 0"] {
        write(
            stub.file("bin/impala-config.sh"),
            format!("echo JAVA_HOME must be set; {ending}"),
        );
        stub.buildall("-notests")
            .exits(2)
            .says("impala-config.sh failed")
            .says("JAVA_HOME must be set");
    }
}

#[test]
fn env_is_for_a_shell_to_evaluate() {
    let stub = Stub::new();
    let awkward = "it's $HOME `id`\n\"二\"";
    write(stub.path("value"), awkward);
    let local = format!(
        "export ODD=$(cat {}); unset GONE",
        stub.path("value").display()
    );
    write(stub.file("bin/impala-config-local.sh"), local);
    let exports = stub.buildall("env").env("GONE", "1").succeeds().stdout;
    let script = format!("{exports}\nprintf %s \"$ODD${{GONE-}}\"");
    assert_eq!(
        stub.program("sh")
            .args(["-c", &script])
            .env("GONE", "1")
            .succeeds()
            .stdout,
        awkward
    );
    assert_eq!(
        stub.buildall("env --json").succeeds().json()["ODD"],
        awkward
    );
}

#[test]
fn exec_keeps_the_directory_and_the_exit_status() {
    let stub = Stub::new();
    let run = stub
        .buildall("exec sh -c")
        .arg("pwd; exit 7")
        .dir(stub.file("bin"));
    assert!(run.exits(7).stdout.ends_with("impala/bin\n"));
    stub.buildall("exec no-such-program")
        .exits(1)
        .says("cannot run no-such-program");
}

#[test]
fn our_state_hides_from_git() {
    let stub = Stub::new();
    stub.buildall("-notests").succeeds();
    assert!(stub.file(".buildall/runs/latest/build.log").is_file());
    assert!(!git(&stub.root, &["status", "--porcelain"]).contains(".buildall"));
}
