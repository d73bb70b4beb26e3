//! One look at the machine: which processes are this checkout's services, and who holds their ports.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use super::service::Service;
use super::sockets::{self, Listener};
use super::table::ServiceTable;
use super::wire::Endpoint;
use crate::base::error::{Error, Result};
use crate::base::paths::file_name;
use crate::base::paths::same_file;
use crate::engine::process::table::{self as processes, Process};

/// A process with what identifies it.
#[derive(Clone)]
pub struct Running {
    pub process: Process,
    pub argv: Vec<String>,
    pub stdout: PathBuf,
}

impl Running {
    pub fn new(process: Process) -> Running {
        let link = process.stdout().unwrap_or_default();
        // clean.sh deletes the logs of running services, but the kernel remembers their paths.
        let deleted = link.to_str().and_then(|to| to.strip_suffix(" (deleted)"));
        Running {
            argv: process.argv(),
            stdout: deleted.map_or_else(|| link.clone(), PathBuf::from),
            process,
        }
    }

    pub fn program(&self) -> &str {
        self.argv.first().map_or("", |path| file_name(path))
    }

    /// Whether it is the program or the Java main class `name`. An editor open on that file is neither.
    pub fn is(&self, name: &str) -> bool {
        let is_class = |arg: &String| !arg.starts_with('-') && arg.rsplit('.').next() == Some(name);
        self.program() == name || (self.program() == "java" && self.argv.iter().any(is_class))
    }

    /// Which of the service's daemons it is, by name.
    pub fn daemon_of<'a>(&self, service: &'a Service) -> Option<&'a str> {
        let mut names = service.daemons.iter().map(String::as_str);
        names.find(|name| self.is(name))
    }

    /// For a moment, a daemon's fork looks just like it.
    pub fn is_fork_of(&self, daemons: &[&Running]) -> bool {
        daemons.iter().any(|d| d.process.pid == self.process.parent)
    }

    /// The home variable alone proves nothing: many people export it in every shell, and the daemons that
    /// HBase starts through ssh lack it.
    pub fn belongs_to(&self, table: &ServiceTable) -> bool {
        let mentions = |home: &String| {
            let inside = format!("{}/", home.trim_end_matches('/'));
            self.argv.iter().any(|arg| arg.contains(&inside))
        };
        self.logs_here(table)
            || (self.process.variable(table.home_variable))
                .is_some_and(|home| same_file(Path::new(&home), &table.root) && mentions(&home))
    }

    fn logs_here(&self, table: &ServiceTable) -> bool {
        (table.log_dirs.iter()).any(|dir| self.stdout.starts_with(dir))
    }

    /// The other checkout that it was started from, if any.
    pub fn other_checkout(&self, table: &ServiceTable) -> Option<String> {
        let home = self.process.variable(table.home_variable);
        home.filter(|home| !home.is_empty() && !same_file(Path::new(home), &table.root))
    }

    /// Such as `NameNode (pid 71) of the checkout /src/other`. Arguments stay out: they may hold secrets.
    pub fn describe(&self, table: &ServiceTable) -> String {
        let known = table.services.iter().find_map(|s| self.daemon_of(s));
        let name = known.unwrap_or_else(|| self.program());
        let checkout = self.other_checkout(table);
        let of = checkout.map_or_else(String::new, |home| format!(" of the checkout {home}"));
        format!("{name} (pid {}){of}", self.process.pid)
    }
}

/// A port of a service that something else listens on.
pub struct Taken {
    pub service: String,
    pub port: u16,
    pub by: String,
    pub holder: Option<Running>,
}

impl fmt::Display for Taken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (service, port) = (&self.service, self.port);
        write!(f, "port {port} of {service} is held by {}", self.by)
    }
}

/// The processes and the listening ports of the table's services, at one instant.
pub struct LiveServices<'a> {
    pub table: &'a ServiceTable,
    pub running: Vec<Running>,
    listeners: Vec<Listener>,
}

