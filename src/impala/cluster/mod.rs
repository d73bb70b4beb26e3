//! The minicluster: its services as data, and how they are started, watched and stopped.

mod args;
mod catalog;
mod job;
mod launch;
mod launcher;
mod launching;
mod outdated;
mod roles;
mod running;
mod site;
mod table;

pub use args::{ClusterArgs, MOST_IMPALADS};
pub use job::Job;
pub use launch::Launch;
pub use launching::Launching;
pub use outdated::is_outdated;
pub use roles::{IMPALA, Role};
pub use running::RunningCluster;
pub use site::Site;
pub use table::Table;

use crate::base::error::{Error, Result};
use crate::impala::settings::cluster::Launcher;
use crate::impala::workspace::Workspace;
use crate::services::probe::PROBE_TIMEOUT;
pub use crate::services::service::Service;
pub use crate::services::status::{State, Status, status};
use crate::services::survey::{Survey, Taken};
use crate::services::wire::Endpoint;

/// Variables that every child gets: they carry the daemons' flags into data load and tests.
pub fn environment(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    let args = Launch::from_settings(workspace)?.args;
    Ok(args.environment(&workspace.checkout.env))
}

/// Fails, saying why and what to do, unless the service is ready.
pub fn require(table: &Table, name: &str) -> Result<()> {
    let service = table.named(name)?;
    let ready = Survey::take(table, &[service]).ready(service, PROBE_TIMEOUT);
    ready.map_err(|reason| {
        let error = reason.context(format!("{name} is not ready"));
        error.hint(format!("run `buildall cluster start {name}`"))
    })
}

/// The services of the cluster stage that are not ready; none if run-all.sh has the last word.
pub fn missing_for(workspace: &Workspace) -> Result<Vec<String>> {
    let table = &Table::of(workspace)?;
    if table.launcher == Launcher::RunAll {
        return Ok(Vec::new());
    }
    let services = table.minicluster();
    let survey = Survey::take(table, &services);
    let missing = (services.iter()).filter(|s| survey.ready(s, PROBE_TIMEOUT).is_err());
    Ok(missing.map(|service| service.name.clone()).collect())
}

/// The ports of the table that something other than this checkout's services listens on.
pub fn taken_ports(table: &Table) -> Vec<Taken> {
    let services: Vec<&Service> = table.services.iter().collect();
    let survey = Survey::take(table, &services);
    let taken = services.iter().flat_map(|s| survey.taken_ports(s));
    taken.collect()
}

/// What would keep the cluster stage from starting now: worth knowing before an hour's build.
/// It looks at ports alone, and sends nothing.
pub fn obstacles(table: &Table) -> Vec<String> {
    if table.launcher == Launcher::RunAll {
        return Vec::new();
    }
    let services = table.minicluster();
    let survey = Survey::take(table, &services);
    let obstacle = |service: &&Service| match survey.taken_ports(service).first() {
        Some(taken) => Some(taken.to_string()),
        None => (service.is_only_checked() && !survey.has_open_port(service)).then(|| {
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
pub fn http_get(table: &Table, service: &str, path: &str) -> Result<Vec<u8>> {
    let port = table.named(service)?.port("web");
    let server = Endpoint {
        host: &table.host,
        port: port.ok_or_else(|| Error::usage(format!("{service} has no port named `web`")))?,
        timeout: PROBE_TIMEOUT,
    };
    server.get(path)
}
