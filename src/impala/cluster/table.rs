//! The services of this checkout: the built-in table, changed by the settings and narrowed by the environment.

use std::path::{Path, PathBuf};

use super::impala::DaemonFlags;
use super::script;
use super::service::Service;
use super::site::Site;
use crate::base::error::{Context, Error, Kind, Result, nearest};
use crate::base::host::Env;
use crate::base::paths::physical;
use crate::engine::process::Command;
use crate::impala::settings::cluster::{Cluster, KillRule, Launcher, ServiceEntry};
use crate::impala::workspace::Workspace;

const BUILT_IN: &str = include_str!("services.toml");

/// Impala's own daemons, which belong to a later stage than the rest.
pub const IMPALA: &str = "impala";

#[derive(Clone, Debug)]
pub struct Table {
    pub root: PathBuf,
    /// Those that run here, each after the ones that it needs.
    pub services: Vec<Service>,
    /// The same and those that the environment leaves out, which another may have started.
    pub stoppable: Vec<Service>,
    /// Those that the settings or the environment leave out.
    absent: Vec<String>,
    pub launcher: Launcher,
    /// Why run-all.sh starts the services, if it does.
    pub run_all: Option<&'static str>,
    pub format: Vec<Vec<String>>,
    pub host: String,
    pub config_dir: PathBuf,
    pub nodes_dir: PathBuf,
    /// A process whose output goes here is this checkout's.
    pub log_dirs: Vec<PathBuf>,
    pub site: Site,
    pub kills: Vec<KillRule>,
    pub kill_others: bool,
}

impl Table {
    pub fn of(workspace: &Workspace) -> Result<Table> {
        let settings = &workspace.settings.cluster;
        let (root, env) = (&workspace.checkout.root, &workspace.checkout.env);
        let entries = entries(settings)?;
        let flags = DaemonFlags::new(settings, root, env)?;
        let filesystem = env.get("TARGET_FILESYSTEM").unwrap_or("hdfs");
        let kerberos = env.is_true("IMPALA_KERBERIZE");

        let (mut services, mut absent) = (Vec::<Service>::new(), Vec::new());
        let (mut format, mut left_out) = (Vec::new(), Vec::new());
        for (name, mut entry) in entries {
            let enabled = entry.enabled.unwrap_or(true);
            // run-all.sh -format deletes all of it, whatever the file system.
            format.extend(
                entry
                    .format
                    .take()
                    .filter(|argv| enabled && !argv.is_empty()),
            );
            let runs = enabled
                && (entry.filesystems.as_ref())
                    .is_none_or(|all| all.iter().any(|f| f == filesystem))
                && (entry.plain_hdfs_only != Some(true)
                    || (!kerberos && on_own_hdfs(&services, env)));
            if !runs {
                // Its ports may come from variables that this environment lacks.
                let service = Service::new(&name, entry, root, env).ok();
                left_out.extend(service.filter(|service| enabled && !service.external));
                absent.push(name);
                continue;
            }
            if name == IMPALA {
                entry.nodes = settings.size.or(entry.nodes);
            }
            let mut service = Service::new(&name, entry, root, env)
                .map_err(|error| error.with_kind(Kind::Usage))
                .context(format!("cluster.services.{name}"))?;
            if name == IMPALA {
                service.start.extend(flags.for_start());
            }
            services.push(service);
        }
        let mut stoppable = [&services[..], &left_out].concat();
        for service in &mut stoppable {
            let is_left_out = |need: &String| left_out.iter().any(|other| other.name == *need);
            service
                .needs
                .retain(|need| !absent.contains(need) || is_left_out(need));
        }
        for service in &mut services {
            service.needs.retain(|need| !absent.contains(need));
        }
        share_launchers(&mut services, root);

        let dir = |variable, default| physical(&env.path(variable).unwrap_or(root.join(default)));
        let nodes_dir = dir("IMPALA_CLUSTER_NODES_DIR", "testdata/cluster");
        Ok(Table {
            root: root.to_owned(),
            services: in_order(services)?,
            stoppable: in_order(stoppable)?,
            absent,
            launcher: settings.launcher,
            run_all: match settings.launcher {
                Launcher::RunAll => Some("cluster.launcher is \"run-all\""),
                _ if kerberos => Some("only run-all.sh sets up Kerberos"),
                _ if filesystem == "ozone" => Some("only run-all.sh sets up Ozone"),
                _ => None,
            },
            format,
            host: env
                .get("INTERNAL_LISTEN_HOST")
                .unwrap_or("localhost")
                .into(),
            config_dir: root.join("fe/src/test/resources"),
            log_dirs: vec![
                dir("IMPALA_LOGS_DIR", "logs"),
                dir("IMPALA_CLUSTER_LOGS_DIR", "logs"),
                nodes_dir.clone(),
            ],
            nodes_dir,
            site: Site::new(&settings.site)?,
            kills: settings.kills.clone(),
            kill_others: settings.kill_others,
        })
    }

