//! `config set` and `config unset`.

use std::os::unix::fs::MetadataExt;

use crate::support::stub::Stub;

const FILE: &str = "home/.config/buildall/config.toml";

fn text(stub: &Stub) -> String {
    std::fs::read_to_string(stub.path(FILE)).unwrap()
}

#[test]
fn values_take_their_settings_type_and_comments_stay() {
    let stub = Stub::new();
    stub.configure("# 我的\r\n[network]\r\n# slow link\r\nretries = 1 # was 4\r\n");
    for change in [
        "set network.retries 8",
        "set platform 9",
        "set mirrors.pypi http://a.invalid,http://b.invalid",
        "set archives.kudu.repacked true",
        "set network.credentials.\"a.invalid\".token_env TOKEN",
    ] {
        stub.buildall(&format!("config {change}")).succeeds();
    }
    let shown = stub.buildall("config").succeeds();
    shown
        .says("platform = \"9\"")
        .says("archives.kudu.repacked = true");
    shown.says(r#"mirrors.pypi = ["http://a.invalid", "http://b.invalid"]"#);
    assert!(text(&stub).contains("# 我的\r\n[network]\r\n# slow link\r\nretries = 8 # was 4\r\n"));

    stub.buildall("config unset network.retries").succeeds();
    assert!(text(&stub).contains("[network]\r\n# slow link\r\n# was 4\r\n"));
    stub.buildall("config")
        .succeeds()
        .says("network.retries = 4");
    stub.buildall("config unset network.retries")
        .succeeds()
        .says("does not set");
}

#[test]
fn a_file_that_the_group_may_write_stays_so_under_any_umask() {
    let stub = Stub::new();
    stub.configure("locked = false\n");
    let change = r#"chmod 664 "$1" && umask 077 && "$0" config set locked true"#;
    let shell = stub
        .program("sh")
        .args(["-c", change, env!("CARGO_BIN_EXE_buildall")]);
    shell.arg(stub.path(FILE)).succeeds();
    assert_eq!(stub.path(FILE).metadata().unwrap().mode() & 0o777, 0o664);
}

#[test]
fn a_link_to_a_file_that_does_not_exist_yet_stays_a_link() {
    let stub = Stub::new();
    std::fs::create_dir_all(stub.path(FILE).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("../../dotfiles/buildall.toml", stub.path(FILE)).unwrap();
    stub.buildall("config set locked true").succeeds();
    assert!(stub.path(FILE).is_symlink());
    assert_eq!(text(&stub), "locked = true\n");
}

#[test]
fn hosts_and_flags_keep_their_own_commas() {
    let stub = Stub::new();
    for (key, typed, stored) in [
        ("build.distcc", "a/16,lzo b/4", r#"["a/16,lzo", "b/4"]"#),
        (
            "cluster.impalad_flags",
            "--vmodule=a=1,b=2,--v=1",
            r#"["--vmodule=a=1,b=2", "--v=1"]"#,
        ),
    ] {
        stub.buildall("config set").arg(key).arg(typed).succeeds();
        assert!(text(&stub).contains(stored), "{}", text(&stub));
    }
}

#[test]
fn a_wrong_name_or_value_changes_nothing() {
    let stub = Stub::new();
    stub.configure("locked = false\n");
    for (change, why) in [
        ("set network.retrys 1", "did you mean `retries`"),
        ("set network.retries many", "expected u32"),
        ("set mirrors.preset chine", "did you mean `china`"),
        (
            "set mirrors.toolchain example.invalid/x",
            "is not the address of a mirror",
        ),
        ("set locked=true x", "give the name and the value apart"),
        ("set version 2", "format version 2"),
        ("unset lokced", "did you mean `locked`"),
    ] {
        stub.buildall(&format!("config {change}"))
            .exits(2)
            .says(why);
    }
    stub.buildall("plan config set locked true").succeeds();
    assert_eq!(text(&stub), "locked = false\n");
}

#[test]
fn it_mends_a_broken_file_and_says_what_overrules_it() {
    let stub = Stub::new();
    stub.configure("lokced = true\nnetwork = { retries = 'x', offline = true }\n");
    stub.buildall("config unset lokced").succeeds();
    stub.buildall("config unset network.retries").succeeds();
    stub.buildall("config set network.retries 2 --checkout")
        .succeeds();
    let overruled = stub.buildall("config set network.retries 3").succeeds();
    overruled.says("buildall.toml comes before");
    stub.buildall("config")
        .succeeds()
        .says("network.retries = 2");
}

#[test]
fn a_login_makes_the_file_private_and_is_not_shown() {
    let stub = Stub::new();
    let set = stub.buildall("config set mirrors.maven https://me:sesame@a.invalid/m");
    set.succeeds().never_says("sesame");
    assert_eq!(stub.path(FILE).metadata().unwrap().mode() & 0o777, 0o600);
    let remote = stub.buildall("config set build.ccache_remote redis://me:sesame@a.invalid");
    remote.succeeds().never_says("sesame");
    stub.buildall("config").succeeds().never_says("sesame");
    let without_scheme = stub.buildall("config set mirrors.pypi me:barley@a.invalid/simple");
    without_scheme.exits(2).never_says("barley");
}
