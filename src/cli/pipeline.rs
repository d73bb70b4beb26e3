//! `buildall [FLAGS]`: all that buildall.sh does.

use std::ffi::OsString;

use super::App;
use crate::base::error::{Kind, Result};
use crate::impala::names::{CMAKE_BUILD_TYPE, IMPALA_KERBERIZE, MINIKDC_REALM};
use crate::impala::plan::{self, Facts, Graph, Selection};
use crate::impala::request::{Flags, Request};
use crate::impala::stage::Stage;
use crate::impala::workspace::Workspace;
use crate::impala::{cluster, doctor};
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    selection: Selection,
    /// Go on with the last run, of whichever command, from the step that failed.
    #[arg(long, help_heading = "Stages")]
    pub resume: bool,
}

impl Args {
    pub fn has_flags(&self) -> bool {
        !self.flags.given.is_empty() || !self.selection.is_everything()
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

pub fn run(app: &App, mut args: Args) -> Result<()> {
    args.selection.check()?;
    let with_defaults = with_default_flags(app, &mut args.flags)?;
    let app = with_defaults.as_ref().unwrap_or(app);
    if plan::data::is_loaded(&app.invocation.carried) {
        // The snapshots have served, and may have been deleted.
        args.flags.forget_data();
    }
    let flags = args.flags.checked(&app.host.cwd)?;
    let mut starts_kerberized = false;
    let result = app.run(|workspace| {
        let mut request = Request::new(&flags, &workspace.checkout)?;
        let has_finished = |step: &str| app.invocation.carried.iter().any(|it| it == step);
        request.is_built = has_finished(plan::make::BUILD) && !has_finished(plan::make::GENERATE);
        let graph = make_plan(app, workspace, &request, &args.selection)?;
        starts_kerberized = graph.open_stages().contains(&Stage::Cluster)
            && workspace.checkout.is_true(IMPALA_KERBERIZE);
        Ok(graph)
    });
    result.map_err(|error| match (&error.hint, &error.log, error.kind) {
        (None, Some(_), _) => error.hint("mend the cause, then go on with `buildall --resume`"),
        (None, _, Kind::Interrupted) => error.hint("`buildall --resume` goes on from here"),
        _ => error,
    })?;
    if starts_kerberized && !app.only_plans && app.host.env.get(MINIKDC_REALM).is_none() {
        ui::say("The cluster is kerberized. To reach it from this shell: eval \"$(buildall env)\"");
    }
    Ok(())
}

/// Adds the default flags, and says so. They become a part of the run's recorded command line, so
/// that a change to the setting cannot make `--resume` clean.
fn with_default_flags(app: &App, flags: &mut Flags) -> Result<Option<App>> {
    let layers = app.layers()?;
    let has_type = app.host.env.get(CMAKE_BUILD_TYPE).is_some();
    let defaults = layers.settings.build.flags.beside(flags, has_type);
    if defaults.is_empty() || app.is_resumed {
        return Ok(None);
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
    flags.given.splice(..0, defaults);
    let args = words.iter().chain(&app.invocation.args);
    let args: Vec<OsString> = args.map(OsString::from).collect();
    let mut recorded = App::new(app.host.clone(), app.globals.clone(), &args);
    recorded.only_plans = app.only_plans;
    recorded.invocation.pipeline = true;
    Ok(Some(recorded))
}

fn make_plan(
    app: &App,
    workspace: &Workspace,
    request: &Request,
    selection: &Selection,
) -> Result<Graph> {
    let facts = Facts::gather(workspace)?;
    let mut graph = plan::pipeline(request, &facts)?;
    let whole = graph.open_stages();
    selection.apply(&mut graph);
    if app.only_plans {
        return Ok(graph);
    }
    // The checks below are about what is left to do.
    graph.resume(&app.invocation.carried);
    plan::inputs::check(&whole, &mut graph, request, &facts)?;
    let stages = graph.open_stages();
    graph.warnings.extend(doctor::preflight(workspace, &stages));
    if stages.contains(&Stage::Cluster) && stages.contains(&Stage::Build) {
        let obstacles = cluster::obstacles(&facts.cluster.table);
        graph.warnings.extend(obstacles);
    }
    Ok(graph)
}
