//! `buildall test`.

use super::App;
use crate::base::error::{Error, Result};
use crate::impala::checkout::Checkout;
use crate::impala::plan::test::Preparation;
use crate::impala::plan::{self, Facts, Graph};
use crate::impala::suite::{Conditions, Selection, Shard, Suite, Summary};
use crate::impala::workspace::Workspace;
use crate::ui;

/// Build what some tests need, start their services, run them, and sum up the results.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall test be rle-test
  buildall test fe ParserTest#TestSelect
  buildall test ee query_test/test_limit.py -- -x
  buildall test --failed
  buildall test ee --shard 2/4")]
pub struct Args {
    /// None runs them all.
    suite: Option<Suite>,
    /// PROGRAM[:FILTER] for be, CLASS[#METHOD] for fe and jdbc, a pytest node id for ee and custom.
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run the last run's failures again, with that run's strategy and arguments.
    #[arg(long, conflicts_with_all = ["names", "shard", "strategy"])]
    failed: bool,
    /// Run the Ith of N parts of the ee and custom suites, counting from 1.
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// How many combinations of formats and options to try. The default is EXPLORATION_STRATEGY, or core.
    #[arg(long, value_parser = ["core", "pairwise", "exhaustive"])]
    strategy: Option<String>,
    #[command(flatten)]
    preparation: Preparation,
    /// Arguments for the test program, Maven or pytest.
    #[arg(last = true, requires = "suite")]
    args: Vec<String>,
}

impl Args {
    pub fn has_plan(&self) -> bool {
        true
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    app.run(|workspace| make_plan(workspace, args))
}

fn make_plan(workspace: &Workspace, args: Args) -> Result<Graph> {
    let checkout = &workspace.checkout;
    let selection = if args.failed {
        let Some(mut failures) = failures(checkout, args.suite)? else {
            ui::say("the last test run left no failure to run again");
            return Ok(Graph::default());
        };
        failures.conditions.args.extend(args.args);
        failures
    } else {
        let strategy = args
            .strategy
            .as_deref()
            .or(checkout.var("EXPLORATION_STRATEGY"));
        Selection {
            suites: args
                .suite
                .map(|suite| (suite, args.names))
                .into_iter()
                .collect(),
            conditions: Conditions::new(strategy.unwrap_or("core"), args.args),
            shard: args.shard,
            earlier: Vec::new(),
        }
    };
    let (job, needs) = selection.prepare(checkout)?;
    plan::test::alone(job, needs, &args.preparation, &Facts::gather(workspace)?)
}

fn failures(checkout: &Checkout, only: Option<Suite>) -> Result<Option<Selection>> {
    let last = Summary::load(checkout)?.ok_or_else(|| {
        Error::usage("no tests have run in this checkout yet").hint("run them without --failed")
    })?;
    let selection = Selection::failures(&last, only);
    let chosen = last
        .failures()
        .filter(|case| only.is_none_or(|suite| suite == case.suite));
    let nameless: Vec<String> = chosen
        .filter(|case| case.selector.is_none())
        .map(|case| format!("{} runs only with `{}`", case.title(), last.repeat(case)))
        .collect();
    if selection.suites.is_empty() && !nameless.is_empty() {
        return Err(Error::failed("the failures cannot be run by themselves").evidence(nameless));
    }
    nameless.iter().for_each(ui::warn);
    Ok(Some(selection).filter(|selection| !selection.suites.is_empty()))
}
