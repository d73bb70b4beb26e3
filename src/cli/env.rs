//! `buildall env` and `buildall exec`: the environment that the build has, for other programs.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::App;
use crate::base::error::Result;
use crate::base::secret::scrub;
use crate::engine::process::{Command, quote};
use crate::impala::deps;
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

pub fn print(app: &App, args: EnvArgs) -> Result<()> {
    let workspace = app.workspace()?;
    deps::prepare(&workspace)?;
    let (user, build) = (&app.host.env, &workspace.checkout.env);
    let mut changes: BTreeMap<&str, Option<&str>> = BTreeMap::new();
    for (name, _) in user.iter().chain(build.iter()) {
        let value = build.raw(name);
        let is_variable = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let Some(text) = name.to_str().filter(is_variable) else {
            continue;
        };
        if value == user.raw(name) && text != "IMPALA_HOME" {
            continue;
        }
        match value.map(|value| value.to_str()) {
            Some(Some(value)) if args.show_secrets || scrub(value) == value => {
                changes.insert(text, Some(value));
            }
            Some(Some(_)) => ui::warn(format!("{text} holds a secret; --show-secrets prints it")),
            Some(None) => ui::warn(format!("{text} is not UTF-8 and is left out")),
            None => drop(changes.insert(text, None)),
        }
    }
    if app.globals.json {
        ui::out_verbatim(&serde_json::to_string_pretty(&changes)?);
        return Ok(());
    }
    for (name, value) in changes {
        ui::out_verbatim(&match value {
            Some(value) => format!("export {name}={}", quote(value)),
            None => format!("unset {name}"),
        });
    }
    Ok(())
}

pub fn exec(app: &App, args: ExecArgs) -> Result<()> {
    let workspace = app.workspace()?;
    deps::prepare(&workspace)?;
    Err(Command::default()
        .args(args.command)
        .exec(&workspace.checkout.env))
}
