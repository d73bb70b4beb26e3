//! `buildall build`: the inner loop.

use std::path::Path;

use clap::ArgMatches;
use itertools::Itertools;

use super::App;
use crate::base::error::{Error, Result};
use crate::impala::names::{BACKEND_BUT_TESTS, JAVA_TARGET};
use crate::impala::plan::build::Wanted;
use crate::impala::plan::{self, Facts, Graph};
use crate::impala::request::{self, BuildType, CHOICES, Flag, Flags};
use crate::impala::tree::paths;
use crate::impala::workspace::Workspace;

/// Build targets or single sources as the tree was last configured. Never cleans.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall build impalad --restart
  buildall build -asan expr-test
  buildall build be/src/exprs/expr.cc")]
pub struct Args {
    /// impalad, fe, be, any other CMake target, a test's name, a file or a directory. None builds everything.
    #[arg(value_name = "TARGET|FILE")]
    names: Vec<String>,
    /// Restart Impala afterwards, if a program or a jar has changed since it started.
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    types: TypeFlags,
}

/// The pipeline's flags that choose one build type.
struct TypeFlags(Flags);

fn type_flags() -> impl Iterator<Item = Flag> {
    CHOICES
        .into_iter()
        .filter(|it| *it != Flag::ReleaseAndDebug)
}

impl clap::Args for TypeFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let heading = "Switch the tree's type (one dash or two)";
        command.args(type_flags().map(|flag| flag.arg().help_heading(heading)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for TypeFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given: Vec<Flag> = type_flags()
            .filter(|it| matches.get_flag(it.name()))
            .collect();
        Ok(TypeFlags(Flags::of(&given)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let TypeFlags(flags) = &args.types;
    let build_type = (!flags.given.is_empty())
        .then(|| BuildType::choose(flags, None))
        .transpose()?;
    app.run(|workspace| {
        request::check_supported(flags, &workspace.checkout)?;
        let wanted = Wanted {
            build_type,
            ..wanted(workspace, &args.names)?
        };
        let facts = Facts::gather(workspace)?;
        let mut graph = Graph::default();
        graph.then(plan::log_dirs());
        plan::build::incremental(&mut graph, &wanted, &facts)?;
        if args.restart {
            plan::cluster::restart_impala_if_changed(&mut graph, &facts)?;
        }
        Ok(graph)
    })
}

fn wanted(workspace: &Workspace, names: &[String]) -> Result<Wanted> {
    let checkout = &workspace.checkout;
    let mut wanted = Wanted::default();
    for name in names {
        let path = Path::new(name);
        let places = [workspace.host.absolute(path), checkout.path(path)];
        let found = places.into_iter().find(|place| place.exists());
        let is_source = (path.extension()).is_some_and(|it| it == "cc" || it == "cpp" || it == "c");
        match (name.as_str(), found) {
            ("fe" | JAVA_TARGET, _) => wanted.targets.push(JAVA_TARGET.into()),
            ("be", _) => wanted.targets.push(BACKEND_BUT_TESTS.into()),
            (_, Some(file)) if is_source => wanted.sources.push(file),
            (_, None) if is_source => {
                return Err(Error::usage(format!("there is no file {name}"))
                    .hint("give its path from here or from the top of the checkout"));
            }
            (_, Some(path)) if !paths::is_target(checkout, name) => {
                wanted.targets.extend(paths::goals(checkout, &path)?);
            }
            _ => wanted.targets.push(name.clone()),
        }
    }
    wanted.targets = wanted.targets.into_iter().unique().collect();
    Ok(wanted)
}
