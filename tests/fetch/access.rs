//! Reaching a private mirror: credentials, redirects, proxies, certificates, other paths, offline.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::project::{HADOOP, INSTALL, LLVM, Project, assert_says, printed};
use super::tarball::{sha256, shell, simple};
use crate::support::server::{Fault, Server};
use crate::support::write;

const PASSWORD: &str = "s3#cret-word";

fn basic() -> String {
    use base64::Engine;
    let encoded = base64::engine::general_purpose::STANDARD.encode(format!("ann:{PASSWORD}"));
    format!("Basic {encoded}")
}

#[test]
fn netrc_is_matched_by_host_for_a_mirror_with_a_path() {
    let project = Project::wanting("llvm-1", "");
    project
        .mirror
        .put(&format!("/repo/impala{LLVM}"), simple("llvm-1", b"llvm"));
    project.mirror.require_auth(&basic());
    project.configure(&[&format!("{}/repo/impala/", project.mirror.url())], "");
    assert_says(&project.fail(3, INSTALL), &["401 Unauthorized", ".netrc"]);

    write(
        project.path(".netrc"),
        "# ours\nmachine 127.0.0.1\n password two words\n",
    );
    let text = project.fail(2, INSTALL);
    assert_says(&text, &[".netrc:3:"]);
    assert!(!text.contains("words"));

    let entry = format!("machine 127.0.0.1\n  login ann\n  password {PASSWORD}\n");
    write(
        project.path(".netrc"),
        format!("machine a login b password c\n{entry}default login x password y"),
    );
    project.run(INSTALL);
}

#[test]
fn netrcs_default_goes_only_to_a_first_server_that_asks() {
    let project = Project::stocked();
    let netrc = format!("default login ann password {PASSWORD}");
    write(project.path(".netrc"), netrc);
    let storage = Server::start();
    storage.require_auth(&basic());
    storage.put(HADOOP, simple("hadoop-3", b"hadoop"));
    let elsewhere = Fault::Redirect(format!("{}{HADOOP}", storage.url()));
    project.mirror.fail(HADOOP, 1, elsewhere);
    assert_says(&project.fail(3, INSTALL), &["401"]);
    assert_eq!(project.llvm(), b"llvm");
    for request in [project.mirror.requests(), storage.requests()].concat() {
        assert_eq!(request.headers.get("authorization"), None);
    }

    project.mirror.require_auth(&basic());
    project.run(INSTALL);
}

#[test]
fn credentials_can_come_from_named_variables() {
    let mut project = Project::stocked();
    project.mirror.require_auth("Bearer t0ken-value");
    let section = "[network.credentials.\"127.0.0.1\"]\ntoken_env = \"MIRROR_KEY\"";
    project.configure(&[&project.mirror.url()], section);
    assert_says(&project.fail(2, INSTALL), &["MIRROR_KEY is not set"]);
    project.set("MIRROR_KEY", "t0ken-value");
    project.run(INSTALL);
}

#[test]
fn credentials_stay_with_their_server_and_out_of_logs() {
    let project = Project::wanting("llvm-1", "hadoop-3");
    let storage = Server::start();
    storage.refuse_auth();
    storage.put("/blob", simple("llvm-1", b"llvm"));
    // A second hop within the storage is where reqwest's own redirects resend the header.
    storage.fail("/door", 9, Fault::Redirect("/blob?signature=SIGNED".into()));
    let to = |path| Fault::Redirect(format!("{}/{path}?signature=SIGNED", storage.url()));
    project.mirror.fail(LLVM, 9, to("door"));
    project.mirror.fail(HADOOP, 9, to("missing"));
    project.mirror.require_auth(&basic());
    write(project.path(".netrc"), "default login any password thing");
    let address = project.mirror.url().replace("//", "//ann:s3%23cret-word@");
    project.configure(&[&address], "");

    let mut text = project.fail(3, &["deps", "toolchain", "--verbose"]);
    assert_eq!(project.llvm(), b"llvm");
    text += &project.run(&["deps", "list", "--json"]);
    let stored = shell(
        project.home.path(),
        "find first/.buildall .cache -type f -exec cat {} +",
    );
    text += &String::from_utf8_lossy(&stored);
    assert!(
        !text.contains("cret-word") && !text.contains("SIGNED"),
        "{text}"
    );
}

#[test]
fn the_proxy_variables_are_wgets() {
    let mut project = Project::stocked();
    let proxy = Server::start();
    proxy.put(LLVM, simple("llvm-1", b"llvm"));
    project.set("http_proxy", &proxy.url());
    project.set("all_proxy", &proxy.url().replace("http", "socks5"));
    project.fail(3, INSTALL);
    assert_eq!(project.llvm(), b"llvm");
    assert_eq!(project.mirror.requests().len(), 0);

    let asked = proxy.requests().len();
    project.set("no_proxy", "example.org,127.0.0.1");
    project.run(INSTALL);
    assert_eq!(proxy.requests().len(), asked);
}

const TLS_SERVER: &str = "
import http.server, ssl
server = http.server.ThreadingHTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('server.pem', 'server.key')
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
";

