//! Passwords are planted everywhere that users keep them, and then searched for.

use crate::support::stub::Stub;
use crate::support::write;

/// Every planted password starts with this.
const MARK: &str = "hush-";

#[test]
fn no_password_reaches_a_log_an_event_a_report_or_a_plan() {
    let mut stub = Stub::new();
    let mirror = "http://me:hush-url%21@127.0.0.1:9";
    stub.configure(&format!(
        "[mirrors]\npypi = [\"{mirror}/pypi\"]\ntoolchain = [\"{mirror}/t\"]\nmaven = [\"http://127.0.0.1:9/m\"]\norigin = false"
    ));
    write(
        stub.path("home/.netrc"),
        "machine 127.0.0.1 login me password hush-netrc",
    );
    write(
        stub.path("home/.m2/settings.xml"),
        "<settings><servers><server><id>x</id><password>hush-maven</password></server></servers></settings>",
    );
    write(
        stub.file("bin/impala-config-local.sh"),
        "export OSS_SECRET_ACCESS_KEY='hush-\"local\"'",
    );
    stub.set("AWS_SECRET_ACCESS_KEY", "hush-aws")
        .set("azure_client_secret", "hush-azure");
    stub.set("https_proxy", "http://me:hush-proxy@127.0.0.1:9");
    stub.set("IMPALA_MAVEN_OPTIONS", "-Drepo.password=hush-o'ption");
    stub.set("GITHUB_ACTIONS", "true")
        .set("GITHUB_STEP_SUMMARY", "logs/summary.md");
    stub.recorder(
        "make",
        "env; cat ~/.netrc ~/.m2/settings.xml; echo
        echo \"a.cc:1:1: error: $AWS_SECRET_ACCESS_KEY $OSS_SECRET_ACCESS_KEY hush-url!\"; exit 1",
    );

    stub.buildall("-notests -v")
        .exits(1)
        .says("error: **** **** ****")
        .never_says(MARK);
    for args in [
        "-notests --json -v --junit logs/steps.xml",
        "plan",
        "plan --json",
        "config",
        "config --json",
        "env",
        "deps list --json",
        "mirror list",
        "report run",
        "report run --json",
    ] {
        let outcome = stub.buildall(args).run();
        assert_ne!(outcome.status, Some(2), "{args}: {}", outcome.all());
        outcome.never_says(MARK);
    }
    let search =
        stub.program("grep")
            .args(["-rl", MARK, ".buildall/runs", ".buildall/lock", "logs"]);
    assert_eq!(search.arg(".buildall/configured.json").exits(1).stdout, "");
    assert!(stub.file("logs/summary.md").exists());
    stub.buildall("env --show-secrets")
        .succeeds()
        .says("hush-\"local\"");
}

#[test]
fn a_password_that_is_a_common_word_or_a_directory_garbles_nothing() {
    let stub = Stub::new();
    let plain = stub.buildall("plan --json").succeeds().stdout;
    let directory = stub.root.parent().unwrap().file_name().unwrap();
    let run = stub
        .buildall("plan --json")
        .env("PGPASSWORD", "impala")
        .env("MY_TOKEN", directory);
    assert_eq!(run.succeeds().stdout, plain);
}

#[test]
fn a_password_in_a_flag_is_not_kept_for_resume() {
    let stub = Stub::new();
    stub.recorder("make", "exit 1");
    let mirror = "--mirror http://me:hush-flag@127.0.0.1:9";
    stub.buildall(&format!("-notests {mirror}"))
        .exits(1)
        .never_says(MARK);
    stub.program("grep")
        .args(["-r", MARK, ".buildall/runs", ".buildall/lock"])
        .exits(1);
    stub.buildall("--resume")
        .exits(2)
        .says("give --mirror again");
}
