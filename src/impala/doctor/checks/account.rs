//! What the minicluster asks of the user's account: limits, two directories and a locale.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use procfs::FromRead;
use procfs::process::{LimitValue, Limits, Status};

use crate::base::error::Result;
use crate::engine::process::Command;
use crate::impala::cluster::Site;
use crate::impala::doctor::change::{Change, User, with_lines};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::machine::Machine;
use crate::impala::doctor::subject::Subject;

const SOCKETS: &str = "/var/lib/hadoop-hdfs";
/// Red Hat's default of 4,096 threads is too few for all the services at once.
const THREADS: u64 = 16384;

pub fn limits(subject: &Subject) -> Result<Finding> {
    let script = &subject.script;
    let number = |prefix| script.number_after(prefix)?.parse::<u64>().ok();
    let least = [
        number("- nofile "),
        number("- memlock "),
        script.mentions("nproc").then_some(THREADS),
    ];
    if least.iter().all(Option::is_none) {
        return Ok(subject.not_needed());
    }
    let machine = &subject.machine;
    let now = Limits::from_file(machine.path("/proc/self/limits"))?;
    // The name in limits.conf, the limit in force, and bytes to its unit.
    let limits = [
        ("nofile", now.max_open_files, 1),
        ("memlock", now.max_locked_memory, 1024),
        ("nproc", now.max_processes, 1),
    ];
    let low: Vec<_> = (limits.into_iter().zip(least))
        .filter_map(|((name, limit, unit), least)| {
            let [soft, hard] = [limit.soft_limit, limit.hard_limit].map(|value| match value {
                LimitValue::Value(value) => value / unit,
                LimitValue::Unlimited => u64::MAX,
            });
            Some(Limit {
                name,
                soft,
                hard,
                least: least?,
            })
        })
        .filter(|limit| limit.soft < limit.least)
        .collect();
    if low.is_empty() {
        return Ok(Finding::ok("high enough"));
    }

    let mut described = low
        .iter()
        .map(|limit| format!("{} is {}, not {}", limit.name, limit.soft, limit.least));
    let finding = Finding::warning(described.join("; "));
    let lines: Vec<_> = low
        .iter()
        .map(|limit| (limit, limit.reachable(machine)))
        .filter(|(limit, value)| *value > limit.soft)
        .collect();
    if lines.is_empty() {
        return Ok(
            finding.advice("they cannot be raised from in here; start the container with --ulimit")
        );
    }
    let Some(user) = subject
        .env()
        .get("USER")
        .filter(|user| !user.contains(['/', ' ', '\n']))
    else {
        return Ok(finding.advice("raise them in /etc/security/limits.d"));
    };
    let file = machine.path(&format!("/etc/security/limits.d/90-buildall-{user}.conf"));
    let raise = |text: &str| {
        let lines = lines
            .iter()
            .map(|(limit, value)| format!("{user} - {} {value}", limit.name));
        lines.fold(text.to_owned(), |text, line| with_lines(&text, &line))
    };
    Ok(match User::Root.edits(&file, raise)? {
        Some(change) => finding.changes([change]),
        None => finding.advice(format!("log in again, for {} to apply", file.display())),
    })
}

struct Limit {
    name: &'static str,
    soft: u64,
    hard: u64,
    least: u64,
}

impl Limit {
    /// PAM refuses every login, sudo's too, if it cannot set a limit that limits.conf asks for.
    fn reachable(&self, machine: &Machine) -> u64 {
        const CAP_SYS_RESOURCE: u64 = 1 << 24;
        let status = Status::from_file(machine.path("/proc/self/status"));
        let bound = status.ok().and_then(|status| status.capbnd);
        let real_root = machine
            .read("/proc/self/uid_map")
            .trim_end()
            .ends_with(" 4294967295");
        let ceiling = match self.name {
            _ if !real_root || bound.unwrap_or(0) & CAP_SYS_RESOURCE == 0 => self.hard,
            "nofile" => machine
                .read("/proc/sys/fs/nr_open")
                .trim()
                .parse()
                .unwrap_or(self.hard),
            _ => u64::MAX,
        };
        self.least.min(ceiling)
    }
}

pub fn sockets(subject: &Subject) -> Result<Finding> {
    if !subject.script.mentions(SOCKETS) {
        return Ok(subject.not_needed());
    }
    let site = Site::new(
        &subject.settings.cluster.site,
        &subject.root,
        PathBuf::new(),
    )?;
    if let Some(path) = site.property("hdfs-site.xml", "dfs.domain.socket.path")
        && !Path::new(path).starts_with(SOCKETS)
    {
        return Ok(Finding::skipped("the settings put the sockets elsewhere"));
    }
    let uid = subject.machine.uid;
    let fault = match subject.machine.path(SOCKETS).metadata() {
        Err(_) => "is missing",
        Ok(dir) if dir.uid() != uid => "belongs to another user",
        Ok(dir) if dir.mode() & 0o022 != 0 => "is writable by others",
        Ok(_) => return Ok(Finding::ok(format!("{SOCKETS} is yours"))),
    };
    Ok(Finding::problem(format!(
        "{SOCKETS} {fault}, so HDFS's data nodes cannot keep their sockets there"
    ))
    .changes([User::Root.runs([
        "install",
        "-d",
        "-m",
        "755",
        "-o",
        &uid.to_string(),
        SOCKETS,
    ])]))
}

pub fn home(subject: &Subject) -> Result<Finding> {
    if !subject.script.mentions("chmod o+X ~") {
        return Ok(subject.not_needed());
    }
    let home = &subject.machine.home;
    if !subject.root.starts_with(home) {
        return Ok(Finding::ok("the checkout is not inside it"));
    }
    if fs_err::metadata(home)?.mode() & 0o001 != 0 {
        return Ok(Finding::ok("PostgreSQL can reach the checkout through it"));
    }
    Ok(Finding::warning(format!(
        "PostgreSQL cannot pass through {}, which the data load needs",
        home.display()
    ))
    .changes([Change::Run(
        User::Me,
        Command::new("chmod").arg("o+x").arg(home),
    )]))
}

pub fn locale(subject: &Subject) -> Result<Finding> {
    if !subject.script.names("language-pack-en") {
        return Ok(subject.not_needed());
    }
    let installed = subject.read(Command::new("locale").arg("-a"))?;
    if installed
        .lines()
        .any(|name| name.replace('-', "").eq_ignore_ascii_case("en_US.utf8"))
    {
        return Ok(Finding::ok("en_US.UTF-8 is installed"));
    }
    let finding =
        Finding::warning("the en_US.UTF-8 locale, which some tests set, is not installed");
    let list = subject.machine.path("/etc/locale.gen");
    Ok(if subject.machine.is("ubuntu") || !list.exists() {
        let apt = if subject.machine.is("ubuntu") {
            "language-pack-en"
        } else {
            "locales"
        };
        finding.changes(subject.install(apt, "glibc-langpack-en"))
    } else {
        finding
            .changes(User::Root.edits(&list, |text| with_lines(text, "en_US.UTF-8 UTF-8"))?)
            .changes([User::Root.runs(["locale-gen"])])
    })
}
