//! The services of this checkout: the built-in table, changed by the settings and narrowed by the environment.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;

use super::launch::Launch;
use super::roles::IMPALA;
use super::site::Site;
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::host::Env;
use crate::base::paths::physical;
use crate::impala::names::{
    CLUSTER_DIR, DEFAULT_FS, DEFAULT_LOGS_DIR, ERASURE_CODING, IMPALA_CLUSTER_LOGS_DIR,
    IMPALA_CLUSTER_NODES_DIR, IMPALA_HOME, IMPALA_KERBERIZE, IMPALA_LOGS_DIR, INTERNAL_LISTEN_HOST,
    TARGET_FILESYSTEM,
};
use crate::impala::settings::cluster::{Cluster, Launcher, ServiceEntry};
use crate::impala::workspace::Workspace;
use crate::services::service::{Port, Service, expand, patterns};
use crate::services::settings::{Kills, NameOr, Probe};
use crate::services::table::ServiceTable;

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

#[derive(Clone, Debug)]
pub struct ClusterTable {
    table: ServiceTable,
    pub launcher: Launcher,
    /// Why run-all.sh starts the services, if it does.
    pub run_all: Option<&'static str>,
    pub format: Vec<Vec<String>>,
    /// Those that the settings turn off. They may still have data.
    pub disabled: Vec<Service>,
    pub site: Site,
    /// What Impala is started with.
    pub launch: Launch,
}

impl Deref for ClusterTable {
    type Target = ServiceTable;

    fn deref(&self) -> &ServiceTable {
        &self.table
    }
}

impl ClusterTable {
    pub fn of(workspace: &Workspace) -> Result<ClusterTable> {
        ClusterTable::with_launch(workspace, Launch::from_settings(workspace)?)
    }

    pub fn with_launch(workspace: &Workspace, launch: Launch) -> Result<ClusterTable> {
        let settings = &workspace.settings.cluster;
        let (root, env) = (&workspace.checkout.root, &workspace.checkout.env);
        let filesystem = env.get(TARGET_FILESYSTEM).unwrap_or("hdfs");
        let kerberos = env.is_true(IMPALA_KERBERIZE);

        let (mut services, mut absent) = (Vec::new(), BTreeMap::new());
        let (mut format, mut left_out, mut disabled) = (Vec::new(), Vec::new(), Vec::new());
        for (name, mut entry) in entries(settings)? {
            let enabled = entry.enabled.unwrap_or(true);
            // run-all.sh -format deletes all of it, whatever the file system.
            format.extend(entry.format.take().filter(|it| enabled && !it.is_empty()));
            let runs = enabled
                && (entry.filesystems.as_ref())
                    .is_none_or(|all| all.iter().any(|f| f == filesystem))
                && (entry.plain_hdfs_only != Some(true)
                    || (!kerberos && on_own_hdfs(&services, env)));
            if name == IMPALA {
                // Our probe speaks no TLS, and the launcher waits by itself.
                if launch.args.has_flag("webserver_certificate_file") {
                    entry.probe = None;
                }
                entry.nodes = launch.args.size.or(entry.nodes);
                entry
                    .start
                    .get_or_insert_default()
                    .extend(launch.args.for_launcher());
            }
            let key = format!("cluster.services.{name}");
            let service = service(&name, entry, root, env);
            if runs {
                services.push(
                    service
                        .map_err(|it| it.with_kind(Kind::Usage))
                        .context(key)?,
                );
            } else {
                // Its ports may come from variables that this environment lacks.
                let others = if enabled {
                    &mut left_out
                } else {
                    &mut disabled
                };
                others.extend(service.ok().filter(|it| !it.external));
                let hint = format!("see {key}.enabled, TARGET_FILESYSTEM and IMPALA_KERBERIZE");
                absent.insert(name, hint);
            }
        }

        if absent.contains_key("postgres") {
            (disabled.iter_mut()).for_each(|service| service.database = None);
        }

        let mut kills: Kills = toml::from_str(include_str!("kills.toml"))?;
        kills.rules.extend(settings.kills.clone());
        let dir = |variable, default| physical(&env.path(variable).unwrap_or(root.join(default)));
        let nodes_dir = dir(IMPALA_CLUSTER_NODES_DIR, CLUSTER_DIR);
        let host = env.get(INTERNAL_LISTEN_HOST).unwrap_or("localhost");
        let table = ServiceTable {
            root: root.to_owned(),
            env: env.clone(),
            home_variable: IMPALA_HOME,
            stoppable: [&services[..], &left_out].concat(),
            services,
            absent,
            trusts_launchers: settings.launcher == Launcher::RunAll,
            host: host.into(),
            log_dirs: vec![
                dir(IMPALA_LOGS_DIR, DEFAULT_LOGS_DIR),
                dir(IMPALA_CLUSTER_LOGS_DIR, DEFAULT_LOGS_DIR),
                nodes_dir.clone(),
            ],
            kills,
            kill_others: settings.kill_others,
        };
        Ok(ClusterTable {
            table: table.arranged()?,
            launcher: settings.launcher,
            run_all: match settings.launcher {
                Launcher::RunAll => Some("cluster.launcher is \"run-all\""),
                _ if kerberos => Some("only run-all.sh sets up Kerberos"),
                _ if filesystem == "ozone" => Some("only run-all.sh sets up Ozone"),
                _ => None,
            },
            format,
            disabled,
            site: Site::new(&settings.site, root, nodes_dir)?,
            launch,
        })
    }

