//! buildall.sh's flags have one dash and clap wants two: `-noclean` becomes `--noclean`.

use std::ffi::OsString;

use clap::{Arg, Command};

use crate::base::error::{Error, Result, nearest};

const BUILD: &str = "build";

/// Rewrites the words that clap's own table knows as long flags, for the pipeline, `plan` and `build`.
pub fn double(root: &Command, args: &[OsString]) -> Result<Vec<OsString>> {
    let mut args = args.to_vec();
    let mut is_value = false;
    let mut command = root.clone();
    for arg in &mut args {
        let word = arg.to_string_lossy().into_owned();
        if std::mem::take(&mut is_value) {
            continue;
        }
        let Some(flag) = word.strip_prefix('-').filter(|_| word != "--") else {
            match root.find_subcommand(&word) {
                _ if command.get_name() == BUILD && word != "--" => {}
                Some(build) if word == BUILD => {
                    let globals = root.get_arguments().filter(|arg| arg.is_global_set());
                    command = build.clone().args(globals);
                }
                _ if word == "plan" => {}
                _ => break,
            }
            continue;
        };
        let (name, has_value) = flag
            .split_once('=')
            .map_or((flag, false), |(name, _)| (name, true));
        let long = name.strip_prefix('-').unwrap_or(name);
        let known = command
            .get_arguments()
            .find(|arg| long_names(arg).any(|known| known == long));
        let first = name.chars().next();
        let short = command
            .get_arguments()
            .find(|arg| first.is_some() && arg.get_short() == first);

        if long == name && (known.is_some() || matches!(name, "help" | "version")) {
            let mut doubled = OsString::from("-");
            doubled.push(&arg);
            *arg = doubled;
        } else if long == name && name.len() > 1 && !short.is_some_and(takes_value) {
            return Err(unknown(&command, name));
        }
        is_value = !has_value
            && known
                .or(short.filter(|_| name.len() == 1))
                .is_some_and(takes_value);
    }
    Ok(args)
}

fn long_names(arg: &Arg) -> impl Iterator<Item = &str> {
    arg.get_long()
        .into_iter()
        .chain(arg.get_all_aliases().unwrap_or_default())
}

fn takes_value(arg: &Arg) -> bool {
    arg.get_action().takes_values()
}

fn unknown(root: &Command, name: &str) -> Error {
    let error = Error::usage(format!("there is no flag -{name}"));
    match nearest(name, root.get_arguments().flat_map(long_names)) {
        Some(meant) => error.hint(format!("did you mean -{meant}?")),
        None if root.get_name() == BUILD => error.hint("`buildall build -help` lists the flags"),
        None => error.hint("`buildall -help` lists the flags"),
    }
}
