//! `buildall [FLAGS]`: all that buildall.sh does.

use std::ffi::OsString;

use super::{App, Output, Work};
use crate::base::error::Result;
use crate::driver::Plan;
use crate::impala::names::{CMAKE_BUILD_TYPE, IMPALA_KERBERIZE, MINIKDC_REALM};
use crate::impala::plan::{StageSelection, pipeline};
use crate::impala::request::{Flags, Request};
use crate::impala::stage::Stage;
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    stages: StageSelection,
    /// Go on with the last run, of whichever command, from the step that failed.
    #[arg(long, help_heading = "Stages")]
    pub resume: bool,
}

impl Args {
    pub fn has_flags(&self) -> bool {
        !self.flags.given.is_empty() || !self.stages.is_everything()
    }

    /// Adds the default flags, and says so. They become a part of the run's recorded command line, so
    /// that a change to the setting cannot make `--resume` clean.
    pub fn add_default_flags(&mut self, app: &mut App) -> Result<()> {
        let layers = app.layers()?;
        let has_type = app.host.env.get(CMAKE_BUILD_TYPE).is_some();
        let defaults = layers.settings.build.flags.beside(&self.flags, has_type);
        if defaults.is_empty() {
            return Ok(());
        }
        let words: Vec<String> = defaults.iter().map(ToString::to_string).collect();
        let explained = layers.explain()?;
        let origin = explained.iter().find(|(key, ..)| key == "build.flags");
        let origin = origin.map_or("the settings", |(.., origin)| origin);
        let line = format!(
            "default flags: {} (build.flags in {origin})",
            words.join(" ")
        );
        if app.only_plans && !app.globals.json {
            ui::out(line);
        } else if !app.globals.quiet {
            ui::say(line);
        }
        self.flags.given.splice(..0, defaults);
        app.driver.invocation.args.splice(..0, words);
        Ok(())
    }
}

/// Show what the same flags, or a command, would run, and why. Runs and downloads nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall plan -noclean -notests --json
  buildall plan build impalad --restart
  buildall plan test be rle-test")]
pub struct PlanArgs {
    #[command(flatten)]
    pipeline: Args,
    /// A command that changes something, with its arguments.
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

pub fn work(app: &App, Args { flags, stages, .. }: Args) -> Result<Work<'_>> {
    stages.check()?;
    let finished = app.driver.finished();
    let flags = pipeline::remaining_flags(flags, finished, &app.host.cwd)?;
    let plan = Plan::knowing(move |workspace| {
        let request = Request::new(&flags, &workspace.checkout)?;
        let graph = pipeline::part(&request, &stages, finished, workspace)?;
        let starts_kerberized = graph.open_stages().contains(&Stage::Cluster)
            && workspace.checkout.is_true(IMPALA_KERBERIZE);
        Ok((graph, starts_kerberized))
    });
    Ok(Work::plan_then(plan, |starts_kerberized| {
        let is_out_of_reach = starts_kerberized? && app.host.env.get(MINIKDC_REALM).is_none();
        let advice =
            "The cluster is kerberized. To reach it from this shell: eval \"$(buildall env)\"";
        Ok(Output::default().remark(is_out_of_reach.then_some(advice)))
    }))
}
