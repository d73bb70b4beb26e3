//! Sources impala-config.sh in a child shell and takes over its variables.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::engine::process::{Command, last_lines};
use crate::impala::names::{BUILD_FARM, DISTCC_ENV};

/// Variables that describe the child shell, not the checkout.
const SHELL_STATE: [&str; 4] = ["_", "SHLVL", "PWD", "OLDPWD"];

/// The exported variables, and all of them.
pub fn source(root: &Path, user: &Env, distcc: &[String]) -> Result<(Env, Env)> {
    let mut command = Command::new("bash").args(["-c", include_str!("source.sh"), "buildall"]);
    if !distcc.is_empty() {
        check_distcc(root, user)?;
        command = command.arg("always").env(BUILD_FARM, distcc.join(" "));
    } else if user.get(BUILD_FARM).is_some() {
        check_distcc(root, user)?;
        command = command.arg("saved");
    }

    let output = command.dir(root).capture(user)?;
    let entries: Vec<&[u8]> = output.stdout.split(|&byte| byte == 0).collect();
    let mut lists = entries.split(|entry| entry.is_empty()).map(variables);
    match (lists.next(), lists.next()) {
        (Some(mut env), Some(shell)) if output.status.success() && !output.stdout.is_empty() => {
            for name in SHELL_STATE {
                match user.raw(name) {
                    Some(value) => env.set(name, value),
                    None => env.remove(name),
                }
            }
            Ok((env, shell))
        }
        _ => Err(Error::usage("sourcing bin/impala-config.sh failed")
            .evidence(last_lines(&output.stderr, 6))
            .hint("mend what it says above; `buildall doctor` checks the JDK and the rest")),
    }
}

fn variables(entries: &[&[u8]]) -> Env {
    let text = |bytes: &[u8]| OsString::from(OsStr::from_bytes(bytes));
    entries
        .iter()
        .filter_map(|entry| {
            let equals = memchr::memchr(b'=', entry)?;
            Some((text(&entry[..equals]), text(&entry[equals + 1..])))
        })
        .collect()
}

/// distcc_env.sh would install what is missing with sudo, unasked.
fn check_distcc(root: &Path, user: &Env) -> Result<()> {
    let off = "or build locally by unsetting BUILD_FARM and `[build] distcc`";
    if !root.join(DISTCC_ENV).is_file() {
        return Err(
            Error::usage("this checkout has no bin/distcc/distcc_env.sh")
                .hint(format!("restore it, {off}")),
        );
    }
    match ["distcc", "ccache"]
        .into_iter()
        .find(|program| user.which(program).is_none())
    {
        Some(program) => Err(
            Error::usage(format!("compiling on other hosts needs {program}"))
                .hint(format!("install the {program} package, {off}")),
        ),
        None => Ok(()),
    }
}