    pub fn get(&self, name: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.name == name)
    }

    /// Such as `port("kudu", "web")`; `None` if the service does not run here.
    pub fn port(&self, service: &str, name: &str) -> Option<u16> {
        self.get(service)?.port(name)
    }

    /// Those of `names` that run here, in the table's order.
    pub fn among(&self, names: &[impl AsRef<str>]) -> Vec<&Service> {
        let named = |service: &&Service| names.iter().any(|name| name.as_ref() == service.name);
        self.services.iter().filter(named).collect()
    }

    /// The services that the cluster stage starts: all but Impala.
    pub fn minicluster(&self) -> Vec<&Service> {
        self.services.iter().filter(|s| s.name != IMPALA).collect()
    }

    /// The services that the environment leaves out.
    pub fn left_out(&self) -> impl Iterator<Item = &Service> {
        (self.stoppable.iter()).filter(|service| self.absent.contains(&service.name))
    }

    /// The services that the user named; all if none.
    pub fn select(&self, names: &[String]) -> Result<Vec<&Service>> {
        match names {
            [] => Ok(self.services.iter().collect()),
            _ => names.iter().map(|name| self.named(name)).collect(),
        }
    }

    pub fn named(&self, name: &str) -> Result<&Service> {
        self.get(name).ok_or_else(|| self.no_such(name))
    }

    fn no_such(&self, unknown: &str) -> Error {
        if self.absent.iter().any(|name| name == unknown) {
            return Error::usage(format!("{unknown} does not run in this checkout")).hint(format!(
                "see cluster.services.{unknown}.enabled, TARGET_FILESYSTEM and IMPALA_KERBERIZE"
            ));
        }
        let known = || self.services.iter().map(|service| service.name.as_str());
        let hint = match nearest(unknown, known()) {
            Some(name) => format!("did you mean {name}?"),
            None => format!(
                "the services are {}",
                known().collect::<Vec<_>>().join(", ")
            ),
        };
        Error::usage(format!("there is no service `{unknown}`")).hint(hint)
    }

    /// `service` and the others that its launcher starts. The first of them runs it.
    pub fn launched_with(&self, service: &Service) -> Vec<&Service> {
        let services = self.services.iter();
        services
            .filter(|other| one_launch(service, other))
            .collect()
    }

    /// `services` and all that must run for them.
    pub fn with_needs(&self, services: &[&Service]) -> Vec<&Service> {
        self.closure(services, |known, other| known.needs.contains(&other.name))
    }

    /// `services` and all that cannot run without them.
    pub fn with_dependents(&self, services: &[&Service]) -> Vec<&Service> {
        self.closure(services, |known, other| other.needs.contains(&known.name))
    }

    fn closure(&self, seed: &[&Service], brings: fn(&Service, &Service) -> bool) -> Vec<&Service> {
        let mut found = self.among(&seed.iter().map(|s| &s.name).collect::<Vec<_>>());
        loop {
            let linked = |other: &&Service| {
                (found.iter()).any(|known| one_launch(known, other) || brings(known, other))
            };
            let more: Vec<&Service> = self.services.iter().filter(linked).collect();
            if more.len() == found.len() {
                return more;
            }
            found = more;
        }
    }

    /// A command of the table, whose program is relative to the checkout.
    pub fn command(&self, argv: &[impl AsRef<str>]) -> Command {
        let mut words = argv.iter().map(AsRef::as_ref);
        let program = words.next().map(|program| self.root.join(program));
        (Command::default().args(program).args(words)).sparing(self.daemon_patterns())
    }

    /// Regular expressions for the command lines of all daemons, for [`Command::sparing`].
    pub fn daemon_patterns(&self) -> Vec<String> {
        let daemons = self.services.iter().flat_map(|service| &service.daemons);
        daemons
            .map(|name| format!(r"^(\S*/)?(java .*[ .])?{}( |$)", regex::escape(name)))
            .collect()
    }
}

