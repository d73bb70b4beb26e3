//! `buildall test`.

use std::ffi::OsStr;
use std::path::Path;

use clap::ValueEnum;
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use serde::Serialize;

use super::App;
use crate::base::error::{Error, Result};
use crate::engine;
use crate::impala::changed;
use crate::impala::checkout::Location;
use crate::impala::names::EXPLORATION_STRATEGY;
use crate::impala::plan::test::Preparation;
use crate::impala::plan::{self, Facts, Graph, Step};
use crate::impala::stage::Stage;
use crate::impala::suite::sources::{self, Entry};
use crate::impala::suite::{
    Conditions, Debugger, FailedList, Group, Includes, Policy, Selection, Services, Shard, Suite,
    Test,
};
use crate::impala::workspace::Workspace;
use crate::ui;

/// How many test files `--changed` runs, unless more than that were themselves edited.
const BEST_FEW: usize = 5;
/// How many it lists.
const LISTED: usize = 40;

/// Build what some tests need, start their services, run them, and sum up the results.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall test be rle-test
  buildall test fe ParserTest#TestSelect
  buildall test ee query_test/test_limit.py -- -x
  buildall test be/src/util/rle-test.cc tests/query_test/test_limit.py
  buildall test --changed --list
  buildall test --failed --retries 2
  buildall test ee --shard 2/4")]
pub struct Args {
    /// A suite; or a test's file, a directory of tests, or a workload's .test file. None runs every suite.
    #[arg(value_name = "SUITE|PATH", value_parser = SuiteOrPath)]
    first: Option<String>,
    /// PROGRAM[:FILTER] for be, CLASS[#METHOD] for fe and jdbc, a pytest node id for ee and custom; or more paths.
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run what has failed or not run and has not passed since, with the strategy and arguments that it had.
    #[arg(long, conflicts_with_all = ["names", "shard", "strategy"])]
    failed: bool,
    /// Take those tests off the list, and run nothing.
    #[arg(long, requires = "failed", conflicts_with_all = ["list", "debugger"])]
    forget: bool,
    /// Run the tests most likely to catch what differs from REV, or from HEAD.
    #[arg(long, value_name = "REV", conflicts_with_all = ["names", "failed", "shard"])]
    changed: Option<Option<String>>,
    /// Print what would run, from the sources alone. Builds, starts and records nothing.
    #[arg(long)]
    list: bool,
    /// Run one test under gdb or pdb, or have its JVM wait for a debugger. Records no result.
    #[arg(long, conflicts_with_all = ["list", "Policy"])]
    debugger: bool,
    /// Run the Ith of N parts of the ee and custom suites, counting from 1.
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// How many combinations of formats and options to try. The default is EXPLORATION_STRATEGY, or core.
    #[arg(long, value_parser = ["core", "pairwise", "exhaustive"])]
    strategy: Option<String>,
    #[command(flatten)]
    policy: Policy,
    #[command(flatten)]
    preparation: Preparation,
    /// Arguments for the test program, Maven or pytest.
    #[arg(last = true, requires = "first")]
    args: Vec<String>,
}

/// Takes any text, and offers the suites to `--help` and to the shells' completion.
#[derive(Clone)]
struct SuiteOrPath;

impl TypedValueParser for SuiteOrPath {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(
            Suite::all().filter_map(|suite| suite.to_possible_value()),
        ))
    }
}

/// A line of `--list`.
#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    entry: Entry,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// With `--changed`, whether a run takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    selected: Option<bool>,
    /// Without `--changed`, what a run of it alone starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    services: Option<Services>,
}

impl Args {
    pub fn has_plan(&self) -> bool {
        !self.list
    }

    /// The same tests, for one commit of a bisection.
    pub fn into_trial(mut self) -> Args {
        self.policy.is_trial = true;
        self
    }

    fn suite(&self) -> Option<Suite> {
        Suite::from_str(self.first.as_deref()?, false).ok()
    }

