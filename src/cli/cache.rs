//! `buildall cache`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::HumanBytes;
use serde_json::json;

use super::{App, Output, Work};
use crate::base::error::Result;
use crate::driver::{Caller, Plan};
use crate::engine::task::Task;
use crate::fetch::cache::Cache;
use crate::fetch::cache::maintenance::Usage;
use crate::fetch::settings::parse_size;
use crate::impala::deps;
use crate::impala::deps::import::ImportReport;

const DEFAULT_MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Inspect, fill, check and shrink the cache of downloads that all checkouts share.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  buildall cache import /media/disk/impala\n  buildall cache prune --older-than 14d --max-size 20GB"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show where the cache is and what takes up its space. This is the default.
    Info,
    /// Take what this checkout wants from a folder of archives, for use with --offline.
    Import {
        /// The folder. Its subfolders are searched too, and nothing in it is changed.
        #[arg(value_hint = clap::ValueHint::DirPath)]
        dir: PathBuf,
    },
    /// Read everything in the cache, and repair what is damaged.
    Verify,
    /// Remove what has not been used lately; without options, for 30 days. No checkout breaks.
    Prune {
        /// Remove what has not been used for this long: 14d, 6months.
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        older_than: Option<Duration>,
        /// Remove the longest unused until the cache is no larger than this: 20GB, 0.
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        max_size: Option<u64>,
    },
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    let cache = deps::cache::without_pins(&app.host, &app.settings()?);
    Ok(match args.command.unwrap_or(Command::Info) {
        Command::Info => Work::without_plan(move || info(&cache)),
        Command::Import { dir } => import(app, &dir)?,
        Command::Verify => verify(cache, app.host.cores),
        Command::Prune {
            older_than,
            max_size,
        } => {
            let max_age = older_than.or(max_size.is_none().then_some(DEFAULT_MAX_AGE));
            let what = format!("remove unused downloads from {}", cache.dir().display());
            let prune = move |task: &Task| cache.prune(max_age, max_size, task);
            Work::plan_then(Plan::on_machine("prune", &what, prune), |removed| {
                let removed = removed?;
                let line = format!("removed {}", summary(&removed));
                Ok(Output::field("removed", &removed, [line]))
            })
        }
    })
}

fn info(cache: &Cache) -> Result<Output> {
    const SHOWN: usize = 10;
    let mut entries = cache.usage();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.bytes()));
    let mut lines = vec![format!("{}: {}", cache.dir().display(), summary(&entries))];
    for entry in entries.iter().take(SHOWN) {
        let size = HumanBytes(entry.bytes()).to_string();
        let name = entry.origin.rsplit('/').next().unwrap_or_default();
        let used = humantime::format_rfc3339_seconds(entry.last_used).to_string();
        lines.push(format!("{size:>12}  used {used:.10}  {name}"));
    }
    if let more @ 1.. = entries.len().saturating_sub(SHOWN) {
        lines.push(format!("and {more} smaller; --json lists all"));
    }
    Ok(Output::new(
        json!({"dir": cache.dir().to_string_lossy(), "entries": entries}),
        lines,
    ))
}

fn import(app: &App, dir: &Path) -> Result<Work<'static>> {
    let (workspace, dir) = (app.workspace()?, app.host.absolute(dir));
    let what = format!(
        "copy the wanted archives of {} into the cache",
        dir.display()
    );
    let import = move |task: &Task| deps::import::import(&workspace, &dir, task);
    let plan = Plan::on_machine("import", &what, import);
    Ok(Work::plan_then(plan, |report| show_import(&report?)))
}

fn show_import(report: &ImportReport) -> Result<Output> {
    let mut lines = Vec::new();
    for (word, verdicts) in [
        ("took", &report.taken),
        ("passed over", &report.passed_over),
    ] {
        for it in verdicts {
            lines.push(format!("{word:11}  {}: {}", it.file.display(), it.why));
        }
    }
    lines.extend(report.missing.iter().map(|it| format!("still lacks  {it}")));
    let python = report.missing_python.len();
    if python > 0 {
        lines.push(format!(
            "still lacks  {python} Python packages, which `buildall deps python` downloads"
        ));
    }
    lines.push(format!(
        "{} taken, {} passed over, {} still lacking; other files: {}",
        report.taken.len(),
        report.passed_over.len(),
        report.missing.len() + python,
        report.other_files
    ));
    let next = if report.missing.is_empty() {
        "`buildall deps toolchain --offline` installs the archives."
    } else {
        "`buildall deps toolchain` installs the archives, and downloads those that are lacking."
    };
    Ok(Output::new(report, lines).remark(Some(next)))
}

fn verify(cache: Cache, cores: usize) -> Work<'static> {
    let what = format!("read and repair {}", cache.dir().display());
    let plan = Plan::on_machine("verify", &what, move |task| cache.verify(cores, task));
    Work::plan_then(plan, |verified| {
        let (checked, repaired) = verified?;
        let sum = format!("{checked} checked, {} repaired", repaired.len());
        let json = json!({"checked": checked, "repaired": repaired});
        Ok(Output::new(json, repaired.iter().chain([&sum])))
    })
}

fn summary(entries: &[Usage]) -> String {
    let total = HumanBytes(entries.iter().map(Usage::bytes).sum());
    let unpacked = HumanBytes(entries.iter().map(|entry| entry.unpacked_bytes).sum());
    let noun = if entries.len() == 1 {
        "download"
    } else {
        "downloads"
    };
    format!(
        "{} {noun}, {total}, of which {unpacked} is unpacked files",
        entries.len()
    )
}
