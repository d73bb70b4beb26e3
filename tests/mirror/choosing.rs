//! Presets, and `mirror list`, `use` and `test`. No preset's site is contacted.

use std::time::Duration;

use super::fixture::{Fixture, JARS, publish};
use crate::support::server::{Fault, Server};
use crate::support::{Sandbox, write};

const SETTINGS: &str = "home/.config/buildall/config.toml";

#[test]
fn every_preset_file_is_listed() {
    let outcome = Sandbox::new()
        .buildall("mirror list --mirror TUNA")
        .succeeds();
    outcome
        .says("tuna (in use)")
        .says("No public mirror of Impala's toolchain");
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/mirrors")).unwrap() {
        let name = file
            .unwrap()
            .path()
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        assert!(
            outcome.stdout.lines().any(|line| line.starts_with(&name)),
            "{name}"
        );
    }
}

#[test]
fn a_preset_reaches_pip_and_maven_and_leaves_the_toolchain_mirror() {
    let fixture = Fixture::new("");
    fixture.mirrors("toolchain = ['/srv/impala']\npypi = ['/srv/pypi']");
    let env = fixture.child_env("--mirror aliyun");
    assert_eq!(
        env["PIP_INDEX_URL"],
        "https://mirrors.aliyun.com/pypi/simple"
    );
    let maven = std::fs::read_to_string(fixture.maven_settings("--mirror aliyun")).unwrap();
    assert!(
        maven.contains(
            "<mirrorOf>central</mirrorOf><url>https://maven.aliyun.com/repository/public<"
        )
    );
    fixture
        .buildall("config")
        .env("BUILDALL_MIRROR", "china")
        .succeeds()
        .says("file:///srv/impala");
}

#[test]
fn slips_are_refused_with_their_cause() {
    let sandbox = Sandbox::new();
    sandbox
        .buildall("mirror use tunna")
        .exits(2)
        .says("did you mean `tuna`");
    assert!(!sandbox.path(SETTINGS).exists());
    for address in [
        "mirror.example/pypi",
        "ftp://mirror.example",
        "https：//mirror.example",
        "",
    ] {
        sandbox.configure(&format!("[mirrors]\npypi = ['{address}']"));
        sandbox
            .buildall("config")
            .exits(2)
            .says("config.toml:2")
            .says("not the address of a mirror");
    }
}

#[test]
fn use_changes_one_value_and_keeps_the_rest() {
    let sandbox = Sandbox::new();
    for (before, after) in [
        ("", "[mirrors]\npreset = \"tuna\"\n"),
        ("# 备注\n", "# 备注\n\n[mirrors]\npreset = \"tuna\"\n"),
        (
            "\u{feff}# 镜像\r\n[mirrors]\r\n# why\r\npreset  = 'no such'  # old\r\norigin = false\r\n",
            "\u{feff}# 镜像\r\n[mirrors]\r\n# why\r\npreset  = \"tuna\"  # old\r\norigin = false\r\n",
        ),
        (
            "[network]\nretries = 1\n# stall_seconds = 9\n",
            "[network]\nretries = 1\n# stall_seconds = 9\n\n[mirrors]\npreset = \"tuna\"\n",
        ),
        (
            "mirrors.origin = false\n",
            "mirrors.origin = false\nmirrors.preset = \"tuna\"\n",
        ),
    ] {
        sandbox.configure(before);
        sandbox.buildall("mirror use tuna").succeeds();
        assert_eq!(
            std::fs::read_to_string(sandbox.path(SETTINGS)).unwrap(),
            after
        );
    }
    sandbox.configure("[mirrors\n");
    sandbox
        .buildall("mirror use tuna")
        .exits(2)
        .says("config.toml:1");
    assert_eq!(
        std::fs::read_to_string(sandbox.path(SETTINGS)).unwrap(),
        "[mirrors\n"
    );
}

#[test]
fn use_takes_a_directory_and_says_what_overrides_it() {
    let sandbox = Sandbox::new();
    write(sandbox.path("镜像 disk/file"), "");
    sandbox.configure("[mirrors]\npypi = ['/srv/pypi']\n");
    sandbox
        .buildall("mirror use")
        .arg("镜像 disk")
        .succeeds()
        .says("mirrors.pypi from");
    sandbox.buildall("config").succeeds().says("%20disk/maven");
    sandbox.buildall("mirror use none").succeeds();
    sandbox.buildall("config").succeeds().never_says("disk");
}

#[test]
fn test_ranks_mirrors_by_a_pinned_file() {
    let fixture = Fixture::new("six == 1");
    let (quick, slow, blocked) = (&fixture.server, Server::start(), Server::start());
    fixture.want_jars();
    [quick, &slow, &blocked]
        .iter()
        .for_each(|server| publish(server, "six", &["six-1.zip"]));
    slow.delay(Duration::from_secs(1));
    blocked.fail("packages/six-1.zip", 9, Fault::Html);
    let [quick, slow, blocked] = [quick, &slow, &blocked].map(|server| server.url() + "/");
    fixture.mirrors(&format!(
        "preset = '{quick}'\npypi = ['{blocked}', '{slow}', '{quick}']"
    ));

    let report = fixture.buildall("mirror test --json").succeeds().json();
    let rows = report["mirrors"].as_array().unwrap();
    let pypi: Vec<_> = rows.iter().filter(|row| row["kind"] == "pypi").collect();
    assert_eq!(
        [&pypi[0]["url"], &pypi[1]["url"], &pypi[2]["url"]],
        [&quick, &slow, &blocked]
    );
    assert_eq!(pypi[0]["file"], "six-1.zip");
    assert_eq!(pypi[2]["error"], "six-1.zip: the answer is not an archive");
    assert_eq!(
        [JARS[0].0, JARS[2].0].map(|jar| fixture.server.count(jar)),
        [1, 1]
    );

    fixture.mirrors(&format!("pypi = ['{blocked}']"));
    fixture
        .buildall("mirror test")
        .exits(3)
        .says("no pypi mirror works");
    fixture.mirrors("");
    fixture
        .buildall("mirror test")
        .exits(2)
        .says("no mirror is set");
}
