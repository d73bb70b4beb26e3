//! `buildall env` and `buildall exec`: the environment that the build has, for other programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::App;
use crate::base::error::Result;
use crate::base::secret::scrub;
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

pub fn print(app: &App, args: EnvArgs) -> Result<()> {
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
    if app.globals.json {
        let mut texts = BTreeMap::new();
        for (name, value) in changes {
            match value.map(OsStr::to_str) {
                Some(None) => ui::warn(format!("{name} is not UTF-8 and is left out")),
                text => drop(texts.insert(name, text.flatten())),
            }
        }
        ui::out_verbatim(&serde_json::to_string_pretty(&texts)?);
        return Ok(());
    }
    for (name, value) in changes {
        ui::out_verbatim(&match value {
            Some(value) => match value.to_str() {
                Some(text) => format!("export {name}={}", quote(text)),
                None => format!("export {name}=$'{}'", value.as_bytes().escape_ascii()),
            },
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
