//! Carries out a probe: a connection, an HTTP check, a server's own protocol, or a command.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::protocols;
use super::settings::{Expectation, Minimum, Probe};
use super::wire::Endpoint;
use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::base::secret::scrub;
use crate::engine::process::{Command, last_lines};

/// How long a busy service may take to answer before it counts as unhealthy.
pub const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

impl Probe {
    pub fn validate(&self) -> Result<()> {
        let kinds = [
            self.http.is_some(),
            self.protocol.is_some(),
            !self.command.is_empty(),
        ];
        let is_path =
            |path: &String| path.starts_with('/') && path.bytes().all(|c| c.is_ascii_graphic());
        let problem = if kinds.into_iter().filter(|given| *given).count() > 1 {
            "give only one of `http`, `protocol` and `command`"
        } else if !self.http.as_ref().is_none_or(is_path) {
            "`http` is a URL-encoded path that begins with a slash, such as \"/healthz\""
        } else if self.http.is_none() && !self.expect.is_empty() {
            "`expect` needs `http`"
        } else {
            return self.expect.iter().try_for_each(Expectation::validate);
        };
        Err(Error::usage(problem))
    }

    /// The name of the port that it asks; `None` for a probe that takes the first there is.
    pub fn port_name(&self) -> Option<&str> {
        self.port.as_deref().or(self.http.as_ref().map(|_| "web"))
    }

    /// The error says in a few words why the server is not ready.
    pub fn ask(&self, server: Endpoint, nodes: u16) -> Result<()> {
        match (&self.http, self.protocol) {
            (Some(path), _) if self.expect.is_empty() => server.get(path).map(drop),
            (Some(path), _) => {
                let reply = server.get_json(path)?;
                (self.expect.iter()).try_for_each(|it| it.check(&reply, nodes))
            }
            (None, Some(protocol)) => protocols::ask(protocol, server),
            (None, None) => server.connect(),
        }
    }

    /// Runs its command, if it has one. The error is the last line that the command printed.
    pub fn run_command(&self, root: &Path, env: &Env, timeout: Duration) -> Result<()> {
        let Some((program, args)) = self.command.split_first() else {
            return Ok(());
        };
        let command = match program.contains('/') {
            true => Command::new(root.join(program)),
            false => Command::new(program),
        };
        let command = command.args(args).dir(root).timeout(timeout);
        let output = command.capture(env)?;
        if output.status.success() {
            return Ok(());
        }
        let printed = format!("{}\n{}", output.text(), output.stderr);
        Err(match last_lines(&printed, 1).first() {
            Some(line) => Error::failed(scrub(line)),
            None => command.failure(output.status),
        })
    }
}

impl Expectation {
    fn validate(&self) -> Result<()> {
        let tests = [self.equals.is_some(), self.at_least.is_some(), self.absent];
        let problem = if !self.at.is_empty() && !self.at.starts_with('/') {
            "`at` is a JSON pointer, such as \"/beans/0/State\""
        } else if tests.into_iter().filter(|given| *given).count() > 1 {
            "give only one of `equals`, `at_least` and `absent`"
        } else if !self.having.is_empty() && self.at_least.is_none() {
            "`having` needs `at_least`"
        } else {
            return Ok(());
        };
        Err(Error::usage(problem).context(format!("expect {:?}", self.at)))
    }

    fn check(&self, reply: &Value, nodes: u16) -> Result<()> {
        let value = reply.pointer(&self.at).unwrap_or(&Value::Null);
        let (holds, found, wanted) = match (&self.equals, &self.at_least) {
            (Some(wanted), _) => (value == wanted, text(value), text(wanted)),
            (None, Some(minimum)) => {
                let (count, wanted) = (self.count(value), minimum.given(nodes));
                (count >= wanted, count.to_string(), wanted.to_string())
            }
            _ if self.absent => (value.is_null(), text(value), text(&Value::Null)),
            _ => (!value.is_null(), text(value), "a value".into()),
        };
        if holds {
            return Ok(());
        }
        Err(Error::failed(match &self.otherwise {
            Some(reason) => reason
                .replace("{wanted}", &wanted)
                .replace("{found}", &found),
            None => format!("{} gives {found}; expected {wanted}", self.at),
        }))
    }

    fn count(&self, value: &Value) -> u64 {
        let fits = |entry: &&Value| self.having.iter().all(|(key, it)| entry[key] == *it);
        match value.as_array() {
            Some(entries) => entries.iter().filter(fits).count() as u64,
            None => value.as_u64().unwrap_or(0),
        }
    }
}

impl Minimum {
    fn given(&self, nodes: u16) -> u64 {
        match self {
            Minimum::Nodes => nodes.into(),
            Minimum::Number(number) => *number,
        }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => "nothing".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
