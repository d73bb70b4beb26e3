//! `buildall report`.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::ValueHint;
use serde_json::json;

use super::{App, Output};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::paths;
use crate::base::secret;
use crate::driver::Caller;
use crate::engine::task::Task;
use crate::impala::suite::Summary;
use crate::impala::{checkout, cluster};
use crate::report::page::{html, text};
use crate::report::{self, Bundle, Compile, Crash, Report, Run, Tests, measure};
use crate::tools::cmake::Build;
use crate::ui;

/// Show where the time went or why a program crashed, or pack the logs for a bug report.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  buildall report --html report.html
  buildall report compile --measure be/src/exec/hash-table.cc
  buildall report headers be/src/common/status.h
  buildall report crash
  buildall report bundle bug.tar.gz")]
pub struct Args {
    /// Without one, every report on time that has data.
    #[command(subcommand)]
    which: Option<Which>,
    /// Write one self-contained page to FILE.
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    html: Option<PathBuf>,
    /// Rows of each ranking: 15 by default, or 200 on a page. JSON has all.
    #[arg(long, global = true, value_name = "N")]
    top: Option<usize>,
}

#[derive(clap::Subcommand)]
enum Which {
    #[command(flatten)]
    Time(Time),
    /// The stack in the newest minidump, core file or JVM hs_err file.
    Crash {
        /// Read this one instead.
        #[arg(value_hint = ValueHint::FilePath)]
        file: Option<PathBuf>,
    },
    /// Pack logs, versions and settings for a bug report, with secrets masked.
    Bundle {
        /// The gzipped tar archive to write. The default is .buildall/bundle.tar.gz.
        #[arg(value_hint = ValueHint::FilePath)]
        file: Option<PathBuf>,
    },
}

/// The reports that are tables, and can share a page.
#[derive(clap::Subcommand)]
enum Time {
    /// The last run's steps and its critical path, beside the previous run.
    Run,
    /// The slowest sources and links.
    Compile {
        /// Time these sources, or all in these directories, and give their size after preprocessing.
        #[arg(long, num_args = 1.., value_name = "FILE", value_hint = ValueHint::AnyPath)]
        measure: Vec<PathBuf>,
        /// Keep the compiler's intermediate files, in .buildall/temps.
        #[arg(long, requires = "measure")]
        save_temps: bool,
    },
    /// How many headers each source pulls in, and the headers that cost most.
    Headers {
        /// List this source's headers, or this header's sources.
        #[arg(value_hint = ValueHint::FilePath)]
        file: Option<PathBuf>,
    },
    /// The last test run's counts, failures and slowest tests.
    Tests,
}

pub fn run(app: &App, args: Args) -> Result<Output> {
    let root = app.location()?.root;
    let absolute = |file: Option<PathBuf>| file.map(|file| app.host.absolute(&file));
    let which = match args.which {
        Some(Which::Time(which)) => Some(which),
        None => None,
        _ if args.html.is_some() || args.top.is_some() => {
            return Err(
                Error::usage("--html and --top are for the reports on time").hint("leave them out")
            );
        }
        Some(Which::Crash { file }) => return crash(app, absolute(file)),
        Some(Which::Bundle { file }) => return bundle(app, &root, absolute(file)),
    };
    let report = gather(app, &root, which)?;
    if let Some(file) = &args.html {
        let page = html::render(
            &root.to_string_lossy(),
            &report.sections(),
            args.top.unwrap_or(200),
        );
        let file = app.host.absolute(file);
        files::write_output(&file, secret::scrub(&page).as_bytes())?;
        ui::say(format!("Wrote {}", file.display()));
    }
    let text = || text::render(&report.sections(), args.top.unwrap_or(15));
    Ok(Output::new(&report, args.html.is_none().then(text)))
}

fn crash(app: &App, file: Option<PathBuf>) -> Result<Output> {
    let checkout = app.workspace()?.checkout;
    let crash = app.with_progress("crash", move |task| {
        let task = task.with_env(&checkout.env);
        Crash::read(&checkout, file, &task)
    })?;
    Ok(Output::field("crash", &crash, [&crash]))
}

