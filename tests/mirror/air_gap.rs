//! The sample, built by real pip, Maven and compilers from nothing but a synced mirror.

use super::fixture::files_below;
use crate::support::nginx::Nginx;
use crate::support::sample::Sample;
use crate::support::server::Server;
use crate::support::{git, write};

/// A new sample with an empty cache and an empty Maven repository.
fn newcomer() -> Sample {
    let mut sample = Sample::build_only();
    let home = sample.path("home");
    sample.set(
        "MAVEN_OPTS",
        format!("-Duser.home={} -XX:TieredStopAtLevel=1", home.display()),
    );
    sample
}

/// Builds, runs the frontend's tests, and checks that nothing went past the mirror.
fn builds_from(mirror: &str, flags: &str) {
    let (mut sample, proxy) = (newcomer(), Server::start());
    sample.forget_mirror();
    sample.configure(&format!("[mirrors]\npreset = '{mirror}'\norigin = false\n"));
    let port = proxy.url().rsplit(':').next().unwrap().to_owned();
    let proxies = format!(
        "<proxy><host>127.0.0.1</host><port>{port}</port><nonProxyHosts>127.0.0.1</nonProxyHosts></proxy>"
    );
    write(
        sample.path("home/.m2/settings.xml"),
        format!("<settings><proxies>{proxies}</proxies></settings>"),
    );
    sample
        .set("http_proxy", proxy.url())
        .set("https_proxy", proxy.url())
        .set("no_proxy", "127.0.0.1");

    sample
        .buildall(&format!("-notests -ninja {flags}"))
        .succeeds()
        .never_says("virtualenv may fail");
    for built in [
        "be/build/latest/service/impalad",
        "fe/target/dependency",
        "shell/build/packages/tabulate",
    ] {
        assert!(sample.file(built).exists(), "{built}");
    }
    let test = sample.buildall(&format!(
        "{flags} exec -- bin/mvn-quiet.sh -f fe test -Dtest=TableNameTest"
    ));
    test.succeeds().says("Failures: 0");
    assert!(sample.path("home/.m2/repository/junit/junit").exists());
    assert_eq!(proxy.requests().len(), 0);
    assert_eq!(git(&sample.root, &["status", "--porcelain"]), "");
}

#[test]
#[ignore = "slow"]
fn the_sample_builds_from_a_synced_directory_and_behind_nginx() {
    let source = Sample::build_only();
    let site = source.path("site");
    source.buildall("mirror sync").arg(&site).succeeds();
    assert!(
        !files_below(&site)
            .keys()
            .any(|path| path.starts_with("maven/buildall-sample/"))
    );
    assert!(!source.file("fe/target").exists());

    builds_from(site.to_str().unwrap(), "--offline");
    let (_nginx, url) = Nginx::serve(&source, &site, "");
    builds_from(&url, "");

    let mut ahead = newcomer();
    ahead
        .set("BUILDALL_MIRROR", &url)
        .buildall("deps maven")
        .succeeds();
    // One module has only generated sources, and no build has run here.
    let messages = "java/messages/generated-sources/sample/Messages.java";
    ahead
        .shell(&format!(
            "common/gen-messages.sh common/messages.txt {messages}"
        ))
        .succeeds();
    ahead
        .buildall("--offline exec -- bin/mvn-quiet.sh -f java clean install -DskipTests")
        .succeeds();
}
