//! `report bundle`: what goes in, and what never does.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::symlink;

use crate::support::stub::Stub;
use crate::support::{git, write};

/// Each file's text, by its name below the top directory.
fn unpack(archive: &[u8]) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let mut files = BTreeMap::new();
    for entry in archive.entries().unwrap() {
        let (mut entry, mut text) = (entry.unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        let path = entry.path().unwrap();
        let name = path.strip_prefix("buildall-bundle").unwrap();
        files.insert(name.to_str().unwrap().to_owned(), text);
    }
    files
}

fn bundle(stub: &Stub) -> BTreeMap<String, String> {
    stub.buildall("report bundle").succeeds();
    unpack(&std::fs::read(stub.file(".buildall/bundle.tar.gz")).unwrap())
}

#[test]
fn it_holds_logs_versions_and_settings_and_no_secret() {
    let mut stub = Stub::new();
    stub.recorder("make", "echo 'a.cc:1:1: error: no such type'; exit 2");
    stub.buildall("build").exits(1);

    stub.set("AWS_SECRET_ACCESS_KEY", "sesame-1");
    stub.configure("[mirrors]\nmaven = ['http://mei:sesame-2@127.0.0.1:9/maven']\n");
    let server = "<server><id>a</id><password>sesame-3</password></server>";
    let maven = format!("<settings><servers>{server}</servers></settings>");
    write(stub.path("home/.m2/settings.xml"), maven);
    stub.buildall("env").succeeds();
    let state = std::fs::read_dir(stub.file(".buildall")).unwrap();
    let mut state = state.map(|entry| entry.unwrap().path());
    let generated = state
        .find(|path| path.to_str().unwrap().contains("/maven-settings-"))
        .unwrap();
    assert!(
        std::fs::read_to_string(&generated)
            .unwrap()
            .contains("sesame")
    );
    let log = "sesame-1 sesame-2 sesame-3\n--ldap_bind_password=sesame-4 --port=1\n\
               {\"accessKey\": \"sesame 5\"}\nAuthorization: Bearer sesame-6\n\
               <name>fs.s3a.secret.key</name>\n <value>sesame-7</value>\n";
    write(stub.file("logs/cluster/impalad.log"), log);
    write(stub.file("logs/cluster/a.dmp"), "MDMP\0sesame-8");
    symlink(&generated, stub.file("logs/cluster/link")).unwrap();
    let long = format!("first\n{}last\n", "a line of the middle\n".repeat(40_000));
    write(stub.path("node/hdfs.log"), &long);
    symlink(stub.path("node"), stub.file("logs/cluster/node-1")).unwrap();

    let files = bundle(&stub);
    for (name, text) in &files {
        assert!(!text.contains("sesame"), "{name}:\n{text}");
        assert!(!text.contains("<settings"), "{name}:\n{text}");
    }
    for (name, text) in [
        ("runs/1/build.log", "no such type"),
        ("runs/1/run.json", "\"failed\""),
        ("versions.txt", env!("CARGO_PKG_VERSION")),
        ("settings.json", "127.0.0.1:9/maven"),
        ("environment.txt", "IMPALA_VERSION=5.0.0"),
        ("logs/cluster/impalad.log", "password=**** --port=1"),
        ("left-out.txt", "a.dmp: it is not text"),
    ] {
        assert!(files[name].contains(text), "{name}:\n{}", files[name]);
    }
    let cut = &files["logs/cluster/node-1/hdfs.log"];
    assert!(cut.starts_with("first\n") && cut.ends_with("last\n") && cut.len() < long.len());
}

#[test]
fn a_broken_configuration_is_reported_and_its_logs_stay_out() {
    let stub = Stub::new();
    write(stub.file("logs/a.log"), "a password that nothing names");
    write(stub.file("buildall.toml"), "[clustr]\n");
    let files = bundle(&stub);
    assert!(files["left-out.txt"].contains("clustr"));
    assert_eq!(
        Vec::from_iter(files.keys()),
        ["left-out.txt", "versions.txt"]
    );
}

#[test]
fn the_commit_is_never_that_of_a_repository_around_the_checkout() {
    let stub = Stub::new();
    let commit = git(&stub.root, &["rev-parse", "HEAD"]);
    assert!(bundle(&stub)["versions.txt"].contains(&commit));
    std::fs::rename(stub.file(".git"), stub.path(".git")).unwrap();
    assert!(!bundle(&stub)["versions.txt"].contains(&commit));
}

#[test]
fn a_link_or_a_pipe_is_written_through() {
    let stub = Stub::new();
    symlink(stub.path("real.tar.gz"), stub.file("link")).unwrap();
    stub.buildall("report bundle link").succeeds();
    assert!(stub.file("link").is_symlink());
    let linked = std::fs::read(stub.path("real.tar.gz")).unwrap();
    assert!(unpack(&linked).contains_key("versions.txt"));

    let piped = stub.buildall("report bundle /dev/stdout").spawn();
    let piped = piped.wait_with_output().unwrap().stdout;
    assert!(unpack(&piped).contains_key("versions.txt"));
}
