//! The system's PostgreSQL, and the two ways in which the metastore's role logs in to it.

use std::net::IpAddr;

use crate::base::error::Result;
use crate::engine::process::{Command, last_lines};
use crate::impala::doctor::change::{Change, User};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::script::leading_number;
use crate::impala::doctor::subject::Subject;
use crate::impala::names::HIVE_SITE_GENERATOR;

const RHEL_DATA: &str = "/var/lib/pgsql/data";

/// Puts each argument at the top of pg_hba.conf, where it wins, unless it is in the file already.
const ADD_RULES: &str = r#"f=$(psql -XAtc "show hba_file") && for rule; do grep -qxF "$rule" "$f" || sed -i "1i $rule" "$f" || exit; done"#;

struct MetastoreLogin<'a> {
    name: &'a str,
    password: &'a str,
}

pub fn check(subject: &Subject) -> Result<Finding> {
    let Some(role) = subject.script.code().find_map(role) else {
        return Ok(subject.not_needed());
    };
    if !subject.has("psql") {
        return Ok(
            Finding::problem("PostgreSQL is not installed").advice("it is among the packages")
        );
    }
    let port = jdbc_port(subject);
    let login = |options: &[&str]| {
        let query = "select rolcreatedb or rolsuper, current_setting('listen_addresses') \
                     from pg_roles where rolname = current_user";
        Command::new("psql")
            .args(["-XwAt", "-U", role.name, "-d", "postgres", "-c", query])
            .args(options)
    };
    // The checkout's scripts come through the socket with no password; JDBC comes over TCP with one.
    let by_socket = subject.ask(login(&[]))?;
    let by_tcp =
        login(&["-h", "localhost", "-p", &port.to_string()]).env("PGPASSWORD", role.password);
    let by_tcp = subject.ask(by_tcp.env("PGCONNECT_TIMEOUT", "10"))?;

    let name = role.name;
    let (message, changes) = if !by_socket.status.success() && !by_socket.stderr.contains("FATAL") {
        ("PostgreSQL is not running".to_owned(), start(subject))
    } else if !by_socket.status.success() {
        (
            format!("{name} cannot log in through the socket without a password"),
            role.set_up(),
        )
    } else if !by_tcp.status.success() && !by_tcp.stderr.contains("FATAL") {
        (
            format!(
                "PostgreSQL does not listen on localhost:{port}, where the metastore looks for it"
            ),
            vec![],
        )
    } else if !by_tcp.status.success() {
        (
            format!("{name} cannot log in at localhost:{port} with its password"),
            role.set_up(),
        )
    } else if let Some(addresses) = by_socket.text().strip_prefix("t|") {
        return Ok(exposure(name, port, addresses));
    } else {
        (format!("{name} may not create databases"), role.set_up())
    };
    let refusal = if by_socket.status.success() {
        &by_tcp
    } else {
        &by_socket
    };
    let finding = Finding::problem(message).evidence(last_lines(&refusal.stderr, 2));
    Ok(match ["PGHOST", "PGPORT"].into_iter().find(|name| subject.env().get(name).is_some()) {
        _ if changes.is_empty() => finding.advice(format!("set port = {port} and listen_addresses = 'localhost' in postgresql.conf")),
        Some(variable) => finding.advice(format!(
            "{variable} selects a server of your own, which --fix leaves alone; it needs the role \
             {name} with LOGIN and CREATEDB, trusted on the socket"
        )),
        None => finding.changes(changes),
    })
}

fn exposure(role: &str, port: u16, addresses: &str) -> Finding {
    let is_local = |address: &str| {
        address == "localhost" || address.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    match addresses
        .split(',')
        .map(str::trim)
        .find(|address| !is_local(address))
    {
        None => Finding::ok(format!(
            "{role} logs in through the socket and at localhost:{port}"
        )),
        Some(address) => Finding::warning(format!(
            "PostgreSQL listens on {address}, and {role}'s password is public"
        ))
        .advice(
            "unless other machines need it, set listen_addresses = 'localhost' in postgresql.conf",
        ),
    }
}

/// From `CREATE ROLE name LOGIN PASSWORD 'password'`, if both can go into SQL as they are.
fn role(line: &str) -> Option<MetastoreLogin<'_>> {
    let (name, rest) = line
        .split_once("CREATE ROLE ")?
        .1
        .split_once(" LOGIN PASSWORD '")?;
    let password = rest.split_once('\'')?.0;
    let plain = name
        .chars()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    (plain && !password.contains('\\')).then_some(MetastoreLogin { name, password })
}

fn jdbc_port(subject: &Subject) -> u16 {
    let site = subject.source(HIVE_SITE_GENERATOR);
    let port = site
        .split("jdbc:postgresql://localhost:")
        .nth(1)
        .and_then(leading_number);
    port.and_then(|port| port.parse().ok()).unwrap_or(5432)
}

impl MetastoreLogin<'_> {
    /// Opens the socket to this role alone, and TCP to it on loopback alone.
    fn set_up(&self) -> Vec<Change> {
        let MetastoreLogin { name, password } = self;
        let sql = |statement: &str| User::Postgres.runs(["psql", "-Xq", "-c", statement]);
        let rules = [
            format!("local all {name} trust"),
            format!("host all {name} 127.0.0.1/32 md5"),
            format!("host all {name} ::1/128 md5"),
        ];
        let add_rules = ["sh", "-c", ADD_RULES, "sh"]
            .into_iter()
            .chain(rules.iter().map(String::as_str));
        vec![
            sql(&format!(
                "DO $$ BEGIN CREATE ROLE {name}; EXCEPTION WHEN duplicate_object THEN END $$"
            )),
            sql(&format!(
                "ALTER ROLE {name} LOGIN CREATEDB PASSWORD '{password}'"
            )),
            User::Postgres.runs(add_rules),
            // The pause lets the server act on the signal before the next login.
            sql("DO $$ BEGIN PERFORM pg_reload_conf(), pg_sleep(0.5); END $$"),
        ]
    }
}

fn start(subject: &Subject) -> Vec<Change> {
    let machine = &subject.machine;
    let mut changes = Vec::new();
    // Debian makes a cluster when it installs the server; Red Hat leaves that to the user.
    let redhat = machine.path("/var/lib/pgsql").exists();
    if redhat {
        let once = r#"test -e "$0/PG_VERSION" || initdb --auth-local=peer --auth-host=md5 -D "$0""#;
        changes.push(User::Postgres.runs(["sh", "-c", once, RHEL_DATA]));
    }
    changes.push(match (machine.has_systemd(), redhat) {
        (true, _) => User::Root.runs(["systemctl", "enable", "--now", "postgresql"]),
        (false, false) => User::Root.runs(["service", "postgresql", "start"]),
        (false, true) => User::Postgres.runs([
            "setsid",
            "-w",
            "pg_ctl",
            "start",
            "-w",
            "-D",
            RHEL_DATA,
            "-l",
            "/var/lib/pgsql/pg.log",
        ]),
    });
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_that_would_need_quoting_is_not_taken() {
        let line = |name: &str| format!("psql -c \"CREATE ROLE {name} LOGIN PASSWORD 'pw';\"");
        assert_eq!(
            role(&line("hive_1")).map(|role| (role.name, role.password)),
            Some(("hive_1", "pw"))
        );
        assert!(role(&line("a; DROP ROLE b")).is_none());
    }
}
