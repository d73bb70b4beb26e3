//! The state, ports, web addresses and owner of each service.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::live::LiveServices;
use super::service::Service;
use super::table::ServiceTable;
use crate::base::parallel;

/// A hung service must not hold up the answer about the others for long.
const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ready,
    /// It has processes, but fails its probe: it is starting, or part of it has died.
    Unready,
    Stopped,
    /// Something else holds one of its ports.
    Blocked,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub name: String,
    pub state: State,
    /// Why it is unready or blocked.
    pub reason: Option<String>,
    pub owner: Option<String>,
    pub pids: Vec<u32>,
    pub ports: BTreeMap<String, Vec<u16>>,
    pub web: Vec<String>,
}

/// Asks all of `services` at once.
pub fn status(table: &ServiceTable, services: &[&Service]) -> Vec<Status> {
    let live = &LiveServices::scan(table, services);
    parallel::all_at_once(services, |service| status_of(table, live, service))
}

fn status_of(table: &ServiceTable, live: &LiveServices, service: &Service) -> Status {
    let pids: Vec<u32> = (live.members(service).iter())
        .map(|member| member.process.pid)
        .collect();
    let taken = live.taken_ports(service).into_iter().next();
    let ours = match service.is_only_checked() {
        true => Some("the system".to_owned()),
        false => Some("this checkout".to_owned()),
    };
    let (state, reason, owner) = match (live.ready(service, TIMEOUT), taken) {
        (Ok(()), _) => (State::Ready, None, ours),
        (Err(_), Some(taken)) => {
            let reason = format!("port {} is taken", taken.port);
            (State::Blocked, Some(reason), Some(taken.by))
        }
        (Err(_), None) if pids.is_empty() && !live.has_open_port(service) => {
            (State::Stopped, None, None)
        }
        (Err(reason), None) => (State::Unready, Some(reason.message), ours),
    };

    let mut ports = BTreeMap::<String, Vec<u16>>::new();
    for port in &service.ports {
        ports
            .entry(port.name.clone())
            .or_default()
            .push(port.number);
    }
    let mut web: Vec<_> = service.ports.iter().filter(|port| port.is_web()).collect();
    web.sort_by_key(|port| port.name != "web");
    Status {
        name: service.name.clone(),
        state,
        reason,
        owner,
        pids,
        ports,
        web: (web.iter())
            .map(|port| format!("http://{}:{}", table.host, port.number))
            .collect(),
    }
}
