//! `buildall --resume`: the last run's command line, and the steps that it finished.

use std::ffi::OsString;
use std::time::Duration;

use super::app::{App, Globals};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::secret;
use crate::engine::event::Status;
use crate::engine::{Invocation, Record};
use crate::impala::{checkout, plan};
use crate::ui;

/// The last run in the checkout, of whichever command. Nothing older is ever resumed: what it would
/// destroy may have been put to use since.
pub fn last_run(app: &App) -> Result<Record> {
    app.lock()?;
    let nothing = |why: String| Error::usage(format!("there is nothing to resume: {why}"));
    let anew = "type the command again; `--from STAGE` leaves out the pipeline's earlier stages";
    match Record::last(&checkout::state_dir(&app.location()?.root)) {
        Err(error) => {
            Err(nothing(format!("the last run's record cannot be read: {error}")).hint(anew))
        }
        Ok(None) => Err(nothing("this checkout has had no run".into())),
        Ok(Some(last)) if last.status == Status::Done => {
            let title = last.invocation.title();
            Err(nothing(format!("the last run, `{title}`, succeeded")).hint(anew))
        }
        Ok(Some(last)) => Ok(last),
    }
}

/// The arguments of `last`. What to download and how long to wait carry over, and today's choices
/// join them for good.
pub fn args(app: &App, last: &Record) -> Result<Vec<OsString>> {
    let earlier = &last.invocation.args;
    let is_replaced = |index: usize| {
        let is_mirror = earlier[index].starts_with("--mirror=")
            || earlier[..index]
                .last()
                .is_some_and(|flag| flag == "--mirror");
        is_mirror && app.globals.mirror.is_some()
    };
    let is_masked = |index: &usize| earlier[*index].contains(secret::MASK) && !is_replaced(*index);
    if (0..earlier.len()).any(|index| is_masked(&index)) {
        let title = last.invocation.title();
        return Err(
            Error::usage(format!("`{title}` had a password, which was not kept")).hint(
                "give --mirror again if the password was in that; else type the command again",
            ),
        );
    }
    // What follows `--` is another program's.
    let end = earlier.iter().position(|arg| arg == "--");
    let (ours, theirs) = earlier.split_at(end.unwrap_or(earlier.len()));
    let args = [ours, &app.globals.lasting_args(), theirs].concat();
    Ok(args.into_iter().map(OsString::from).collect())
}

/// The app of the resumed run, which has `globals` among its `args`. Today's options show it.
pub fn app(today: App, last: Record, globals: Globals, args: &[OsString]) -> Result<App> {
    if !today.globals.quiet {
        let age = last.age().map(|age| Duration::from_secs(age.as_secs()));
        let age = age.map(|age| format!(", which started {} ago", indicatif::HumanDuration(age)));
        let title = last.invocation.title();
        ui::say(format!("resuming `{title}`{}", age.unwrap_or_default()));
    }
    let globals = Globals {
        directory: Some(today.location()?.root),
        json: today.globals.json,
        quiet: today.globals.quiet,
        verbose: today.globals.verbose,
        ..globals
    };
    // Its relative paths start where it did.
    let host = Host {
        cwd: last.invocation.cwd.clone(),
        ..today.host
    };
    let fresh = App::new(host, globals, args);
    Ok(App {
        invocation: Invocation {
            carried: plan::checkpoint::not_undone(last.finished_steps()),
            data_places: last.invocation.data_places,
            ..fresh.invocation
        },
        is_resumed: true,
        only_plans: today.only_plans,
        lock: today.lock,
        ..fresh
    })
}
