//! One service as this checkout runs it: a row of the table with its variables filled in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use glob::Pattern;
use regex::regex;

use super::settings::{PortNumber, Probe};
use crate::base::error::{Context, Error, Result};
use crate::base::host::Env;
use crate::base::paths::physical;

/// The settings under `[cluster.services.NAME]` explain the fields.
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
    pub only_connects: bool,
    pub timeout: Duration,
    pub daemons: Vec<String>,
    pub waiter: Option<String>,
    pub launcher_retries: bool,
    pub launcher_mends: bool,
    pub java_options: bool,
    pub config: Vec<String>,
    pub logs: Vec<Pattern>,
    pub pid_files: Vec<Pattern>,
    pub data: Vec<Pattern>,
    pub hard_links: Vec<Pattern>,
    pub database: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub number: u16,
    /// Counted from 0.
    pub node: u16,
}

impl Port {
    /// `count` ports in a row, from `first`.
    pub fn run(name: &str, first: &PortNumber, count: u16, env: &Env) -> Result<Vec<Port>> {
        let first = match first {
            PortNumber::Fixed(number) => *number,
            PortNumber::Variable(text) => port_from(text, env)?,
        };
        let port = |node| {
            let number = first.checked_add(node).filter(|_| first != 0)?;
            let name = name.to_owned();
            Some(Port { name, number, node })
        };
        let ports: Option<Vec<Port>> = (0..count).map(port).collect();
        ports.ok_or_else(|| Error::usage(format!("port `{name}` is not in 1..=65535")))
    }

    pub fn is_web(&self) -> bool {
        self.name == "web" || self.name.ends_with("_web")
    }
}

impl Service {
    pub fn probed_ports(&self) -> Vec<&Port> {
        let (mut ports, name) = (self.ports.iter(), self.probe.port_name());
        match name.and_then(|name| name.strip_prefix('*')) {
            Some(end) => ports.filter(|port| port.name.ends_with(end)).collect(),
            None => Vec::from_iter(ports.find(|port| name.is_none_or(|name| port.name == name))),
        }
    }

    pub fn check_probe(&self) -> Result<()> {
        self.probe.validate().context("probe")?;
        let name = self.probe.port_name();
        if !self.probed_ports().is_empty() || (name.is_none() && !self.probe.command.is_empty()) {
            return Ok(());
        }
        let name = name.unwrap_or("main").trim_start_matches('*');
        let hint = format!("`ports` replaces all of them; include `{name} = NUMBER`");
        Err(Error::usage("its probe has no port to ask").hint(hint))
    }

    /// A service that consists of this one's daemons of one name.
    pub fn only(&self, daemon: &str) -> Service {
        Service {
            name: daemon.into(),
            daemons: vec![daemon.into()],
            stop: Vec::new(),
            ports: Vec::new(),
            logs: Vec::new(),
            pid_files: Vec::new(),
            ..self.clone()
        }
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

fn port_from(text: &str, env: &Env) -> Result<u16> {
    let value = expand(text, |name| env.get(name).map(str::to_owned)).ok_or_else(|| {
        Error::usage(format!("{text} is not set")).hint("export it, or write the number")
    })?;
    (value.parse()).map_err(|_| Error::usage(format!("{text} is not a port number")))
}

/// Leaves out a pattern that uses a variable which this checkout does not set.
pub fn patterns(texts: &[String], root: &Path, env: &Env) -> Result<Vec<Pattern>> {
    let expanded = texts.iter().filter_map(|it| expand_pattern(it, root, env));
    expanded.map(|text| Ok(Pattern::new(&text)?)).collect()
}

fn expand_pattern(text: &str, root: &Path, env: &Env) -> Option<String> {
    let escaped = |path: &Path| Pattern::escape(&physical(path).to_string_lossy());
    let expanded = expand(text, |name| match env.get(name)? {
        dir if dir.starts_with('/') => Some(escaped(Path::new(dir))),
        other => Some(Pattern::escape(other)),
    })?;
    let absolute = Path::new(&escaped(root)).join(expanded);
    Some(absolute.to_string_lossy().into_owned())
}

/// `None` if the text uses a variable that has no value.
pub fn expand(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut complete = true;
    let variable = regex!(r"\$\{([A-Za-z0-9_]+)\}");
    let expanded = variable.replace_all(text, |found: &regex::Captures| {
        let value = value_of(&found[1]);
        complete &= value.is_some();
        value.unwrap_or_default()
    });
    complete.then(|| expanded.into_owned())
}
