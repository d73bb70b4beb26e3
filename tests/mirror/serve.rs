//! `mirror serve`, asked over a plain socket so that no client tidies the request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::process::Child;

use crate::support::{Sandbox, write};

pub struct Served {
    child: Child,
    pub url: String,
}

impl Served {
    pub fn start(sandbox: &Sandbox) -> Served {
        let mut child = sandbox
            .buildall("mirror serve --port 0")
            .arg(sandbox.path("site"))
            .spawn();
        let mut url = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut url)
            .unwrap();
        Served {
            child,
            url: url.trim().into(),
        }
    }

    fn address(&self) -> &str {
        self.url.trim_start_matches("http://").trim_end_matches('/')
    }

    /// The status, the headers and the body.
    fn ask(&self, request: &str, headers: &str) -> (u16, String, String) {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        let request = format!("{request} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), head.into(), body.into())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn files_pages_and_ranges() {
    let sandbox = Sandbox::new();
    write(sandbox.path("site/数 字"), "0123456789");
    write(sandbox.path("site/simple/a/index.html"), "page");
    let served = Served::start(&sandbox);
    assert!(served.url.starts_with("http://127.0.0.1:"));
    let file = "/%E6%95%B0%20%E5%AD%97?query";

    let (_, head, body) = served.ask(&format!("HEAD {file}"), "");
    assert!(head.contains("Content-Length: 10") && body.is_empty());
    let tag = head
        .lines()
        .find_map(|line| line.strip_prefix("ETag: "))
        .unwrap();
    for (range, status, body) in [
        ("2-4", 206, "234"),
        ("7-", 206, "789"),
        ("-2", 206, "89"),
        ("8-99", 206, "89"),
        ("10-", 416, ""),
        ("4-2", 200, "0123456789"),
        (&format!("9-\r\nIf-Range: {tag}"), 206, "9"),
        ("9-\r\nIf-Range: \"older\"", 200, "0123456789"),
    ] {
        let answer = served.ask(&format!("GET {file}"), &format!("Range: bytes={range}\r\n"));
        assert_eq!((answer.0, &*answer.2), (status, body), "{range}");
    }
    assert_eq!(served.ask("GET /simple/a/", "").2, "page");
    assert!(served.ask("GET /simple/a", "").1.contains("Location: ./a/"));
    assert_eq!(served.ask(&format!("PUT {file}"), "").0, 405);
}

#[test]
fn a_synced_mirror_is_served_with_the_command_that_uses_it() {
    let sandbox = Sandbox::new();
    let manifest = r#"{"version": 1, "files": {}}"#;
    write(sandbox.path("site/buildall-mirror.json"), manifest);
    let mut served = Served::start(&sandbox);
    let mut said = BufReader::new(served.child.stderr.take().unwrap()).lines();
    let command = format!(
        "buildall config set mirrors.toolchain {}toolchain",
        served.url
    );
    assert_eq!(
        said.nth(1).unwrap().unwrap(),
        format!("To use it: {command}")
    );
}

#[test]
fn nothing_outside_the_directory() {
    let sandbox = Sandbox::new();
    for file in [
        "outside",
        "site-private/file",
        "site/.hidden",
        "site/dir/inside",
    ] {
        write(sandbox.path(file), file);
    }
    symlink(sandbox.path("outside"), sandbox.path("site/link")).unwrap();
    symlink("../outside", sandbox.path("site/index.html")).unwrap();
    symlink("../site-private", sandbox.path("site/folder")).unwrap();
    symlink("dir/inside", sandbox.path("site/alias")).unwrap();
    let served = Served::start(&sandbox);
    let absolute = format!("/{}", sandbox.path("outside").display());
    for path in [
        "/../outside",
        "/dir/%2e%2e%2f..%2foutside",
        &absolute,
        "/link",
        "/",
        "/folder/file",
        "/.hidden",
        "/%00",
    ] {
        assert_eq!(served.ask(&format!("GET {path}"), "").0, 404, "{path}");
    }
    assert_eq!(served.ask("GET /alias", "").2, "site/dir/inside");
}

#[test]
fn a_missing_directory_and_a_taken_port_are_explained() {
    let sandbox = Sandbox::new();
    sandbox
        .buildall("mirror serve site")
        .exits(2)
        .says("not a directory");
    write(sandbox.path("site/file"), "");
    let served = Served::start(&sandbox);
    let port = served.address().rsplit(':').next().unwrap();
    sandbox
        .buildall(&format!("mirror serve site --port {port}"))
        .exits(1)
        .says("--port");
}
