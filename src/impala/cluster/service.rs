//! One service as this checkout runs it: a row of the table with its variables filled in.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use glob::Pattern;
use regex::Regex;

use super::probe;
use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::base::paths::physical;
use crate::impala::settings::cluster::{PortNumber, Probe, ServiceEntry};

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z0-9_]+)\}").expect("the pattern is valid"));

/// [`ServiceEntry`] explains the fields.
#[derive(Clone, Debug)]
pub struct Service {
    pub name: String,
    pub start: Vec<String>,
    pub stop: Vec<String>,
    pub needs: Vec<String>,
    pub external: bool,
    pub ports: Vec<Port>,
    pub nodes: u16,
    pub probe: Probe,
    /// It would want a Kerberos login, so its probe only connects.
    pub kerberized: bool,
    pub timeout: Duration,
    pub daemons: Vec<String>,
    pub waiter: Option<String>,
    pub launcher_retries: bool,
    pub launcher_mends: bool,
    pub java_options: bool,
    pub config: Vec<String>,
    logs: Vec<Pattern>,
    pid_files: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub number: u16,
}

impl Port {
    pub fn is_web(&self) -> bool {
        self.name == "web" || self.name.ends_with("_web")
    }
}

impl Service {
    pub fn new(name: &str, entry: ServiceEntry, root: &Path, env: &Env) -> Result<Service> {
        let nodes = (entry.erasure_coding_nodes)
            .filter(|_| env.is_true("ERASURE_CODING"))
            .or(entry.nodes)
            .unwrap_or(1);
        let patterns = |texts: Option<Vec<String>>| -> Result<Vec<Pattern>> {
            let texts = texts.into_iter().flatten();
            let expanded = texts.filter_map(|text| expand_pattern(&text, root, env));
            expanded.map(|text| Ok(Pattern::new(&text)?)).collect()
        };
        let service = Service {
            name: name.to_owned(),
            ports: ports(&entry, nodes, env)?,
            start: entry.start.unwrap_or_default(),
            stop: entry.stop.unwrap_or_default(),
            needs: entry.needs.unwrap_or_default(),
            external: entry.external.unwrap_or_default(),
            nodes,
            probe: entry.probe.unwrap_or(Probe::Port),
            kerberized: env.is_true("IMPALA_KERBERIZE") && entry.external != Some(true),
            timeout: Duration::from_secs(entry.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)),
            daemons: entry.daemons.unwrap_or_default(),
            waiter: entry.waiter,
            launcher_retries: entry.launcher_retries.unwrap_or_default(),
            launcher_mends: entry.launcher_mends.unwrap_or_default(),
            java_options: entry.java_options.unwrap_or_default(),
            config: entry.config.unwrap_or_default(),
            logs: patterns(entry.logs)?,
            pid_files: patterns(entry.pid_files)?,
        };
        if probe::ports(&service).is_empty() {
            let port = probe::port_name(service.probe).unwrap_or("main");
            return Err(Error::usage("its probe has no port to ask").hint(format!(
                "`ports` replaces all of them; include `{port} = NUMBER`"
            )));
        }
        Ok(service)
    }

    /// Whether someone else has to start it, as with the system's PostgreSQL.
    pub fn is_only_checked(&self) -> bool {
        self.external && self.start.is_empty()
    }

    /// For a port that each node has, the first.
    pub fn port(&self, name: &str) -> Option<u16> {
        let port = self.ports.iter().find(|port| port.name == name)?;
        Some(port.number)
    }

    pub fn uses(&self, number: u16) -> bool {
        self.ports.iter().any(|port| port.number == number)
    }

    pub fn logs_to(&self, file: &Path) -> bool {
        self.logs.iter().any(|pattern| pattern.matches_path(file))
    }

    pub fn log_files(&self) -> Vec<PathBuf> {
        existing(&self.logs)
    }

    pub fn pid_files(&self) -> Vec<PathBuf> {
        existing(&self.pid_files)
    }
}

pub fn pid_in(file: &Path) -> Option<u32> {
    std::fs::read_to_string(file).ok()?.trim().parse().ok()
}

fn existing(patterns: &[Pattern]) -> Vec<PathBuf> {
    let matches = patterns.iter().filter_map(|p| glob::glob(p.as_str()).ok());
    matches.flatten().flatten().collect()
}

fn ports(entry: &ServiceEntry, nodes: u16, env: &Env) -> Result<Vec<Port>> {
    let mut ports = Vec::new();
    for (name, number) in entry.ports.iter().flatten() {
        let first = match number {
            PortNumber::Fixed(number) => *number,
            PortNumber::Variable(text) => port_from(text, env)?,
        };
        let repeats = entry.per_node.iter().flatten().any(|other| other == name);
        for node in 0..if repeats { nodes } else { 1 } {
            let number = first.checked_add(node).filter(|_| first != 0);
            ports.push(Port {
                name: name.clone(),
                number: number
                    .ok_or_else(|| Error::usage(format!("port `{name}` is not in 1..=65535")))?,
            });
        }
    }
    Ok(ports)
}

fn port_from(text: &str, env: &Env) -> Result<u16> {
    let value = expand(text, |name| env.get(name).map(str::to_owned)).ok_or_else(|| {
        Error::usage(format!("{text} is not set"))
            .hint("export it in bin/impala-config-local.sh, or write the number")
    })?;
    (value.parse()).map_err(|_| Error::usage(format!("{text} is not a port number")))
}

/// `None` if the pattern uses a variable that this checkout does not set.
fn expand_pattern(text: &str, root: &Path, env: &Env) -> Option<String> {
    let escaped = |path: &Path| Pattern::escape(&physical(path).to_string_lossy());
    let expanded = expand(text, |name| match env.get(name)? {
        dir if dir.starts_with('/') => Some(escaped(Path::new(dir))),
        other => Some(Pattern::escape(other)),
    })?;
    let absolute = Path::new(&escaped(root)).join(expanded);
    Some(absolute.to_string_lossy().into_owned())
}

fn expand(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut complete = true;
    let expanded = VARIABLE.replace_all(text, |found: &regex::Captures| {
        let value = value_of(&found[1]);
        complete &= value.is_some();
        value.unwrap_or_default()
    });
    complete.then(|| expanded.into_owned())
}
