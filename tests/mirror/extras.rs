//! The files that the data load and the tests download by themselves.

use std::os::unix::ffi::OsStrExt;

use super::fixture::{Fixture, archive, files_below};
use crate::support::{write, write_script};

/// A script, how it downloads, the file that it leaves, and that file's path in a mirror.
const EXTRAS: [[&str; 4]; 4] = [
    [
        "testdata/bin/download-impala-jdbc-driver.sh",
        "ZIP=driver-${DRIVER_VERSION}\nwget -nv \"https://vendor.invalid/connectors/${ZIP}.zip\"",
        "driver-2.zip",
        "toolchain/external/vendor.invalid/connectors/driver-2.zip",
    ],
    [
        "testdata/bin/setup-mysql-env.sh",
        "wget \"https://mysql.invalid/archives\\\n/connector-8.tar.gz\"",
        "connector-8.tar.gz",
        "toolchain/external/mysql.invalid/archives/connector-8.tar.gz",
    ],
    [
        "tests/run-js-tests.sh",
        "curl \"https://${IMPALA_TOOLCHAIN_HOST}/mirror/nodejs/node-14.tar.xz\" -O",
        "node-14.tar.xz",
        "toolchain/mirror/nodejs/node-14.tar.xz",
    ],
    [
        "bin/nodejs/setup_nodejs.sh",
        ": ${NODE:=16}\nCPU=any\nif [[ $ARCH_NAME == sparc ]]; then\n  CPU=sparc\nfi\n\
         curl \"https://${IMPALA_TOOLCHAIN_HOST}/mirror/nodejs/node-${NODE}-${CPU}.tar.xz\" -o kept.xz",
        "kept.xz",
        "toolchain/mirror/nodejs/node-16-any.tar.xz",
    ],
];

fn fixture() -> Fixture {
    let fixture = Fixture::new("");
    fixture.want_jars();
    fixture.export("export DRIVER_VERSION=2");
    for [script, text, _, path] in EXTRAS {
        write_script(fixture.file(script), text);
        fixture.server.put(path, archive(path));
    }
    for program in ["wget", "curl"] {
        fixture.recorder(program, "exit 4");
    }
    fixture
}

#[track_caller]
fn scripts_get_their_files(fixture: &Fixture, flags: &str) {
    for [script, _, file, path] in EXTRAS {
        fixture
            .buildall(&format!("{flags} exec -- {script}"))
            .succeeds();
        assert_eq!(std::fs::read(fixture.file(file)).unwrap(), archive(path));
        std::fs::remove_file(fixture.file(file)).unwrap();
    }
}

#[test]
fn a_build_fetches_none_and_each_script_gets_its_own_through_the_mirror() {
    let fixture = fixture();
    fixture.buildall("-noclean -notests").succeeds();
    assert!(EXTRAS.iter().all(|it| fixture.server.count(it[3]) == 0));
    fixture.mirrors("");
    scripts_get_their_files(&fixture, &format!("--mirror {}", fixture.server.url()));
}

#[test]
fn after_deps_they_are_there_offline_and_pinned_and_in_a_synced_mirror() {
    let fixture = fixture();
    let offline = format!("--offline exec -- {}", EXTRAS[0][0]);
    fixture
        .buildall(&offline)
        .exits(3)
        .says("driver-2.zip is not in the cache");
    fixture.buildall("deps").succeeds();
    scripts_get_their_files(&fixture, "--offline");

    let locked = format!("--locked exec -- {}", EXTRAS[0][0]);
    fixture.buildall(&locked).exits(2).says("does not pin");
    fixture.buildall("deps lock").succeeds();
    scripts_get_their_files(&fixture, "--locked");

    fixture
        .buildall("mirror sync ../site --only toolchain")
        .succeeds();
    let synced = files_below(&fixture.path("site"));
    assert!(
        EXTRAS
            .iter()
            .all(|it| synced.contains_key(it[3]) && fixture.server.count(it[3]) == 1)
    );
}

#[test]
fn a_mirror_from_before_them_still_serves_deps_lock_and_sync() {
    let fixture = Fixture::new("");
    fixture.want_jars();
    write_script(fixture.file(EXTRAS[1][0]), EXTRAS[1][1]);
    for command in [
        "deps",
        "deps lock",
        "deps --locked",
        "mirror sync ../site --only toolchain",
    ] {
        fixture
            .buildall(command)
            .succeeds()
            .says("connector-8.tar.gz");
    }
}

#[test]
fn the_parser_generator_and_the_postgres_driver_need_no_step_before_their_scripts() {
    let fixture = fixture();
    let calls = [
        (
            "bin/cmake_aux/generate-cup-sources.sh",
            "wget --quiet $TOOLCHAIN_URL/$JAVA_CUP_JAR",
            "cup-1.jar",
        ),
        (
            "bin/create-test-configuration.sh",
            "wget -P lib $MAVEN_URL/42.1/postgresql-42.1.jar",
            "lib/postgresql-42.1.jar",
        ),
    ];
    for (script, call, file) in calls {
        let text = std::fs::read_to_string(fixture.file(script)).unwrap();
        write_script(fixture.file(script), format!("{text}\n{call}"));
        fixture.buildall(&format!("exec -- {script}")).succeeds();
        assert!(fixture.file(file).exists());
    }
    // With no mirror, and offline, they come from the cache.
    fixture.mirrors("");
    for (script, ..) in calls {
        fixture
            .buildall(&format!("--offline exec -- {script}"))
            .succeeds();
    }
}

#[test]
fn other_calls_reach_the_real_program_and_the_users_bash_env_is_read() {
    let mut fixture = fixture();
    let theirs = fixture.path("their-env");
    write(&theirs, "THEIRS=read");
    fixture.set("BASH_ENV", theirs);
    write_script(
        fixture.file(EXTRAS[1][0]),
        "echo $THEIRS\nwget http://localhost/admin",
    );
    let nested = format!(
        "exec -- {} exec -- {}",
        env!("CARGO_BIN_EXE_buildall"),
        EXTRAS[1][0]
    );
    fixture.buildall(&nested).exits(4).says("read");
    assert_eq!(fixture.calls(), ["wget http://localhost/admin"]);
}

#[test]
fn gbk_comments_in_netrc_and_in_scripts_and_a_gbk_variable_do_no_harm() {
    let fixture = fixture();
    write(
        fixture.path("home/.netrc"),
        b"# \xbe\xb5\xcf\xf1\nmachine 127.0.0.1 login me password sesame\n",
    );
    fixture.server.require_auth("Basic bWU6c2VzYW1l");
    for script in [
        "buildall.sh",
        "bin/create-test-configuration.sh",
        "infra/python/deps/pip_download.py",
    ] {
        let text = std::fs::read(fixture.file(script)).unwrap();
        write(
            fixture.file(script),
            [&text[..], b"# \xbe\xb5\xcf\xf1\n"].concat(),
        );
    }
    fixture.buildall("deps").succeeds().never_says("warning");
    fixture.export(r"export NOTE=$'\xbe\xb5'");
    let check = format!(
        r#"eval "$({} env)" && [[ $NOTE == "$0" ]]"#,
        env!("CARGO_BIN_EXE_buildall")
    );
    let bash = fixture.program("bash").args(["-c", &check]);
    bash.arg(std::ffi::OsStr::from_bytes(b"\xbe\xb5"))
        .succeeds();
}
