//! The minicluster: its services as data, and how they are started, watched and stopped.

mod action;
mod args;
mod catalog;
mod launch;
mod launcher;
mod launching;
mod outdated;
mod roles;
mod running;
mod site;
mod table;

pub use action::ClusterAction;
pub use args::{ClusterArgs, MOST_IMPALADS};
pub use launch::Launch;
pub use launching::Launching;
pub use outdated::is_outdated;
pub use roles::{DaemonRole, IMPALA};
pub use running::RunningCluster;
pub use site::Site;
pub use table::ClusterTable;

use crate::base::error::{Error, Result};
use crate::impala::settings::cluster::Launcher;
use crate::impala::workspace::Workspace;
use crate::services::live::{LiveServices, Taken};
use crate::services::probe::PROBE_TIMEOUT;
pub use crate::services::service::Service;
pub use crate::services::status::{State, Status, status};
use crate::services::wire::Endpoint;

/// Variables that every child gets: they carry the daemons' flags into data load and tests.
pub fn environment(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    let args = Launch::from_settings(workspace)?.args;
    Ok(args.environment(&workspace.checkout.env))
}

/// Fails, saying why and what to do, unless the service is ready.
pub fn require(table: &ClusterTable, name: &str) -> Result<()> {
    let service = table.named(name)?;
    let ready = LiveServices::scan(table, &[service]).ready(service, PROBE_TIMEOUT);
    ready.map_err(|reason| {
        let error = reason.context(format!("{name} is not ready"));
        error.hint(format!("run `buildall cluster start {name}`"))
    })
}

/// The services of the cluster stage that are not ready; none if run-all.sh has the last word.
pub fn missing_for(workspace: &Workspace) -> Result<Vec<String>> {
    let table = &ClusterTable::of(workspace)?;
    if table.launcher == Launcher::RunAll {
        return Ok(Vec::new());
    }
    let services = table.minicluster();
    let live = LiveServices::scan(table, &services);
    let missing = (services.iter()).filter(|s| live.ready(s, PROBE_TIMEOUT).is_err());
    Ok(missing.map(|service| service.name.clone()).collect())
}

/// The ports of the table that something other than this checkout's services listens on.
pub fn taken_ports(table: &ClusterTable) -> Vec<Taken> {
    let services: Vec<&Service> = table.services.iter().collect();
    let live = LiveServices::scan(table, &services);
    let taken = services.iter().flat_map(|s| live.taken_ports(s));
    taken.collect()
}

/// What would keep the cluster stage from starting now: worth knowing before an hour's build.
/// It looks at ports alone, and sends nothing.
pub fn obstacles(table: &ClusterTable) -> Vec<String> {
    if table.launcher == Launcher::RunAll {
        return Vec::new();
    }
    let services = table.minicluster();
    let live = LiveServices::scan(table, &services);
    let obstacle = |service: &&Service| match live.taken_ports(service).first() {
        Some(taken) => Some(taken.to_string()),
        None => (service.is_only_checked() && !live.has_open_port(service)).then(|| {
            let name = &service.name;
            format!("{name} is not running, and buildall does not start it")
        }),
    };
    let obstacles = services.iter().filter_map(obstacle);
    obstacles
        .map(|it| format!("stage cluster will need this mended: {it}"))
        .collect()
}

/// A page from a service's web port.
pub fn http_get(table: &ClusterTable, service: &str, path: &str) -> Result<Vec<u8>> {
    let port = table.named(service)?.port("web");
    let server = Endpoint {
        host: &table.host,
        port: port.ok_or_else(|| Error::usage(format!("{service} has no port named `web`")))?,
        timeout: PROBE_TIMEOUT,
    };
    server.get(path)
}