impl<'a> LiveServices<'a> {
    /// Looks at every process, and at the ports of `services`.
    pub fn scan(table: &'a ServiceTable, services: &[&Service]) -> LiveServices<'a> {
        let mut running: Vec<Running> = processes::all().into_iter().map(Running::new).collect();
        // The search for the ports' holders ends sooner with the likely ones first.
        running.sort_by_cached_key(|running| !running.logs_here(table));
        let wanted = |port| services.iter().any(|service| service.uses(port));
        let listeners = match services {
            [] => Vec::new(),
            _ => sockets::listeners(running.iter().map(|r| &r.process), wanted),
        };
        LiveServices {
            table,
            listeners,
            running,
        }
    }

    /// The service's processes in this checkout, whoever started them. Pid files are not consulted.
    pub fn members(&self, service: &Service) -> Vec<&Running> {
        let fits = |running: &&Running| {
            running.daemon_of(service).is_some()
                || self.listens(running, service)
                || service.logs_to(&running.stdout)
        };
        (self.running.iter().filter(fits))
            .filter(|running| running.belongs_to(self.table))
            .collect()
    }

    pub fn runs(&self, service: &Service) -> bool {
        !self.members(service).is_empty()
    }

    pub fn listens(&self, running: &Running, service: &Service) -> bool {
        self.listeners.iter().any(|listener| {
            service.uses(listener.port) && listener.process.as_ref() == Some(&running.process)
        })
    }

    pub fn has_open_port(&self, service: &Service) -> bool {
        (self.listeners.iter()).any(|listener| service.uses(listener.port))
    }

    pub fn taken_ports(&self, service: &Service) -> Vec<Taken> {
        (self.listeners.iter())
            .filter(|listener| service.uses(listener.port))
            .filter_map(|listener| self.stranger(service, listener))
            .unique_by(|taken| taken.port)
            .sorted_by_key(|taken| taken.port)
            .collect()
    }

    fn stranger(&self, service: &Service, listener: &Listener) -> Option<Taken> {
        let holder = listener.process.clone().map(Running::new);
        let expected = match &holder {
            // Anyone may run an external service, unless each checkout is meant to start its own.
            _ if service.is_only_checked() => true,
            Some(holder) if service.external => holder.other_checkout(self.table).is_none(),
            Some(holder) => holder.belongs_to(self.table),
            None => service.external,
        };
        (!expected).then(|| Taken {
            service: service.name.clone(),
            port: listener.port,
            by: holder.as_ref().map_or_else(
                || format!("a hidden process of user {}", listener.uid),
                |holder| holder.describe(self.table),
            ),
            holder,
        })
    }

    /// The error says why the service is not ready. It may have fewer nodes than the table says, if
    /// its probe knows how to count them.
    pub fn ready(&self, service: &Service, timeout: Duration) -> Result<()> {
        let running = service.probe.node_daemon.as_ref().map(|name| {
            let mut daemons = self.members(service);
            daemons.retain(|member| member.is(name));
            daemons.iter().filter(|it| !it.is_fork_of(&daemons)).count()
        });
        self.answers(service, running.unwrap_or(usize::MAX).max(1), timeout)
    }

    /// Like [`LiveServices::ready`], but with every node that its launcher was told to start.
    pub fn complete(&self, service: &Service, timeout: Duration) -> Result<()> {
        self.answers(service, usize::MAX, timeout)
    }

    /// Nothing is sent to a port that is not the service's own.
    fn answers(&self, service: &Service, nodes: usize, timeout: Duration) -> Result<()> {
        let ServiceTable {
            host, root, env, ..
        } = self.table;
        let mut ports = service.probed_ports();
        ports.retain(|port| usize::from(port.node) < nodes);
        let taken = self.taken_ports(service);
        for port in ports.iter().map(|port| port.number) {
            if let Some(Taken { by, .. }) = taken.iter().find(|taken| taken.port == port) {
                return Err(Error::failed(format!("port {port} is held by {by}")));
            }
            if !self.listeners.iter().any(|listener| listener.port == port) {
                return Err(Error::failed(format!("port {port} is closed")));
            }
        }
        for port in ports.iter().map(|port| port.number) {
            let server = Endpoint {
                host,
                port,
                timeout,
            };
            match service.only_connects {
                true => server.connect()?,
                false => service.probe.ask(server, service.nodes)?,
            }
        }
        service.probe.run_command(root, env, timeout)
    }
}
