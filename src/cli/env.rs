//! `buildall env` and `buildall exec`: the environment that the build has, for other programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::{App, Output};
use crate::base::error::Result;
use crate::base::secret::scrub;
use crate::driver::Caller;
use crate::engine::process::{Command, quote};
use crate::impala::deps;
use crate::impala::names::IMPALA_HOME;
use crate::ui;

/// Print the variables that impala-config.sh and the mirror settings add, for a shell to evaluate.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  eval \"$(buildall env)\"")]
pub struct EnvArgs {
    /// Also print the variables that hold passwords and keys.
    #[arg(long)]
    show_secrets: bool,
}

/// Run a command in the build's environment, with nothing to source first.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  buildall exec -- hdfs dfs -ls /test-warehouse")]
pub struct ExecArgs {
    /// The program and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn show(app: &App, args: EnvArgs) -> Result<Output> {
    let workspace = app.workspace()?;
    deps::prepare(&workspace)?;
    let (user, build) = (&app.host.env, &workspace.checkout.env);
    let mut changes: BTreeMap<&str, Option<&OsStr>> = BTreeMap::new();
    for (name, _) in user.iter().chain(build.iter()) {
        let value = build.raw(name);
        let is_variable = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let Some(text) = name.to_str().filter(is_variable) else {
            continue;
        };
        if value == user.raw(name) && text != IMPALA_HOME {
            continue;
        }
        let shown = value.unwrap_or_default().to_string_lossy();
        if args.show_secrets || scrub(&shown) == shown {
            changes.insert(text, value);
        } else {
            ui::warn(format!("{text} holds a secret; --show-secrets prints it"));
        }
    }
    let (mut json, mut lines) = (serde_json::Map::new(), Vec::new());
    for (name, value) in changes {
        let text = value.and_then(OsStr::to_str);
        lines.push(match (value, text) {
            (_, Some(text)) => format!("export {name}={}", quote(text)),
            (Some(bytes), _) => format!("export {name}=$'{}'", bytes.as_bytes().escape_ascii()),
            (None, _) => format!("unset {name}"),
        });
        if value.is_none() || text.is_some() {
            json.insert(name.into(), text.into());
        } else if app.globals.json {
            ui::warn(format!("{name} is not UTF-8 and is left out"));
        }
    }
    Ok(Output::verbatim(Some(json.into()), lines))
}

pub fn exec(app: &App, args: ExecArgs) -> Result<Output> {
    let workspace = app.workspace()?;
    deps::prepare(&workspace)?;
    Err(Command::default()
        .args(args.command)
        .exec(&workspace.checkout.env))
}
