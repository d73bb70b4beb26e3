//! The command line, a file for each command. This is the only place where the parts are wired together.

mod app;
mod bisect;
mod build;
mod cache;
mod check;
mod checkpoint;
mod cluster;
mod completions;
mod config;
mod dashes;
mod data;
mod demo;
mod deps;
mod doctor;
mod env;
mod mirror;
mod pipeline;
mod report;
mod resume;
mod runner;
mod snapshot;
mod sql;
mod test;

use std::ffi::OsString;
use std::process::ExitCode;

use app::{App, Globals};
use clap::{CommandFactory, Parser, Subcommand};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::secret;
use crate::engine::process;
use crate::ui;

const EXAMPLES: &str = "\
Examples:
  buildall -noclean -notests -ninja       Build what has changed, without the tests
  buildall plan -testdata -format         Show what would run, and why
  buildall build impalad --restart        Rebuild one target and restart Impala
  buildall --mirror china deps            Download everything through mirrors
  buildall -skiptests --until deps        One job of a CI pipeline
  buildall --resume                       Go on from the step that failed

Exit status: 0 done, 1 a step failed, 2 bad flags or settings, 3 the network failed, 130 interrupted.";

/// Builds Apache Impala as buildall.sh does, from the same flags. With no command it cleans, builds,
/// starts the minicluster and runs the tests.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100, args_override_self = true)]
#[command(override_usage = "buildall [FLAGS]\n       buildall <COMMAND>")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    pipeline: pipeline::Args,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Plan(pipeline::PlanArgs),
    Build(build::Args),
    Deps(deps::Args),
    Mirror(mirror::Args),
    Cache(cache::Args),
    Cluster(cluster::Args),
    Data(data::Args),
    Checkpoint(checkpoint::Args),
    Snapshot(snapshot::Args),
    Test(test::Args),
    Bisect(bisect::Args),
    Doctor(doctor::Args),
    Report(report::Args),
    Env(env::EnvArgs),
    Exec(env::ExecArgs),
    Config(config::Args),
    Completions(completions::Args),
    Man(completions::ManArgs),
    Demo(demo::Args),
}

impl Command {
    /// Whether `plan` can show all that it changes.
    fn has_plan(&self) -> bool {
        match self {
            Command::Build(_) | Command::Bisect(_) | Command::Data(_) | Command::Demo(_) => true,
            Command::Doctor(args) => args.fix,
            Command::Test(args) => args.has_plan(),
            Command::Deps(args) => args.has_plan(),
            Command::Mirror(args) => args.has_plan(),
            Command::Cache(args) => args.has_plan(),
            Command::Cluster(args) => args.has_plan(),
            Command::Checkpoint(args) => args.has_plan(),
            Command::Snapshot(args) => args.has_plan(),
            Command::Config(args) => args.has_plan(),
            _ => false,
        }
    }
}

pub fn main() -> ExitCode {
    match run(std::env::args_os().skip(1).collect()).and_then(|()| ui::check_out()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            ui::error(&error);
            ExitCode::from(error.kind.exit_status())
        }
    }
}

fn run(mut args: Vec<OsString>) -> Result<()> {
    secret::never_mask("impala hiveuser");
    let host = Host::current()?;
    ui::init(&host.env);
    let mut cli = parse(&args)?;
    process::share_ctrl_z()?;
    let only_plans = matches!(cli.command, Some(Command::Plan(_)));
    if let Some(Command::Plan(plan)) = &cli.command {
        // A plan is of the same command line without that word.
        let before = &args[..args.len() - plan.command.len()];
        before
            .iter()
            .rposition(|arg| arg == "plan")
            .map(|at| args.remove(at));
        cli = parse(&args)?;
    }
    let mut app = App::new(host, cli.globals.clone(), &args);
    app.only_plans = only_plans;
    if cli.pipeline.resume {
        if cli.pipeline.has_flags() || cli.command.is_some() {
            return Err(Error::usage(
                "--resume takes its command and flags from the run that failed",
            )
            .hint("give it alone, or start a new run without it"));
        }
        let last = resume::last_run(&app)?;
        let args = resume::args(&app, &last)?;
        cli = parse(&args)?;
        app = resume::app(app, last, cli.globals.clone(), &args)?;
    }
    app.invocation.pipeline = cli.command.is_none();
    dispatch(&app, cli)
}

fn dispatch(app: &App, cli: Cli) -> Result<()> {
    let Some(command) = cli.command else {
        return pipeline::run(app, cli.pipeline);
    };
    if cli.pipeline.has_flags() {
        return Err(
            Error::usage("the pipeline's flags cannot stand before a command").hint(
                "give them alone to run the pipeline, or after `plan` to see what they would do",
            ),
        );
    }
    let no_plan = Error::usage("that command has no plan").hint("run it without `plan`");
    match command {
        Command::Plan(_) => Err(no_plan),
        _ if app.only_plans && !command.has_plan() => Err(no_plan),
        Command::Build(args) => build::run(app, args),
        Command::Deps(args) => deps::run(app, args),
        Command::Mirror(args) => mirror::run(app, args),
        Command::Cache(args) => cache::run(app, args),
        Command::Cluster(args) => cluster::run(app, args),
        Command::Data(args) => data::run(app, args),
        Command::Checkpoint(args) => checkpoint::run(app, args),
        Command::Snapshot(args) => snapshot::run(app, args),
        Command::Test(args) => test::run(app, args),
        Command::Bisect(args) => bisect::run(app, args),
        Command::Doctor(args) => doctor::run(app, args),
        Command::Report(args) => report::run(app, args),
        Command::Env(args) => env::print(app, args),
        Command::Exec(args) => env::exec(app, args),
        Command::Config(args) => config::run(app, args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => completions::man(args),
        Command::Demo(args) => demo::run(app, args),
    }
}

/// Exits by itself for `--help`, `--version` and what clap refuses.
fn parse(args: &[OsString]) -> Result<Cli> {
    let args = dashes::double(&Cli::command(), args)?;
    Ok(Cli::parse_from(
        [OsString::from("buildall")].into_iter().chain(args),
    ))
}