    /// The suite that `--failed` or `--changed` is to keep to.
    fn only(&self) -> Result<Option<Suite>> {
        match (&self.first, self.suite()) {
            (Some(word), None) => Err(Error::usage(format!("`{word}` is not a suite"))
                .hint("--failed and --changed choose the tests; only a suite can narrow them")),
            (_, suite) => Ok(suite),
        }
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.list {
        list(app, &args)
    } else if args.forget {
        app.run(|_| forget(args.only()?))
    } else if args.debugger {
        debug(app, &args)
    } else {
        app.run(|workspace| {
            let Some(selection) = select(app, workspace, &args)? else {
                return Ok(Graph::default());
            };
            let (policy, builds) = (args.policy.clone(), args.preparation.builds());
            let (job, needs) = selection.prepare(&workspace.checkout, policy, builds)?;
            plan::test::alone(job, needs, &args.preparation, &Facts::gather(workspace)?)
        })
    }
}

/// `None` if there is nothing to run, which has then been said.
fn select(app: &App, workspace: &Workspace, args: &Args) -> Result<Option<Selection>> {
    let root = &workspace.checkout.root;
    let strategy = args.strategy.as_deref();
    let strategy = strategy.or(workspace.checkout.var(EXPLORATION_STRATEGY));
    let conditions = Conditions::new(strategy.unwrap_or("core"), args.args.clone());
    let groups = if args.failed {
        let selection = failures(root, args)?;
        return match (&selection.groups[..], &selection.refused) {
            ([], Some(error)) => Err(error.clone()),
            ([], None) => {
                ui::say("there is no failure to run again");
                Ok(None)
            }
            _ => Ok(Some(selection)),
        };
    } else if let Some(rev) = &args.changed {
        let (taken, left): (Vec<Listed>, Vec<Listed>) =
            (ranked(&app.location()?, rev.as_deref(), args.only()?)?.into_iter())
                .partition(|it| it.selected == Some(true));
        if taken.is_empty() {
            return Err(Error::failed("no test ran: nothing differs")
                .hint("name the commit to compare with, as in `--changed HEAD~1` or `--changed origin/master`"));
        }
        for Listed { entry, reason, .. } in &taken {
            ui::say(format!(
                "{}: {}",
                entry.file,
                reason.as_deref().unwrap_or_default()
            ));
        }
        ui::say(format!(
            "this is a first check, which leaves out {} test files; --list shows the next best",
            left.len()
        ));
        let group = |it: &Listed| Group::new([it.entry.test()], conditions.clone());
        taken.iter().map(group).collect()
    } else {
        vec![Group::new(asked(app, root, args)?, conditions)]
    };
    Ok(Some(Selection {
        groups,
        shard: args.shard,
        ..Selection::default()
    }))
}

/// The tests that the words of the command line name; none for every suite.
fn asked(app: &App, root: &Path, args: &Args) -> Result<Vec<Test>> {
    if let Some(suite) = args.suite() {
        return Group::typed(root, suite, &args.names);
    }
    let mut tests = Vec::new();
    let all = args
        .first
        .as_ref()
        .map(|_| sources::all(root))
        .unwrap_or_default();
    for path in args.first.iter().chain(&args.names) {
        let entries = sources::at_path(root, &app.host.cwd, &all, path)?;
        tests.extend(entries.iter().map(Entry::test));
    }
    tests.sort_by_key(|test| test.suite);
    let runner = |test: &Test| test.suite.tool();
    if !args.args.is_empty() && tests.iter().any(|it| runner(it) != runner(&tests[0])) {
        return Err(Error::usage(
            "these tests have different runners, which take different arguments",
        )
        .hint("give the arguments after `--` to the tests of one suite at a time"));
    }
    Ok(tests)
}

fn failures(root: &Path, args: &Args) -> Result<Selection> {
    let only = args.only()?;
    let mut list = FailedList::read(root)?.ok_or_else(|| {
        Error::usage("no tests have run in this checkout yet").hint("run them without --failed")
    })?;
    (list.cases).retain(|case| only.is_none_or(|suite| suite == case.suite));
    Ok(Selection::failures(&list.cases, &args.args))
}

fn forget(only: Option<Suite>) -> Result<Graph> {
    let description = "take tests off the list of failures";
    let (action, _) = engine::closure(description, move |workspace: &Workspace, _| {
        let root = &workspace.checkout.root;
        // This is also the way out of a list that cannot be read.
        let mut list = FailedList::read(root).ok().flatten().unwrap_or_default();
        (list.cases).retain(|case| only.is_some_and(|suite| suite != case.suite));
        list.write(root)
    });
    let mut graph = Graph::default();
    graph.add(Step::new("forget", Stage::Test, "it was asked for").does(action));
    Ok(graph)
}

/// Every test file that can be run, best first.
fn ranked(location: &Location, rev: Option<&str>, only: Option<Suite>) -> Result<Vec<Listed>> {
    let ranking = changed::rank(&location.root, &location.env, rev)?;
    ranking.notes.iter().for_each(ui::warn);
    let all = sources::all(&location.root);
    let mut listed: Vec<Listed> = Vec::new();
    for test in ranking.tests {
        let found = all.iter().find(|entry| entry.file == test.file);
        if let Some(entry) = found.filter(|it| only.is_none_or(|suite| suite == it.suite)) {
            listed.push(Listed {
                entry: entry.clone(),
                reason: Some(test.reason),
                selected: Some(test.is_changed || listed.len() < BEST_FEW),
                services: None,
            });
        }
    }
    Ok(listed)
}

fn list(app: &App, args: &Args) -> Result<()> {
    let location = app.location()?;
    let listed = match &args.changed {
        Some(rev) => {
            let mut listed = ranked(&location, rev.as_deref(), args.only()?)?;
            let taken = listed.iter().filter(|it| it.selected == Some(true)).count();
            listed.truncate(LISTED.max(taken));
            listed
        }
        None => unranked(app, &location.root, args)?,
    };
    if app.globals.json {
        return ui::out_json(&listed);
    }
    let line = |it: &Listed| {
        let Entry { suite, name, file } = &it.entry;
        match (&it.reason, it.selected) {
            (Some(reason), Some(true)) => format!("* {suite:<6} {file}  ({reason})"),
            (Some(reason), _) => format!("  {suite:<6} {file}  ({reason})"),
            (None, _) => format!("{suite:<6} {name}"),
        }
    };
    listed.iter().map(line).for_each(ui::out);
    if args.changed.is_some() {
        let nothing = listed.is_empty().then_some("nothing differs");
        ui::say(nothing.unwrap_or("a run takes those marked *"));
    }
    Ok(())
}

fn unranked(app: &App, root: &Path, args: &Args) -> Result<Vec<Listed>> {
    let mut tests = if args.failed {
        let groups = failures(root, args)?.groups;
        groups.into_iter().flat_map(|group| group.tests).collect()
    } else if args.first.is_none() {
        Suite::all().map(Test::whole).collect()
    } else {
        Group::new(asked(app, root, args)?, Conditions::default()).tests
    };
    tests.retain(|test| args.shard.is_none_or(|shard| shard.includes(test.suite)));
    let all = sources::all(root);
    let (mut listed, mut includes) = (Vec::new(), Includes::new(root));
    for test in &tests {
        let mut entries = match sources::of_test(root, &all, test) {
            // It is on the list, even if its source has gone.
            Err(_) if args.failed => vec![Entry {
                suite: test.suite,
                name: test.name.clone().unwrap_or_default(),
                file: String::new(),
            }],
            entries => entries?,
        };
        // The frontend's run includes the JDBC class, which is listed once.
        entries.retain(|entry| {
            entry.suite == test.suite || !tests.contains(&Test::whole(entry.suite))
        });
        listed.extend(entries.into_iter().map(|entry| Listed {
            services: Some(Services::of(&entry, &mut includes)),
            entry,
            reason: None,
            selected: None,
        }));
    }
    Ok(listed)
}

/// Builds and starts what the test needs, and then becomes the debugger, which needs the terminal.
fn debug(app: &App, args: &Args) -> Result<()> {
    let plan = |workspace: &mut Workspace| {
        let selection = select(app, workspace, args)?.unwrap_or_default();
        let builds = args.preparation.builds();
        let (job, needs) = selection.prepare(&workspace.checkout, Policy::default(), builds)?;
        let debugger = Debugger::of(job)?;
        let description = "hand the terminal to the debugger";
        let (action, command) = engine::closure(description, move |it: &Workspace, task| {
            Ok((debugger.command(&it.checkout, task)?, task.env.clone()))
        });
        let facts = Facts::gather(workspace)?;
        Ok((
            plan::test::alone(action, needs, &args.preparation, &facts)?,
            command,
        ))
    };
    app.run_for(plan, |((command, advice), env)| {
        ui::say(advice);
        Err(command.exec(&env))
    })
}
