//! The settings that Maven gets, as text and as the real Maven acts on them.

use std::os::unix::fs::MetadataExt;

use super::fixture::{Fixture, files_below};
use crate::support::write;

fn generated(fixture: &Fixture) -> String {
    std::fs::read_to_string(fixture.maven_settings("")).unwrap()
}

#[test]
fn the_users_settings_are_merged_and_left_alone() {
    let fixture = Fixture::new("");
    let theirs = "\u{feff}<?xml version='1.0'?>\r\n<settings>\r\n<!-- <mirrors> 镜像 -->\r\n\
        <localRepository>/数据/m2</localRepository>\r\n\
        <servers><server><id>central</id><password>for-publishing</password></server>\
        <server><id>work</id><username>me</username></server></servers>\r\n\
        <mirrors><mirror><id>work</id><url> https://m.invalid/a&amp;b/ </url><mirrorOf>*</mirrorOf></mirror>\
        <mirror><id>old</id><mirrorOf>central</mirrorOf></mirror></mirrors>\r\n\
        </settings>\r\n";
    write(fixture.path("home/.m2/settings.xml"), theirs);
    fixture.export("export CDP_MAVEN_REPOSITORY=https://$IMPALA_TOOLCHAIN_HOST/build/cdp/7/maven");
    fixture.mirrors("maven = ['https://m.invalid/a&b']\ntoolchain = ['https://t.invalid/imp']");
    insta::assert_snapshot!("merged", generated(&fixture));
    assert_eq!(
        std::fs::read_to_string(fixture.path("home/.m2/settings.xml")).unwrap(),
        theirs
    );
}

#[test]
fn a_mirror_of_theirs_with_our_id_is_renamed_with_its_server() {
    let fixture = Fixture::new("");
    write(
        fixture.path("home/.m2/settings.xml"),
        "<settings><servers><server><id>central</id><username>me</username></server></servers>
         <mirrors><mirror><id>central</id><mirrorOf>*</mirrorOf><url>file:///work</url></mirror>
         </mirrors></settings>",
    );
    fixture.mirrors("maven = ['/srv/maven']");
    let text = generated(&fixture);
    for expected in [
        "<id>central</id><mirrorOf>central</mirrorOf><url>file:///srv/maven</url>",
        "<server><id>central</id></server>",
        "<id>central-of-the-user</id><mirrorOf>*,!impala.toolchain.kudu.repo</mirrorOf><url>file:///work",
        "<id>central-of-the-user</id><username>me</username>",
    ] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
}

#[test]
fn any_shape_of_settings_takes_the_mirror() {
    let fixture = Fixture::new("");
    fixture.mirrors("maven = ['/srv/maven']\nmaven_mirror_of = '*'");
    let ours = "<mirrorOf>*,!impala.toolchain.kudu.repo</mirrorOf>";
    for theirs in [
        "",
        "<settings/>",
        "<settings><mirrors /><servers/></settings>",
    ] {
        write(fixture.path("home/.m2/settings.xml"), theirs);
        let text = generated(&fixture);
        let (before, after) = text.split_once(ours).unwrap();
        assert!(
            before.contains("<mirrors") && after.contains("</mirrors>"),
            "{text}"
        );
        assert!(
            text.trim_end().ends_with("</settings>") && !text.contains("/>"),
            "{text}"
        );
    }
    write(
        fixture.path("home/.m2/settings.xml"),
        "<settings>\n<mirrors>\n</settings>",
    );
    fixture
        .buildall("-notests")
        .exits(2)
        .says("settings.xml: line 3");
    assert!(fixture.calls().is_empty());
}

#[test]
fn a_file_named_in_the_options_is_merged_instead_also_by_a_nested_run() {
    let mut fixture = Fixture::new("");
    fixture.mirrors("maven = ['/srv/maven']");
    let file = fixture.path("team.xml").display().to_string();
    write(&file, "<settings><offline>false</offline></settings>");
    for flag in ["-s ", "-s", "--settings ", "--settings="] {
        fixture.set("IMPALA_MAVEN_OPTIONS", format!("-T4 {flag}{file} -X"));
        let nested = format!("exec -- {}", env!("CARGO_BIN_EXE_buildall"));
        let expected = format!("-T4 -X -s {}", fixture.maven_settings("").display());
        assert_eq!(fixture.child_env(&nested)["IMPALA_MAVEN_OPTIONS"], expected);
        assert!(generated(&fixture).contains("<offline>"));
    }
    std::fs::remove_file(&file).unwrap();
    fixture
        .buildall("-notests")
        .exits(2)
        .says("team.xml does not exist");
}

