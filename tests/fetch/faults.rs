//! Mirrors that refuse, lie, break off and crawl.

use rustix::process::Signal;

use super::project::{HADOOP, INSTALL, LLVM, Project, assert_says, printed};
use super::tarball::{noise, simple};
use crate::support::process::signal;
use crate::support::server::{Fault, Server};
use crate::support::wait_until;

const ALWAYS: usize = usize::MAX;
const MIB: usize = 1 << 20;

/// A project whose one package holds `size` bytes, and those bytes.
fn one_package(size: usize) -> (Project, Vec<u8>) {
    let (project, content) = (Project::wanting("llvm-1", ""), noise(1, size));
    project.mirror.put(LLVM, simple("llvm-1", &content));
    (project, content)
}

fn ranges(server: &Server) -> Vec<String> {
    let requests = server.requests().into_iter();
    requests.map(|it| it.headers["range"].clone()).collect()
}

fn checkpoint_exists(project: &Project) -> bool {
    let found = walkdir::WalkDir::new(project.path(".cache"))
        .into_iter()
        .flatten();
    found.map(|it| it.into_path()).any(|path| {
        path.parent().unwrap().ends_with("partial")
            && path.extension().is_some_and(|it| it == "json")
    })
}

#[test]
fn a_refusal_or_a_web_page_means_the_next_mirror_at_once() {
    let (project, content) = one_package(100);
    let bad = [
        Fault::Status(403),
        Fault::Status(404),
        Fault::Html,
        Fault::Status(503),
    ]
    .map(|fault| {
        let server = Server::start();
        server.fail("*", ALWAYS, fault);
        server
    });
    let urls: Vec<String> = bad.iter().map(Server::url).collect();
    let mut urls: Vec<&str> = urls.iter().map(String::as_str).collect();

    project.configure(&urls[..3], "");
    let text = project.fail(3, INSTALL);
    for (url, answer) in urls.iter().zip([
        "403 Forbidden",
        "404 Not Found",
        "expected a gzip file, found an HTML page",
    ]) {
        assert_says(&text, &[&format!("{url}{LLVM}: {answer}")]);
    }
    assert!(!project.cached("llvm", "file").exists());
    assert!(!project.cached("llvm", "record.json").exists());

    let good = project.mirror.url();
    urls.push(&good);
    project.configure(&urls, "");
    project.run(INSTALL);
    assert_eq!(project.llvm(), content);
    assert_eq!(
        bad.each_ref().map(|server| server.count(LLVM)),
        [2, 2, 2, 1]
    );
}

#[test]
fn the_other_files_finish_when_one_is_nowhere() {
    let project = Project::stocked();
    project.mirror.fail(LLVM, ALWAYS, Fault::Status(404));
    project.fail(3, INSTALL);
    assert_eq!(project.mirror.count(LLVM), 1);
    assert!(project.installed("components/hadoop-3/data").exists());
    assert!(!project.installed("packages/llvm-1").exists());
}

#[test]
fn passing_errors_are_retried_but_not_for_ever() {
    let project = Project::stocked();
    project.configure(&[&project.mirror.url()], "[network]\nretries = 2");
    project.mirror.fail(LLVM, 1, Fault::Status(429));
    project.mirror.fail(LLVM, 1, Fault::Status(500));
    project.mirror.fail(HADOOP, ALWAYS, Fault::Status(503));
    assert_says(&project.fail(3, INSTALL), &["503 Service Unavailable"]);
    assert_eq!(project.llvm(), b"llvm");
    assert_eq!(project.mirror.count(HADOOP), 3);
}

#[test]
fn a_cut_body_is_resumed_with_a_validator() {
    let (project, content) = one_package(900_000);
    project.mirror.fail(LLVM, 2, Fault::Cut(300_000));
    project.run(INSTALL);
    assert!(project.llvm() == content);
    let requests = project.mirror.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[1].headers["range"].starts_with("bytes=300000-"));
    assert!(requests[2].headers.contains_key("if-range"));
}

#[test]
fn a_server_that_cannot_resume_is_asked_for_the_whole_file() {
    for fault in [Fault::IgnoreRange, Fault::Bare] {
        let (project, content) = one_package(500_000);
        project.mirror.fail(LLVM, 1, Fault::Cut(200_000));
        project.mirror.fail(LLVM, ALWAYS, fault);
        project.run(INSTALL);
        assert!(project.llvm() == content);
    }
}

