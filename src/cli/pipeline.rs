//! `buildall [FLAGS]` and `buildall plan [FLAGS]`.

use std::ffi::OsString;

use super::{App, Globals};
use crate::base::error::{Error, Kind, Result};
use crate::base::secret;
use crate::engine::event::{Stage, Status};
use crate::engine::{Invocation, Record};
use crate::impala::plan::{self, Facts, Selection};
use crate::impala::request::{Flags, Request};
use crate::impala::workspace::Workspace;
use crate::impala::{checkout, cluster, doctor};
use crate::ui;

/// Show what the same flags would run, and why. Runs and downloads nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  buildall plan -noclean -notests --json")]
pub struct PlanArgs {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    plan: PlanArgs,
    /// Go on with the last run from the step that failed, with that run's flags.
    #[arg(long, help_heading = "Stages")]
    resume: bool,
}

impl RunArgs {
    pub fn is_empty(&self) -> bool {
        !self.resume && self.plan.is_empty()
    }
}

impl PlanArgs {
    fn is_empty(&self) -> bool {
        self.flags.given.is_empty() && self.selection.is_everything()
    }
}

pub fn plan(app: &App, args: PlanArgs) -> Result<()> {
    let (workspace, request) = request(app, &args)?;
    let mut graph = plan::pipeline(&request, &Facts::gather(&workspace)?)?;
    args.selection.apply(&mut graph);
    graph.warnings.iter().for_each(ui::warn);
    if app.globals.json {
        return ui::out_json(&graph.to_json());
    }
    ui::out(graph.to_text(&workspace.checkout.root));
    Ok(())
}

pub fn run(app: &App, args: RunArgs) -> Result<()> {
    let (mut app, args) = match args {
        RunArgs {
            resume: false,
            plan,
        } => (app.clone(), plan),
        RunArgs { plan, .. } if plan.is_empty() => resumed(app)?,
        RunArgs { .. } => {
            return Err(Error::usage(
                "--resume takes its flags and stages from the run that failed",
            )
            .hint("give it alone, or start a new run without it"));
        }
    };
    app.invocation.pipeline = true;
    execute(&app, args).map_err(|error| match (&error.hint, &error.log, error.kind) {
        (None, Some(_), _) => error.hint("mend the cause, then go on with `buildall --resume`"),
        (None, _, Kind::Interrupted) => error.hint("`buildall --resume` goes on from here"),
        _ => error,
    })
}

fn execute(app: &App, args: PlanArgs) -> Result<()> {
    let (workspace, request) = request(app, &args)?;
    let facts = Facts::gather(&workspace)?;
    let whole = plan::pipeline(&request, &facts)?;
    let mut graph = whole.clone();
    args.selection.apply(&mut graph);
    plan::resume(&mut graph, &app.invocation.carried);
    plan::inputs::check(&whole, &mut graph, &request, &facts.tree, || {
        cluster::missing_for(&workspace)
    })?;
    let stages = graph.open_stages();
    graph
        .warnings
        .extend(doctor::preflight(&workspace, &stages));
    let started_cluster = stages.contains(&Stage::Cluster);
    if started_cluster && stages.contains(&Stage::Build) {
        graph
            .warnings
            .extend(cluster::obstacles(&facts.cluster.table));
    }
    app.run(&workspace, graph)?;
    let kerberized = workspace.checkout.is_true("IMPALA_KERBERIZE");
    if started_cluster && kerberized && app.host.env.get("MINIKDC_REALM").is_none() {
        ui::say("The cluster is kerberized. To reach it from this shell: eval \"$(buildall env)\"");
    }
    Ok(())
}

fn request(app: &App, args: &PlanArgs) -> Result<(Workspace, Request)> {
    args.selection.check()?;
    let flags = args.flags.clone().checked(&app.invocation.cwd)?;
    let workspace = app.workspace()?;
    let request = Request::new(&flags, &workspace.checkout)?;
    Ok((workspace, request))
}

/// The last run's invocation, carrying the steps that it finished.
fn resumed(app: &App) -> Result<(App, PlanArgs)> {
    let mut runs = Record::recent(&checkout::state_dir(&app.location()?.root));
    let nothing = |why: &str| Error::usage(format!("there is nothing to resume: {why}"));
    let last = runs.find(|run| run.invocation.pipeline);
    let last = last.ok_or_else(|| nothing("this checkout has had no run"))?;
    if last.status == Status::Done {
        return Err(nothing(&format!("`{}` succeeded", last.invocation.title())));
    }

    // What to download and how long to wait carry over, and today's choices join them for good.
    let finished = last.finished_steps();
    let mut invocation = last.invocation;
    let earlier = invocation.title();
    invocation.args.extend(app.globals.lasting_args());
    let mut cli = super::parse(
        &invocation
            .args
            .iter()
            .map(OsString::from)
            .collect::<Vec<_>>(),
    )?;
    cli.globals.anchor(&invocation.cwd);
    if cli
        .globals
        .mirror
        .as_ref()
        .is_some_and(|mirror| mirror.contains(secret::MASK))
    {
        return Err(
            Error::usage("that run's --mirror had a password, which was not kept")
                .hint("give --mirror again"),
        );
    }
    if finished.iter().any(|id| id == "load-data") {
        // The snapshots have served, and may have been deleted.
        cli.pipeline.plan.flags.forget_data();
    }
    if !app.globals.quiet {
        ui::say(format!("resuming `{earlier}`"));
    }
    let app = App {
        host: app.host.clone(),
        globals: Globals {
            directory: app.globals.directory.clone(),
            json: app.globals.json,
            quiet: app.globals.quiet,
            verbose: app.globals.verbose,
            ..cli.globals
        },
        invocation: Invocation {
            carried: finished,
            ..invocation
        },
    };
    Ok((app, cli.pipeline.plan))
}