#[test]
fn the_settings_are_ready_before_clean_but_a_plan_writes_nothing() {
    let fixture = Fixture::new("");
    fixture.mirrors("maven = ['/srv/maven']");
    fixture.buildall("plan -notests").succeeds();
    let written = std::fs::read_dir(fixture.file(".buildall"))
        .into_iter()
        .flatten()
        .flatten();
    assert!(
        !written
            .into_iter()
            .any(|it| it.path().extension().is_some_and(|it| it == "xml"))
    );
    fixture.recorder(
        "bin/clean.sh",
        "set -- $IMPALA_MAVEN_OPTIONS; grep -q /srv/maven $2 || exit",
    );
    fixture.buildall("-notests").succeeds();
}

/// A project that real Maven can read only once it has fetched the parent, which takes no plugin.
fn orphan(fixture: &Fixture, repositories: &str) {
    std::fs::remove_file(fixture.path("tools/mvn")).unwrap();
    let id = "<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>";
    let project = |body: &str| {
        format!(
            "<project><modelVersion>4.0.0</modelVersion>{body}<packaging>pom</packaging></project>"
        )
    };
    let child =
        format!("<parent>{id}<relativePath/></parent><artifactId>a</artifactId>{repositories}");
    write(fixture.file("java/pom.xml"), project(&child));
    fixture
        .server
        .put("cdp/7/g/parent/1/parent-1.pom", project(id));
}