/// Leaves the first 300,000 bytes in the cache.
fn kill_midway(project: &Project) {
    project.mirror.fail(LLVM, 1, Fault::Stall(300_000));
    let mut child = project
        .command(&["deps", "toolchain", "--quiet"])
        .spawn()
        .unwrap();
    wait_until("a checkpoint is saved", || checkpoint_exists(project));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn the_next_run_resumes_after_a_kill() {
    let (project, content) = one_package(900_000);
    kill_midway(&project);
    project.run(INSTALL);
    assert!(project.llvm() == content);
    assert_ne!(ranges(&project.mirror)[1], "bytes=0-");
}

#[test]
fn bytes_of_two_versions_are_never_joined() {
    for fault in [Fault::None, Fault::IgnoreIfRange] {
        let (project, _) = one_package(900_000);
        kill_midway(&project);
        let newer = noise(2, 900_000);
        project.mirror.put(LLVM, simple("llvm-1", &newer));
        project.mirror.fail(LLVM, ALWAYS, fault);
        project.run(INSTALL);
        assert!(project.llvm() == newer);
    }
}

#[test]
fn a_file_that_changes_between_two_ranges_is_started_again() {
    let (project, _) = one_package(3 * MIB);
    let newer = noise(2, 3 * MIB);
    let archive = simple("llvm-1", &newer);
    project.mirror.throttle(2 * MIB);
    project.mirror.delay(std::time::Duration::from_millis(500));
    project.mirror.fail(LLVM, ALWAYS, Fault::IgnoreIfRange);
    std::thread::scope(|scope| {
        scope.spawn(|| project.run(INSTALL));
        wait_until("the download starts", || project.mirror.count(LLVM) > 0);
        project.mirror.put(LLVM, archive);
    });
    assert!(project.llvm() == newer);
}

#[test]
fn a_stall_or_a_trickle_means_the_next_mirror() {
    for (fault, answer) in [
        (Fault::Stall(1000), "stalled"),
        (Fault::Trickle, "too slow"),
    ] {
        let (project, content) = one_package(100_000);
        let slow = Server::start();
        slow.put(LLVM, simple("llvm-1", &content));
        slow.fail(LLVM, ALWAYS, fault);
        let network = "[network]\nstall_seconds = 2\nretries = 0";
        project.configure(&[&slow.url()], network);
        assert_says(&project.fail(3, INSTALL), &[answer]);
        project.configure(&[&slow.url(), &project.mirror.url()], network);
        project.run(INSTALL);
        assert!(project.llvm() == content);
    }
}

#[test]
fn a_slow_link_gets_parallel_ranges_up_to_the_cap() {
    for (cap, parallel) in [(1, false), (4, true)] {
        let (project, content) = one_package(4 * MIB);
        let network = format!("[network]\nconnections_per_host = {cap}");
        project.configure(&[&project.mirror.url()], &network);
        project.mirror.throttle(2 * MIB);
        project.run(INSTALL);
        assert!(project.llvm() == content);
        let ranges = ranges(&project.mirror);
        assert_eq!(ranges.len() > 1, parallel, "{ranges:?}");
    }
}

#[test]
fn a_server_that_refuses_more_connections_is_used_with_one() {
    let (project, content) = one_package(4 * MIB);
    project.mirror.throttle(4 * MIB);
    project.mirror.fail(LLVM, 1, Fault::None);
    project.mirror.fail(LLVM, 3, Fault::Status(429));
    project.run(INSTALL);
    assert!(project.llvm() == content);
}

#[test]
fn content_encoding_does_not_change_the_stored_bytes() {
    let project = Project::stocked();
    project
        .mirror
        .fail(LLVM, 1, Fault::Header("Content-Encoding: gzip"));
    project.run(INSTALL);
    let stored = std::fs::read(project.cached("llvm", "file")).unwrap();
    assert_eq!(stored, simple("llvm-1", b"llvm"));
    assert_eq!(
        project.mirror.requests()[0].headers["accept-encoding"],
        "identity"
    );
}

#[test]
fn ctrl_c_ends_a_stalled_download() {
    let (project, _) = one_package(900_000);
    project.configure(&[&project.mirror.url()], "[network]\nstall_seconds = 3600");
    project.mirror.fail(LLVM, 1, Fault::Stall(300_000));
    let mut command = project.command(INSTALL);
    let child = command
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("a checkpoint is saved", || checkpoint_exists(&project));
    signal(child.id(), Signal::INT);
    printed(child.wait_with_output().unwrap(), 130);
    assert!(checkpoint_exists(&project));
    assert!(!project.installed("packages/llvm-1").exists());
}
