//! `buildall build`: the inner loop.

use clap::ArgMatches;

use super::Work;
use crate::base::error::Result;
use crate::driver::Plan;
use crate::impala::plan::build::{self, Wanted};
use crate::impala::request::{self, BuildType, CHOICES, Flag, Flags};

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

pub fn work(args: Args) -> Result<Work<'static>> {
    let TypeFlags(flags) = args.types;
    let build_type = (!flags.given.is_empty())
        .then(|| BuildType::choose(&flags, None))
        .transpose()?;
    Ok(Work::plan(Plan::new(move |workspace| {
        request::check_supported(&flags, &workspace.checkout)?;
        let wanted = Wanted {
            build_type,
            ..Wanted::named(&args.names, workspace)?
        };
        build::only(&wanted, args.restart, workspace)
    })))
}
