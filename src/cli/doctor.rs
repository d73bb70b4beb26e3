//! `buildall doctor`.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::{App, Output, Work};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::driver::{Caller, Plan};
use crate::engine::task::Task;
use crate::fetch::cache::Artifact;
use crate::impala::deps;
use crate::impala::doctor::fix::{self, Session};
use crate::impala::doctor::{self, Applier, Change, Finding, Status, Subject, render};
use crate::impala::settings::Settings;
use crate::ui;

/// Check that this machine can build and run the checkout, and set up what is missing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  buildall doctor
  buildall doctor --fix    (in place of bin/bootstrap_system.sh)")]
pub struct Args {
    /// Show the changes that would mend the findings, ask, and make them.
    #[arg(long)]
    fix: bool,
    /// Make the changes without asking.
    #[arg(long, requires = "fix")]
    yes: bool,
    /// Read /etc, /proc and /usr under DIR, to examine a machine that a test has made up.
    #[arg(long, hide = true, value_name = "DIR")]
    sysroot: Option<PathBuf>,
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    Ok(match args.fix && app.only_plans {
        true => Work::plan(outline(&DoctorSession::new(app, args)?.examine()?)),
        false => Work::without_plan(|| run(app, args)),
    })
}

fn run(app: &App, args: Args) -> Result<Output> {
    if args.fix && args.sysroot.is_some() {
        return Err(Error::usage("--fix cannot change the machine of --sysroot")
            .hint("put `plan` before the command to see its changes"));
    }
    let mut session = DoctorSession::new(app, args)?;
    let findings = if session.args.fix {
        mend(&mut session)?
    } else {
        session.examine()?
    };
    let output = Output::field("findings", &findings, [render::findings(&findings)]);

    let problems: Vec<_> = findings
        .iter()
        .filter(|finding| finding.status == Status::Problem)
        .collect();
    if problems.is_empty() {
        return Ok(output);
    }
    let names: Vec<_> = problems.iter().map(|finding| finding.check).collect();
    let error = Error::failed(format!("this machine is not ready: {}", names.join(", ")));
    let mendable = !session.args.fix && problems.iter().any(|finding| !finding.changes.is_empty());
    Ok(output.failure(Some(if mendable {
        error.hint("`buildall doctor --fix` makes the changes shown")
    } else {
        error
    })))
}

/// Only the first round, because what a later one changes is found once this one is made.
fn outline(findings: &[Finding]) -> Plan<'static> {
    let parts = fix::next_round(findings, &[], &[]).into_iter().map(|it| {
        let changes = it.changes.iter().map(Change::to_string).collect();
        (it.check, it.message, changes)
    });
    Plan::outline(parts.collect())
}

fn mend(session: &mut DoctorSession) -> Result<Vec<Finding>> {
    let outcome = fix::converge(session)?;
    outcome.failures.iter().for_each(ui::error);
    ui::say(match (outcome.made, outcome.failures.len()) {
        (0, 0) => "Nothing to change.".to_owned(),
        (made, 0) => format!("Changes made: {made}."),
        (made, failed) => format!("Changes made: {made}. Failed: {failed}."),
    });
    Ok(outcome.findings)
}

struct DoctorSession<'a> {
    app: &'a App,
    args: Args,
    root: PathBuf,
    settings: Settings,
    cancel: Cancel,
}

impl Session for DoctorSession<'_> {
    fn examine(&mut self) -> Result<Vec<Finding>> {
        // Loaded anew each time: a fix may be what lets it load.
        let workspace = self.app.workspace();
        let sysroot = self.args.sysroot.clone().unwrap_or_else(|| "/".into());
        let host = &self.app.host;
        let task = Task {
            cancel: self.cancel.clone(),
            ..Task::unobserved(host.env.clone(), self.root.clone())
        };
        let subject = Subject::new(
            host,
            &self.settings,
            &self.root,
            workspace.as_ref(),
            &sysroot,
            &task,
        );
        let findings = doctor::examine(&subject);
        self.cancel.check().map(|()| findings)
    }

    fn approve(&mut self, findings: &[Finding]) -> Result<()> {
        ui::say(format!("\n{}\n", render::changes(findings)));
        if self.args.yes {
            return Ok(());
        }
        if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
            return Err(
                Error::usage("there is no terminal to ask on, so nothing was changed")
                    .hint("add --yes to make these changes"),
            );
        }
        ui::say("Make these changes? [y/N]");
        match console::Term::stderr().read_key_raw()? {
            console::Key::Char('y' | 'Y') => Ok(()),
            console::Key::CtrlC => Err(Error::interrupted()),
            _ => Err(Error::failed("these changes were not made")),
        }
    }

    fn apply(&mut self, change: &Change) -> Result<()> {
        ui::say(format!("+ {change}"));
        let applier = Applier {
            env: &self.app.host.env,
            is_root: rustix::process::geteuid().is_root(),
            download: &|artifact| self.download(artifact.clone()),
        };
        let outcome = applier.apply(change);
        self.cancel.check().and(outcome)
    }
}

impl<'a> DoctorSession<'a> {
    fn new(app: &'a App, args: Args) -> Result<Self> {
        Ok(DoctorSession {
            root: app.root()?,
            settings: app.settings()?,
            cancel: Cancel::on_signals()?,
            app,
            args,
        })
    }

    fn download(&self, artifact: Artifact) -> Result<PathBuf> {
        let cache = deps::cache::without_pins(&self.app.host, &self.settings);
        let fetch = move |task: &Task| cache.fetch(&artifact, task);
        Ok(self.app.with_progress("download", fetch)?.path)
    }
}