fn one_launch(a: &Service, b: &Service) -> bool {
    a.name == b.name || (!a.start.is_empty() && a.start == b.start)
}

fn entries(settings: &Cluster) -> Result<Vec<(String, ServiceEntry)>> {
    let mut rows: toml::Table = BUILT_IN.parse()?;
    for (name, changes) in &settings.services {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let new = !rows.contains_key(name);
        if new && (changes.start.is_none() || !name.chars().all(plain)) {
            let hint = match nearest(name, rows.keys().map(String::as_str)) {
                Some(known) => format!("did you mean {known}?"),
                None => "a new service needs a one-word name, `start` and `ports`".to_owned(),
            };
            return Err(
                Error::usage(format!("cluster.services.{name} is not a service")).hint(hint),
            );
        }
        let row = rows.entry(name).or_insert(toml::Table::new().into());
        if let Some(row) = row.as_table_mut() {
            row.extend(toml::Table::try_from(changes)?);
        }
    }
    let rows = rows.into_iter();
    rows.map(|(name, row)| Ok((name, row.try_into()?)))
        .collect()
}

fn on_own_hdfs(services: &[Service], env: &Env) -> bool {
    let Some(hdfs) = services.iter().find(|service| service.name == "hdfs") else {
        return false;
    };
    let port = env.get("DEFAULT_FS").map(|url| {
        let url = url::Url::parse(url).ok()?;
        url.port().filter(|_| url.scheme() == "hdfs")
    });
    port.is_none_or(|port| port.is_some_and(|port| hdfs.uses(port)))
}

/// A script that lacks the flag to start one of its services alone is run once, without flags, for
/// all of them. Whichever comes first then waits for what any of them needs.
fn share_launchers(services: &mut [Service], root: &Path) {
    let before = services.to_vec();
    for service in services.iter_mut().filter(|s| !s.start.is_empty()) {
        let same_script = |other: &&Service| other.start.first() == service.start.first();
        let users: Vec<&Service> = before.iter().filter(same_script).collect();
        let words = users.iter().flat_map(|user| &user.start);
        let flags: Vec<&String> = words.filter(|word| word.starts_with('-')).collect();
        if users.len() > 1 && !flags.is_empty() {
            let code = script::code(root, &service.start[0]);
            if flags.iter().any(|flag| !code.contains(*flag)) {
                service.start.truncate(1);
            }
        }
    }

    let before = services.to_vec();
    for service in services {
        let mates: Vec<&Service> = before.iter().filter(|s| one_launch(service, s)).collect();
        let is_mate = |name: &String| mates.iter().any(|mate| mate.name == *name);
        let needs = mates.iter().flat_map(|mate| &mate.needs);
        service.needs = match mates[0].name == service.name {
            true => needs.filter(|need| !is_mate(need)).cloned().collect(),
            false => vec![mates[0].name.clone()],
        };
        service.needs.sort();
        service.needs.dedup();
    }
}

fn in_order(mut waiting: Vec<Service>) -> Result<Vec<Service>> {
    let mut ordered: Vec<Service> = Vec::new();
    while let Some(first) = waiting.first() {
        let placed = |need: &String| ordered.iter().any(|service| service.name == *need);
        let Some(next) = waiting.iter().position(|s| s.needs.iter().all(placed)) else {
            let known = |need: &&String| placed(need) || waiting.iter().any(|s| s.name == **need);
            let mut needs = waiting.iter().flat_map(|service| &service.needs);
            return Err(Error::usage(match needs.find(|need| !known(need)) {
                Some(need) => {
                    format!("cluster.services: `needs` names `{need}`, which is no service")
                }
                None => format!(
                    "cluster.services: what {} needs goes in a circle",
                    first.name
                ),
            }));
        };
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}
