//! ssh to localhost without a password, which is how HBase starts its daemons.

use crate::base::error::Result;
use crate::engine::process::{Command, last_lines};
use crate::impala::doctor::change::{Change, User, current_text, with_lines};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::subject::Subject;

/// A key of its own, so that one without a passphrase opens nothing but this machine to itself.
const KEY: &str = "buildall_localhost";

pub fn check(subject: &Subject) -> Result<Finding> {
    if !subject.script.mentions("ssh localhost") {
        return Ok(subject.not_needed());
    }
    let services = &subject.settings.cluster.services;
    let is_off = |name| {
        services
            .get(name)
            .is_some_and(|it| it.enabled == Some(false))
    };
    if is_off("hbase") && is_off("zookeeper") {
        return Ok(Finding::skipped(
            "not needed: HBase and ZooKeeper are disabled",
        ));
    }
    if !subject.has("ssh") {
        return Ok(Finding::problem("ssh is not installed").advice("it is among the packages"));
    }
    let options = ["-o", "BatchMode=yes", "-o", "ConnectTimeout=10"];
    let login = subject.ask(
        Command::new("ssh")
            .args(options)
            .args(["localhost", "true"]),
    )?;
    if login.status.success() {
        return Ok(Finding::ok("`ssh localhost` needs no password"));
    }
    let finding = Finding::problem("`ssh localhost` fails, so HBase will not start")
        .evidence(last_lines(&login.stderr, 2));
    let mut changes = trust(subject)?;
    if login.stderr.contains("connect to host") {
        changes.splice(0..0, start(subject));
    }
    Ok(match changes.is_empty() {
        true => finding
            .advice("the key is in place; `ssh -v localhost` and sshd's log say why it is refused"),
        false => finding.changes(changes),
    })
}

fn start(subject: &Subject) -> Vec<Change> {
    let debian = subject.machine.path("/etc/init.d/ssh").exists();
    match (subject.machine.has_systemd(), debian) {
        (true, true) => vec![User::Root.runs(["systemctl", "start", "ssh"])],
        (true, false) => vec![User::Root.runs(["systemctl", "start", "sshd"])],
        (false, true) => vec![User::Root.runs(["service", "ssh", "start"])],
        (false, false) => vec![
            User::Root.runs(["ssh-keygen", "-A"]),
            User::Root.runs(["/usr/sbin/sshd"]),
        ],
    }
}

fn trust(subject: &Subject) -> Result<Vec<Change>> {
    let dir = subject.machine.home.join(".ssh");
    let key = dir.join(KEY);
    let Some(public) = current_text(&key.with_extension("pub"))? else {
        let keygen =
            Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-C", KEY, "-f"]);
        return Ok(vec![
            Change::Run(
                User::Me,
                Command::new("install").args(["-d", "-m", "700"]).arg(&dir),
            ),
            Change::Run(User::Me, keygen.arg(key)),
        ]);
    };
    let authorized = format!("from=\"127.0.0.1,::1\" {}", public.trim());
    let config = format!(
        "Host localhost 127.0.0.1 ::1\n  IdentityFile ~/.ssh/{KEY}\n  NoHostAuthenticationForLocalhost yes"
    );
    let edits = [
        User::Me.edits(&dir.join("authorized_keys"), |text| {
            with_lines(text, &authorized)
        })?,
        User::Me.edits(&dir.join("config"), |text| with_lines(text, &config))?,
    ];
    Ok(edits.into_iter().flatten().collect())
}
