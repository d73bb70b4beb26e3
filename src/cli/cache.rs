//! `buildall cache`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::HumanBytes;
use serde_json::json;

use super::App;
use crate::base::error::Result;
use crate::base::files::Versioned;
use crate::engine::task::Task;
use crate::fetch::cache::Cache;
use crate::fetch::cache::maintenance::Usage;
use crate::fetch::settings::parse_size;
use crate::impala::deps;
use crate::impala::deps::import::ImportReport;
use crate::ui;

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

impl Args {
    pub fn has_plan(&self) -> bool {
        !matches!(self.command, None | Some(Command::Info))
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let cache = deps::cache::without_pins(&app.host, &app.settings()?);
    match args.command.unwrap_or(Command::Info) {
        Command::Info => info(app, &cache),
        Command::Import { dir } => import(app, &dir),
        Command::Verify => verify(app, cache),
        Command::Prune {
            older_than,
            max_size,
        } => {
            let max_age = older_than.or(max_size.is_none().then_some(DEFAULT_MAX_AGE));
            let what = format!("remove unused downloads from {}", cache.dir().display());
            let prune = move |task: &Task| cache.prune(max_age, max_size, task);
            app.change("prune", &what, prune, |removed| {
                if app.globals.json {
                    return ui::out_json(&json!({"version": 1, "removed": removed}));
                }
                ui::out(format!("removed {}", summary(&removed)));
                Ok(())
            })
        }
    }
}

fn info(app: &App, cache: &Cache) -> Result<()> {
    const SHOWN: usize = 10;
    let mut entries = cache.usage();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.bytes()));
    if app.globals.json {
        return ui::out_json(&json!({"version": 1, "dir": cache.dir(), "entries": entries}));
    }
    ui::out(format!("{}: {}", cache.dir().display(), summary(&entries)));
    for entry in entries.iter().take(SHOWN) {
        let size = HumanBytes(entry.bytes()).to_string();
        let name = entry.origin.rsplit('/').next().unwrap_or_default();
        let used = humantime::format_rfc3339_seconds(entry.last_used).to_string();
        ui::out(format!("{size:>12}  used {used:.10}  {name}"));
    }
    if entries.len() > SHOWN {
        ui::out(format!(
            "and {} smaller; --json lists all",
            entries.len() - SHOWN
        ));
    }
    Ok(())
}

fn import(app: &App, dir: &Path) -> Result<()> {
    let (workspace, dir) = (app.workspace()?, app.host.absolute(dir));
    let what = format!(
        "copy the wanted archives of {} into the cache",
        dir.display()
    );
    let import = move |task: &Task| deps::import::import(&workspace, &dir, task);
    app.change("import", &what, import, |report| show_import(app, report))
}

fn show_import(app: &App, report: ImportReport) -> Result<()> {
    if app.globals.json {
        return ui::out_json(&Versioned {
            version: 1,
            body: report,
        });
    }
    for (word, verdicts) in [
        ("took", &report.taken),
        ("passed over", &report.passed_over),
    ] {
        for verdict in verdicts {
            ui::out(format!(
                "{word:11}  {}: {}",
                verdict.file.display(),
                verdict.why
            ));
        }
    }
    for name in &report.missing {
        ui::out(format!("still lacks  {name}"));
    }
    let python = report.missing_python.len();
    if python > 0 {
        ui::out(format!(
            "still lacks  {python} Python packages, which `buildall deps python` downloads"
        ));
    }
    ui::out(format!(
        "{} taken, {} passed over, {} still lacking; other files: {}",
        report.taken.len(),
        report.passed_over.len(),
        report.missing.len() + python,
        report.other_files
    ));
    ui::say(if report.missing.is_empty() {
        "`buildall deps toolchain --offline` installs the archives."
    } else {
        "`buildall deps toolchain` installs the archives, and downloads those that are lacking."
    });
    Ok(())
}

fn verify(app: &App, cache: Cache) -> Result<()> {
    let (what, cores) = (
        format!("read and repair {}", cache.dir().display()),
        app.host.cores,
    );
    let verify = move |task: &Task| cache.verify(cores, task);
    app.change("verify", &what, verify, |(checked, repaired)| {
        if app.globals.json {
            return ui::out_json(&json!({"version": 1, "checked": checked, "repaired": repaired}));
        }
        repaired.iter().for_each(ui::out);
        ui::out(format!("{checked} checked, {} repaired", repaired.len()));
        Ok(())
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
