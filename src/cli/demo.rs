//! `buildall demo`: the whole pipeline on a small sample checkout.

use std::path::PathBuf;

use clap::ValueHint;

use super::{App, Output, Work};
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::demo::{PIPELINE, Sample, Services};
use crate::driver::Plan;
use crate::ui;

/// Run the whole pipeline on a small sample checkout, which is not Impala.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  buildall demo\n  buildall demo --prepare /tmp/sample")]
pub struct Args {
    /// Where to put the sample: a new or empty directory, or an earlier sample. Without it, a
    /// temporary directory that is deleted when the demo has passed.
    #[arg(value_hint = ValueHint::DirPath)]
    dir: Option<PathBuf>,
    /// Only write the sample and fill its mirror, so that any command can be tried in it.
    #[arg(long, requires = "dir")]
    prepare: bool,
    /// Leave out Hadoop, Hive and ZooKeeper: the sample builds, but has no minicluster.
    #[arg(long, requires = "prepare")]
    build_only: bool,
    /// Also run real Kudu, HBase and HiveServer2: 350 MB more, and x86-64 only.
    #[arg(long, conflicts_with = "build_only")]
    extras: bool,
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    Ok(match app.only_plans {
        true => Work::plan(outline(app, &args)?),
        false => Work::without_plan(|| run(app, args).map(|()| Output::default())),
    })
}

fn run(app: &App, args: Args) -> Result<()> {
    let services = match (args.build_only, args.extras) {
        (true, _) => Services::None,
        (_, true) => Services::All,
        _ => Services::Usual,
    };
    let root = match &args.dir {
        Some(dir) => app.host.absolute(dir),
        None => tempfile::Builder::new()
            .prefix("buildall-demo-")
            .tempdir()?
            .keep(),
    };
    let sample = Sample::new(&app.host, root, &inherited_flags(app))?;
    let root = sample.root.display().to_string();
    let say = |text: String| {
        if !app.globals.quiet {
            ui::say(text);
        }
    };
    say(format!(
        "{root} is a small sample with the shape of Impala's checkout. It is not Impala."
    ));
    // Taken first, so that no signal can end us between the start of a service and its stop.
    let cancel = Cancel::on_signals()?;
    let unprepared = sample.clone();
    app.with_progress("sample", move |task| unprepared.prepare(services, task))?;
    if args.prepare {
        let flags = if args.build_only {
            "-skiptests".to_owned()
        } else {
            PIPELINE.join(" ")
        };
        say(format!("Try: buildall -C {root} {flags}"));
        return Ok(());
    }

    say(format!("Running: buildall {}", PIPELINE.join(" ")));
    sample.run(&cancel)?;
    say("The demo passed, on the sample and not on Impala. Its services are stopped.".to_owned());
    if args.dir.is_none() {
        return sample.delete();
    }
    say(format!("Try: buildall -C {root} report"));
    Ok(())
}

fn outline(app: &App, args: &Args) -> Result<Plan<'static>> {
    let dir = args.dir.as_ref().map(|dir| app.host.absolute(dir));
    if let Some(dir) = &dir {
        // It refuses a directory that the demo would refuse.
        Sample::new(&app.host, dir.clone(), &[])?;
    }
    let place = dir.map_or("a temporary directory".into(), |dir| {
        dir.display().to_string()
    });
    let write = format!("write the sample into {place}, and fill its mirror");
    let mut parts = vec![("sample", "it was asked for".into(), vec![write])];
    if !args.prepare {
        let run = format!("run `buildall {}` in it", PIPELINE.join(" "));
        let work = vec![run, "stop its services".into()];
        parts.push(("pipeline", "--prepare was not given".into(), work));
    }
    Ok(Plan::outline(parts))
}

/// The global flags that also apply to the runs inside the sample.
fn inherited_flags(app: &App) -> Vec<String> {
    let mut globals = app.globals.clone();
    (globals.locked, globals.force) = (false, false);
    let mut flags = globals.lasting_args();
    flags.extend(globals.json.then(|| "--json".into()));
    flags.extend(globals.quiet.then(|| "--quiet".into()));
    flags.extend(globals.verbose.then(|| "--verbose".into()));
    flags
}
