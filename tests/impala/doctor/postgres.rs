//! The PostgreSQL check, against a private server and against stand-ins.

use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use super::machine::Machine;
use crate::support::{Run, write};

struct Server {
    bin: PathBuf,
    dir: PathBuf,
    port: u16,
}

impl Server {
    fn new(dir: PathBuf) -> Server {
        let versions = std::fs::read_dir("/usr/lib/postgresql").expect("install postgresql");
        let bin = versions
            .map(|version| version.unwrap().path().join("bin"))
            .max()
            .unwrap();
        std::fs::create_dir(&dir).unwrap();
        std::fs::set_permissions(&dir, PermissionsExt::from_mode(0o777)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        Server { bin, dir, port }
    }

    /// PostgreSQL refuses to run as root.
    fn tool(&self, name: &str) -> Run {
        use std::os::unix::process::CommandExt;
        let mut command = Command::new(self.bin.join(name));
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        let run = Run(command)
            .dir(&self.dir)
            .env("PGDATA", self.dir.join("data"));
        run.env("PGHOST", &self.dir)
            .env("PGPORT", self.port.to_string())
    }

    fn start(&self) {
        self.tool("initdb")
            .args([
                "--no-sync",
                "-U",
                "admin",
                "--auth-local=trust",
                "--auth-host=md5",
            ])
            .succeeds();
        let options = format!("-h 127.0.0.1 -k {}", self.dir.display());
        self.tool("pg_ctl")
            .args(["start", "-w", "-l", "log", "-o", &options])
            .succeeds();
    }

    fn sql(&self, statement: &str) {
        self.tool("psql")
            .args(["-X", "-U", "admin", "-d", "postgres", "-c", statement])
            .succeeds();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.tool("pg_ctl").args(["stop", "-m", "immediate"]).run();
    }
}

#[test]
fn each_thing_that_a_real_server_lacks_is_named() {
    let mut machine = Machine::bare();
    let server = Server::new(machine.path("postgres"));
    symlink(server.bin.join("psql"), machine.path("machine/bin/psql")).unwrap();
    machine
        .set("PGHOST", &server.dir)
        .set("PGPORT", server.port.to_string());
    let url = format!("'jdbc:postgresql://localhost:{}/db'", server.port);
    write(machine.file("fe/src/test/resources/hive-site.xml.py"), url);

    machine
        .examine()
        .has("postgresql", "problem", "is not running");
    server.start();
    let findings = machine.examine();
    findings.has("postgresql", "problem", "role \"metauser\" does not exist");
    assert_eq!(
        findings
            .has("postgresql", "problem", "a server of your own")
            .changes("postgresql"),
        ""
    );
    server.sql("create role metauser login");
    machine
        .examine()
        .has("postgresql", "problem", "with its password");
    server.sql("alter role metauser password 'open sesame'");
    machine
        .examine()
        .has("postgresql", "problem", "may not create databases");
    server.sql("alter role metauser createdb");
    machine.examine().has("postgresql", "ok", "logs in");
}

#[test]
fn the_fix_admits_one_role_from_this_machine_alone() {
    let machine = Machine::bare();
    machine.stand_in(
        "psql",
        "echo 'FATAL:  Peer authentication failed' >&2; exit 2",
    );
    let changes = machine.examine().changes("postgresql");
    let rules = "'local all metauser trust' 'host all metauser 127.0.0.1/32 md5' 'host all metauser ::1/128 md5'\n";
    assert!(
        changes.contains(rules) && !changes.contains("listen_addresses"),
        "{changes}"
    );
}

#[test]
fn a_server_that_is_open_to_the_network_gets_a_warning() {
    let machine = Machine::bare();
    machine.program_says("psql", "t|localhost, 0.0.0.0");
    machine
        .examine()
        .has("postgresql", "warning", "listens on 0.0.0.0");
}