#[test]
fn real_maven_logs_in_to_the_toolchain_mirror_and_no_open_file_has_the_password() {
    let mut fixture = Fixture::new("");
    let home = fixture.path("home").display().to_string();
    fixture.set(
        "MAVEN_OPTS",
        format!("-Duser.home={home} -XX:TieredStopAtLevel=1"),
    );
    let cdp = "<repositories><repository><id>impala.cdp.repo</id>\
        <url>${env.CDP_MAVEN_REPOSITORY}</url></repository></repositories>";
    orphan(&fixture, cdp);
    fixture.export("export CDP_MAVEN_REPOSITORY=https://$IMPALA_TOOLCHAIN_HOST/cdp/7");
    fixture.mirrors(&format!(
        "toolchain = ['{0}']\nmaven = ['{0}/central']",
        fixture.server.url()
    ));
    write(
        fixture.path("home/.netrc"),
        "machine 127.0.0.1 login me password open<&>sesame\n",
    );
    fixture
        .server
        .require_auth("Basic bWU6b3BlbjwmPnNlc2FtZQ==");
    fixture.recorder(
        "make",
        "mvn -B $IMPALA_MAVEN_OPTIONS -f java/pom.xml validate || exit",
    );

    fixture
        .buildall("deps maven --offline")
        .exits(3)
        .says("g:parent:pom:1");
    assert!(fixture.server.requests().is_empty());
    fixture
        .buildall("-noclean -notests -v")
        .succeeds()
        .never_says("sesame");
    assert!(
        fixture
            .path("home/.m2/repository/g/parent/1/parent-1.pom")
            .exists()
    );

    fixture
        .buildall("plan --json")
        .succeeds()
        .never_says("sesame");
    let mut files = files_below(&fixture.root);
    files.retain(|_, path| {
        String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains("sesame")
    });
    let ours = fixture.maven_settings("");
    assert_eq!(files.values().collect::<Vec<_>>(), [&ours]);
    assert_eq!(ours.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn maven_resolves_beside_the_toolchain_once_kudu_is_there_and_ends_with_it() {
    let fixture = Fixture::new("");
    write(fixture.file("java/pom.xml"), "<project/>");
    fixture.export("export IMPALA_TOOLCHAIN_KUDU_MAVEN_REPOSITORY=file://$IMPALA_HOME/kudu");
    // A script that cannot be asked is run as it is: this one delivers Kudu and waits for Maven.
    let install = "mkdir -p kudu; for _ in {1..600}; do [[ -s mvn.pid ]] && break; sleep 0.1; done";
    fixture.recorder("bin/bootstrap_toolchain.py", install);
    let root = fixture.root.display();
    fixture.recorder(
        "mvn",
        format!("[[ -d {root}/kudu ]] && echo $$ > {root}/mvn.pid && exec sleep 600"),
    );
    fixture.recorder("make", "[[ -e /proc/$(< mvn.pid) ]] && exit 1");

    fixture
        .buildall("plan -noclean -notests --json")
        .succeeds()
        .never_says("mvn");
    for mvn_runs in [1, 0] {
        fixture.buildall("-noclean -notests").succeeds();
        assert_eq!(
            fixture
                .called()
                .iter()
                .filter(|name| *name == "mvn")
                .count(),
            mvn_runs
        );
    }
}

#[test]
fn passwords_in_the_users_settings_stay_out_of_the_output_without_any_mirror() {
    let mut fixture = Fixture::new("");
    write(
        fixture.path("home/.m2/settings.xml"),
        "<settings><servers><server><password>hush&amp;one</password></server></servers>
         <proxies><proxy><password>${env.WORD}</password></proxy></proxies></settings>",
    );
    fixture.set("WORD", "hush-two");
    fixture.recorder("make", "cat ~/.m2/settings.xml; echo 'hush&one' $WORD");
    fixture
        .buildall("-noclean -notests -v")
        .succeeds()
        .says("<password>****")
        .never_says("hush");
}

#[test]
fn a_second_terminal_leaves_the_files_of_a_running_build_alone() {
    let fixture = Fixture::new("");
    fixture.want_jars();
    let other = format!(
        "env -u BASH_ENV -u IMPALA_MAVEN_OPTIONS {} --mirror /elsewhere",
        env!("CARGO_BIN_EXE_buildall")
    );
    let sums = "sha256sum $2 $BASH_ENV";
    let make = format!(
        "set -e -- $IMPALA_MAVEN_OPTIONS; {sums} > sums; {other} env; {other} exec true; sha256sum -c sums"
    );
    fixture.recorder("make", make);
    fixture.buildall("-noclean -notests").succeeds();
    let elsewhere = fixture.maven_settings("--mirror /elsewhere");
    assert!(
        std::fs::read_to_string(elsewhere)
            .unwrap()
            .contains("/elsewhere")
    );
}

#[test]
fn settings_are_read_in_their_declared_encoding_and_their_passwords_masked() {
    let fixture = Fixture::new("");
    fixture.mirrors("maven = ['/srv/maven']");
    fixture.recorder("make", "cat ~/.m2/settings.xml");
    let rows: [(&str, &[u8], &str); 3] = [
        ("GBK", b"\xbe\xb5\xcf\xf1", "镜像"),
        ("ISO-8859-1", b"caf\xe9", "café"),
        ("UTF-8", b"a\xbe", "a\u{fffd}"),
    ];
    for (encoding, bytes, text) in rows {
        let head =
            format!("<?xml version='1.0' encoding='{encoding}'?>\n<settings><localRepository>/");
        let middle = b"</localRepository>\n<servers><server><id>a</id><password>hush-";
        let tail = b"</password></server></servers></settings>";
        write(
            fixture.path("home/.m2/settings.xml"),
            [head.as_bytes(), bytes, middle, bytes, tail].concat(),
        );
        assert!(generated(&fixture).contains(&format!("<localRepository>/{text}<")));
        let run = fixture.buildall("-noclean -notests -v").succeeds();
        run.says("<password>****").never_says("hush");
    }
}

#[test]
fn real_maven_works_offline_on_what_came_through_the_users_own_mirror() {
    let mut fixture = Fixture::new("");
    let home = fixture.path("home").display().to_string();
    fixture.set(
        "MAVEN_OPTS",
        format!("-Duser.home={home} -XX:TieredStopAtLevel=1"),
    );
    orphan(&fixture, "");
    let url = format!("{}/cdp/7", fixture.server.url());
    let mirror =
        format!("<mirror><id>work</id><mirrorOf>central</mirrorOf><url>{url}/</url></mirror>");
    write(
        fixture.path("home/.m2/settings.xml"),
        format!("<settings><mirrors>{mirror}</mirrors></settings>"),
    );
    let validate = [
        "-c",
        "mvn -B $IMPALA_MAVEN_OPTIONS -f java/pom.xml validate",
    ];
    fixture.program("bash").args(validate).succeeds();
    fixture.mirrors(&format!("maven = ['{url}']"));
    fixture
        .buildall("--offline exec -- bash")
        .args(validate)
        .succeeds();
}
