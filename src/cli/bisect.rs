//! `buildall bisect`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc;

use clap::Parser;

use super::app::{App, Globals};
use super::{Output, Work, test};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::driver::{Locks, Outcome, Plan};
use crate::engine::process::Command;
use crate::impala::bisect::Bisection;
use crate::impala::bisect::trial::{self, Verdict};
use crate::tools::git::Git;
use crate::ui;

/// Options of `test` with which a commit's verdict would not be about that commit's code and the
/// same tests.
const UNFIT: [&str; 5] = [
    "--changed",
    "--debugger",
    "--failed",
    "--list",
    "--no-build",
];

/// Find the commit that broke a test. Commits that do not build are skipped.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall bisect 4.5.0 -- be rle-test
  buildall bisect HEAD~40 HEAD~2 -- fe ParserTest#TestSelect
  buildall bisect origin/master -- tests/query_test/test_limit.py --repeat 5")]
pub struct Args {
    /// A commit at which the test passes.
    good: String,
    /// A later commit at which it fails.
    #[arg(default_value = "HEAD")]
    bad: String,
    /// The test, as `buildall test` takes it.
    #[arg(last = true, required = true)]
    test: Vec<String>,
    /// Only try HEAD, for a bisection that was started in this directory.
    #[arg(long, hide = true, requires = "directory")]
    trial: Option<PathBuf>,
}

#[derive(Parser)]
#[command(name = "buildall test", no_binary_name = true)]
struct TestLine {
    #[command(flatten)]
    args: test::Args,
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    let mut ours = args.test.iter().take_while(|word| *word != "--");
    if let Some(word) = ours.find(|word| UNFIT.iter().any(|it| word.split('=').next() == Some(it)))
    {
        return Err(Error::usage(format!("a bisection cannot use {word}"))
            .hint("name the test, as in `buildall bisect HEAD~20 -- be rle-test`"));
    }
    let test = TestLine::parse_from(&args.test).args;
    if let (Some(cwd), Some(root)) = (args.trial, app.globals.directory.clone()) {
        return Ok(Work::without_plan(move || {
            // Any status but the trial's own would pass for a verdict.
            let status = make_trial(app, root, cwd, &args.test, test).inspect_err(ui::error);
            std::process::exit(status.unwrap_or(trial::STOP))
        }));
    }

    let root = app.location()?.root;
    let globals = Globals {
        junit: None,
        ..app.globals.clone()
    };
    let trial = Command::new(std::env::current_exe()?)
        .args(["bisect", "HEAD", "-C"])
        .arg(&root)
        .arg("--trial")
        .arg(&app.host.cwd)
        .args(globals.lasting_args())
        .arg("--")
        .args(&args.test);
    let (sender, warnings) = mpsc::channel();
    // Under the lock, or another bisection that is running would look like one that was killed.
    let plan = Plan::for_value(move |_| {
        let git = Git::open(&root, &app.host.env)?;
        Ok(Bisection::new(git, &args.good, &args.bad, trial)?.plan(sender))
    });
    Ok(Work::plan_then(plan, |culprit| {
        // This waits until HEAD is back.
        warnings.into_iter().for_each(ui::warn);
        let culprit = culprit?;
        Ok(Output::new(
            &culprit,
            [format!("The first bad commit is {}", culprit.title)],
        ))
    }))
}

/// Runs `buildall test` as if it had been typed in `cwd`.
fn make_trial(
    outer: &App,
    root: PathBuf,
    cwd: PathBuf,
    words: &[String],
    test: test::Args,
) -> Result<i32> {
    let git = Git::open(&root, &outer.host.env)?;
    let line = [&outer.globals.lasting_args(), &["test".into()][..], words].concat();
    let line: Vec<OsString> = line.into_iter().map(Into::into).collect();
    let host = Host {
        cwd,
        ..outer.host.clone()
    };
    let app = App::new(host, outer.globals.clone(), &line);
    // The bisection holds the lock, so that nothing else starts between two trials.
    let plan = test.into_trial().plan(&app)?.locks(Locks::Nothing);
    trial::make(&git, || {
        let (error, tests) = match app.driver.run(plan, &app) {
            Outcome::Done(()) => return Verdict::Good,
            Outcome::Refused(error) => (error, None),
            Outcome::Failed { error, tests } => (error, tests),
        };
        ui::error(&error);
        Verdict::of_failure(error, tests.as_deref())
    })
}