    /// The services that the cluster stage starts: all but Impala.
    pub fn minicluster(&self) -> Vec<&Service> {
        self.services.iter().filter(|s| s.name != IMPALA).collect()
    }
}

fn entries(settings: &Cluster) -> Result<Vec<(String, ServiceEntry)>> {
    let mut rows: toml::Table = include_str!("services.toml").parse()?;
    for (name, changes) in &settings.services {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let new = !rows.contains_key(name);
        if new && (changes.start.is_none() || !name.chars().all(plain)) {
            let error = Error::usage(format!("cluster.services.{name} is not a service"))
                .hint("a new service needs a one-word name, `start` and `ports`");
            return Err(error.suggest(name, rows.keys().map(String::as_str)));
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

fn service(name: &str, entry: ServiceEntry, root: &Path, env: &Env) -> Result<Service> {
    let erasure_coding = (entry.erasure_coding_nodes).filter(|_| env.is_true(ERASURE_CODING));
    let nodes = erasure_coding.or(entry.nodes).unwrap_or(1);
    let mut ports = Vec::new();
    for (name, first) in entry.ports.iter().flatten() {
        let repeats = entry.per_node.iter().flatten().any(|other| other == name);
        let count = if repeats { nodes } else { 1 };
        ports.extend(Port::run(name, first, count, env)?);
    }
    let service = Service {
        name: name.to_owned(),
        ports,
        start: entry.start.unwrap_or_default(),
        stop: entry.stop.unwrap_or_default(),
        needs: entry.needs.unwrap_or_default(),
        external: entry.external.unwrap_or_default(),
        nodes,
        probe: entry.probe.map_or_else(|| Ok(Probe::default()), probe)?,
        only_connects: env.is_true(IMPALA_KERBERIZE) && entry.external != Some(true),
        timeout: Duration::from_secs(entry.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)),
        daemons: entry.daemons.unwrap_or_default(),
        waiter: entry.waiter,
        launcher_retries: entry.launcher_retries.unwrap_or_default(),
        launcher_mends: entry.launcher_mends.unwrap_or_default(),
        java_options: entry.java_options.unwrap_or_default(),
        config: entry.config.unwrap_or_default(),
        logs: patterns(&entry.logs.unwrap_or_default(), root, env)?,
        pid_files: patterns(&entry.pid_files.unwrap_or_default(), root, env)?,
        data: patterns(&entry.data.unwrap_or_default(), root, env)?,
        hard_links: patterns(&entry.hard_links.unwrap_or_default(), root, env)?,
        database: (entry.database).and_then(|it| expand(&it, |name| env.get(name).map(Into::into))),
    };
    service.check_probe().map(|()| service)
}

fn probe(given: NameOr<Probe>) -> Result<Probe> {
    let name = match given {
        NameOr::Name(name) => name,
        NameOr::Table(probe) => return Ok(probe),
    };
    let mut probes: BTreeMap<String, Probe> = toml::from_str(include_str!("probes.toml"))?;
    probes.remove(&name).ok_or_else(|| {
        let known = probes.into_keys().join(", ");
        Error::usage(format!("there is no probe `{name}`")).hint(format!(
            "give a table with `http` or `command`, or one of {known}"
        ))
    })
}

fn on_own_hdfs(services: &[Service], env: &Env) -> bool {
    let Some(hdfs) = services.iter().find(|service| service.name == "hdfs") else {
        return false;
    };
    let port = env.get(DEFAULT_FS).map(|url| {
        let url = url::Url::parse(url).ok()?;
        url.port().filter(|_| url.scheme() == "hdfs")
    });
    port.is_none_or(|port| port.is_some_and(|port| hdfs.uses(port)))
}