#[test]
fn a_private_ca_is_trusted_through_ssl_cert_file() {
    let mut project = Project::wanting("llvm-1", "");
    write(project.path(&LLVM[1..]), simple("llvm-1", b"llvm"));
    shell(
        project.home.path(),
        "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
         $new -subj /CN=ca -keyout ca.key -out ca.pem
         $new -subj /CN=mirror -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
           -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    let mut python = Command::new("python3");
    python
        .args(["-c", TLS_SERVER])
        .current_dir(project.home.path());
    let mut server = python
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next();
    project.configure(
        &[&format!("https://127.0.0.1:{}", port.unwrap().unwrap())],
        "",
    );

    let untrusted = project.command(INSTALL).output();
    project.set("SSL_CERT_FILE", project.path("ca.pem").to_str().unwrap());
    let trusted = project.command(INSTALL).output();
    server.kill().unwrap();
    server.wait().unwrap();
    assert_says(
        &printed(untrusted.unwrap(), 3),
        &["certificate", "SSL_CERT_FILE"],
    );
    printed(trusted.unwrap(), 0);
}

#[test]
fn plain_http_needs_no_ca_store() {
    let mut project = Project::stocked();
    project.set("SSL_CERT_FILE", "/dev/null");
    project.run(INSTALL);
}

#[test]
fn a_template_moves_one_archive() {
    let project = Project::wanting("", "hadoop-3");
    project.mirror.put(
        "/build/hadoop/3/hadoop-3.tar.gz",
        simple("hadoop-3", b"moved"),
    );
    let rule = |url: &str| format!("[archives.hadoop]\nurl = '{url}'");
    project.configure(
        &[&project.mirror.url()],
        &rule("https://${toolchain_host}/${verison}"),
    );
    assert_says(
        &project.fail(2, INSTALL),
        &["[archives.hadoop]", "${verison}", "version"],
    );

    let url = "https://${toolchain_host}/build/hadoop/${version}/hadoop-${version}.tar.gz";
    project.configure(&[&project.mirror.url()], &rule(url));
    project.run(INSTALL);
    assert_eq!(project.mirror.count(HADOOP), 0);
}

#[test]
fn the_build_id_of_a_template_is_this_architectures() {
    let mut project = Project::wanting("", "hadoop-3");
    let rule = "[archives.hadoop]\nurl = 'https://${toolchain_host}/${toolchain_build_id}/h'";
    project.configure(&["file:///mirror"], rule);
    let source = |project: &Project| project.json(&["deps", "list"])[0]["sources"][0].clone();
    assert_eq!(source(&project), "file:///mirror/1/h");
    project.set("IMPALA_TOOLCHAIN_BUILD_ID_X86_64", "x86_64-id");
    project.set("IMPALA_TOOLCHAIN_BUILD_ID_AARCH64", "aarch64-id");
    let arch = std::env::consts::ARCH;
    assert_eq!(source(&project), format!("file:///mirror/{arch}-id/h"));
}

#[test]
fn the_users_url_variable_survives_impala_config() {
    let mut project = Project::wanting("", "hadoop-3");
    project
        .mirror
        .put("/own/hadoop-3.tar.gz", simple("hadoop-3", b"own"));
    project.set(
        "IMPALA_HADOOP_URL",
        "https://${toolchain_host}/own/hadoop-3.tar.gz",
    );
    project.run(INSTALL);
}

#[test]
fn offline_lists_what_is_missing_and_still_reads_files() {
    let mut project = Project::stocked();
    let text = project.fail(3, &["deps", "toolchain", "--offline"]);
    assert_says(
        &text,
        &[
            "llvm-1-linux-one.tar.gz is not in the cache",
            "hadoop-3.tar.gz is not in the cache",
        ],
    );

    write(
        project.path(&format!("stick{LLVM}")),
        simple("llvm-1", b"llvm"),
    );
    write(
        project.path(&format!("stick{HADOOP}")),
        simple("hadoop-3", b"hadoop"),
    );
    let stick = format!("file://{}", project.path("stick").display());
    project.configure(&[&project.mirror.url(), &stick], "");
    project.run(&["deps", "toolchain", "--offline"]);

    project.switch_to("second");
    project.configure(&[&project.mirror.url()], "");
    project.run(&["deps", "toolchain", "--offline"]);
    assert_eq!(project.mirror.requests().len(), 0);
}

#[test]
fn parts_are_joined_and_each_is_verified() {
    let project = Project::wanting("llvm-1", "");
    let archive = simple("llvm-1", b"llvm");
    let piece = |bytes: &[u8]| serde_json::json!({"size": bytes.len(), "sha256": sha256(bytes)});
    let mut index = piece(&archive);
    index["parts"] = archive.chunks(40).map(piece).collect();
    let put_index = |version: u32| {
        let mut index = index.clone();
        index["version"] = version.into();
        project
            .mirror
            .put(&format!("{LLVM}.parts.json"), index.to_string());
    };
    for (number, part) in (1..).zip(archive.chunks(40)) {
        project.mirror.put(&format!("{LLVM}.part{number:03}"), part);
    }
    put_index(3);
    assert_says(&project.fail(3, INSTALL), &["format version 3"]);

    put_index(1);
    project
        .mirror
        .fail(&format!("{LLVM}.part002"), 1, Fault::Html);
    assert_says(&project.fail(3, INSTALL), &["part002: checksum mismatch"]);
    project.run(INSTALL);
    assert_eq!(project.llvm(), b"llvm");
    assert_eq!(project.mirror.count(&format!("{LLVM}.part001")), 1);
}
