//! `buildall bisect`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc;

use clap::Parser;

use super::app::{App, Globals};
use super::test;
use crate::base::error::{Error, Result};
use crate::base::files::Versioned;
use crate::base::host::Host;
use crate::engine::Lock;
use crate::engine::process::Command;
use crate::impala::bisect::{Bisection, trial};
use crate::impala::checkout;
use crate::impala::suite::Summary;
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

pub fn run(app: &App, args: Args) -> Result<()> {
    let mut ours = args.test.iter().take_while(|word| *word != "--");
    if let Some(word) = ours.find(|word| UNFIT.iter().any(|it| word.split('=').next() == Some(it)))
    {
        return Err(Error::usage(format!("a bisection cannot use {word}"))
            .hint("name the test, as in `buildall bisect HEAD~20 -- be rle-test`"));
    }
    let test = TestLine::parse_from(&args.test).args;
    if let (Some(cwd), Some(root)) = (args.trial, app.globals.directory.clone()) {
        // Any status but the trial's own would pass for a verdict.
        let status = make_trial(app, root, cwd, &args.test, test).inspect_err(ui::error);
        std::process::exit(status.unwrap_or(trial::STOP));
    }

    let location = app.location()?;
    // First, or another bisection that is running would look like one that was killed.
    app.lock()?;
    let git = Git::open(&location.root, &app.host.env)?;
    let globals = Globals {
        junit: None,
        ..app.globals.clone()
    };
    let trial = Command::new(std::env::current_exe()?)
        .args(["bisect", "HEAD", "-C"])
        .arg(&location.root)
        .arg("--trial")
        .arg(&app.host.cwd)
        .args(globals.lasting_args())
        .arg("--")
        .args(&args.test);
    let bisection = Bisection::new(git, &args.good, &args.bad, trial)?;
    let (sender, warnings) = mpsc::channel();
    let result = app.run_for(
        |_| Ok(bisection.plan(sender)),
        |outcome| {
            if app.globals.json {
                return ui::out_json(&Versioned {
                    version: 1,
                    body: outcome,
                });
            }
            ui::out(format!("The first bad commit is {}", outcome.title));
            Ok(())
        },
    );
    // This waits until HEAD is back.
    warnings.into_iter().for_each(ui::warn);
    result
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

    // The bisection holds the checkout's lock, so that nothing else starts between two trials. A
    // lock of its own keeps the trial from asking for that one.
    let dir = checkout::state_dir(&root).join("trial");
    fs_err::create_dir_all(&dir)?;
    let lock = Lock::take(&dir, None, &app.invocation.title(), |_| Ok(()))?;
    app.lock.get_or_init(|| lock);

    let results = || Summary::load(&app.workspace()?.checkout);
    let before = serde_json::to_value(results().ok().flatten())?;
    trial::make(
        &git,
        || test::run(&app, test.into_trial()).inspect_err(ui::error),
        || {
            let after = results()?;
            let is_new = serde_json::to_value(&after)? != before;
            Ok(is_new && after.is_some_and(|it| it.counts().failed > 0))
        },
    )
}