fn bundle(app: &App, root: &Path, file: Option<PathBuf>) -> Result<Output> {
    let file = match file {
        Some(file) => file,
        None => checkout::create_state_dir(root)?.join("bundle.tar.gz"),
    };
    // Opening the workspace and its services is what makes their passwords known. If that fails,
    // which may be the very bug, only our own logs go in: they were masked as they were written.
    let workspace = app.workspace();
    let workspace = workspace.and_then(|it| cluster::ClusterTable::of(&it).map(|_| it));
    let settings = app.layers().and_then(|layers| {
        let row = |(key, value, origin)| json!({"key": key, "value": value, "origin": origin});
        Ok(layers.explain()?.into_iter().map(row).collect::<Vec<_>>())
    });
    let root = root.to_owned();
    let (archive, contents) = app.with_progress("bundle", move |task| {
        let (mut bundle, mut task) = (Bundle::new(), task.clone());
        bundle.add_runs(&checkout::state_dir(&root))?;
        match settings {
            Ok(settings) => bundle.add_json("settings.json", &settings)?,
            Err(error) => bundle.leave_out(format!("the settings: {error}")),
        }
        match workspace {
            Ok(workspace) => {
                bundle.add_checkout(&workspace.checkout, &task)?;
                task.env = workspace.checkout.env;
            }
            Err(error) => {
                let what = format!("the checkout's variables and logs: {error}");
                task.warn(format!("left out {what}"));
                bundle.leave_out([vec![what], error.evidence].concat().join("\n  "));
            }
        }
        bundle.add_versions(&Task { dir: root, ..task })?;
        bundle.finish()
    })?;
    files::write_output(&file, &archive)?;
    let remark = format!(
        "Wrote {}: {} files, {}. Secrets are masked, but look through it before you share it.",
        file.display(),
        contents.len(),
        ByteSize(archive.len() as u64)
    );
    let bundle = json!({"file": file.to_string_lossy(), "contents": contents});
    Ok(Output::field("bundle", &bundle, None::<String>).remark(Some(remark)))
}

fn gather(app: &App, root: &Path, which: Option<Time>) -> Result<Report> {
    let state_dir = checkout::state_dir(root);
    let configured = || {
        Build::open(root, &state_dir)?.ok_or_else(|| {
            Error::failed("there is no compile_commands.json, so nothing has been built")
                .hint("build first: `buildall -notests`")
        })
    };
    let tests = || Ok::<_, Error>(Summary::load(&app.workspace()?.checkout)?.map(Tests));

    let mut report = Report::default();
    let (lack, hint);
    match which {
        None => {
            report.run = Run::latest(&state_dir);
            if let Some(build) = Build::open(root, &state_dir)? {
                report.compile = report::compile(&build)?;
                report.headers = report::headers(&build, None)?;
            }
            report.tests = tests()?;
            lack = "there is nothing to report on yet";
            hint = "build first: `buildall -notests`";
        }
        Some(Time::Run) => {
            report.run = Run::latest(&state_dir);
            lack = "no run has been recorded in this checkout";
            hint = "every run of the pipeline is";
        }
        Some(Time::Compile {
            measure,
            save_temps,
        }) => {
            report.compile = match measure.is_empty() {
                true => report::compile(&configured()?)?,
                false => Some(measured(app, configured()?, &measure, save_temps)?),
            };
            lack = "no compile times are known";
            hint = "build with -ninja, which records them, or time sources with --measure FILE...";
        }
        Some(Time::Headers { file }) => {
            let file = file.map(|file| locate(app, root, &file));
            report.headers = report::headers(&configured()?, file.as_deref())?;
            lack = "nothing has been compiled, so there is no dependency data";
            hint = "build first: `buildall build be`";
        }
        Some(Time::Tests) => {
            report.tests = tests()?;
            lack = "no test run has been recorded in this checkout";
            hint = "run some with `buildall test`";
        }
    }
    if report.is_empty() {
        return Err(Error::failed(lack).hint(hint));
    }
    Ok(report)
}

fn measured(app: &App, build: Build, paths: &[PathBuf], save_temps: bool) -> Result<Compile> {
    let paths: Vec<_> = paths
        .iter()
        .map(|path| locate(app, &build.root, path))
        .collect();
    let checkout = app.workspace()?.checkout;
    let state_dir = checkout.create_state_dir()?;
    app.with_progress("measure", move |task| {
        let units = measure::select(&build, &paths)?;
        let task = task.with_env(&checkout.env);
        let rows = measure::measure(&build, &units, &state_dir, save_temps, &task)?;
        Ok(Compile::new(&build, &[], rows))
    })
}

/// A path from the working directory or, as reports print them, from the checkout's root.
fn locate(app: &App, root: &Path, path: &Path) -> PathBuf {
    let near = paths::resolve(&app.host.cwd, path);
    if near.starts_with(root) && near.exists() {
        near
    } else {
        paths::resolve(root, path)
    }
}
