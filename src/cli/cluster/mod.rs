//! `buildall cluster`.

mod debug;
mod launch;

use std::path::PathBuf;
use std::time::Duration;

use console::style;
use itertools::Itertools;

use super::{App, Output, Work, check, sql};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::driver::{Caller, Plan, Recovery};
use crate::impala::cluster::{self, ClusterTable, State, Status};
use crate::impala::plan;
use crate::services::logs::{self, Follower};
use crate::ui;

const FOLLOW_EVERY: Duration = Duration::from_millis(250);

/// Start, stop and inspect the minicluster.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall cluster start              everything that is not running
  buildall cluster start metastore    one service, with what it needs
  buildall cluster restart impala -s 1 --impalad-args '--v=2'
  buildall cluster restart catalogd
  buildall cluster stacks impalad
  buildall cluster status
  buildall cluster logs -f impala")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start services and what they need, leaving healthy ones alone.
    Start(launch::StartArgs),
    /// Stop services and those that need them.
    Stop(Services),
    /// Stop services and start them again, with the dependents that were running.
    ///
    /// Impala keeps its size and its flags, and the options change them. `catalogd`, `statestored` or
    /// `impalad` in place of a service restarts only those daemons.
    Restart(launch::RestartArgs),
    /// Show each service's state, ports, web addresses and owner.
    Status(Services),
    /// Show the end of services' log files.
    Logs(Logs),
    Stacks(debug::StacksArgs),
    Attach(debug::AttachArgs),
    Check(check::Args),
    Sql(sql::Args),
}

#[derive(clap::Args)]
struct Services {
    /// postgres, hdfs, kms, yarn, kudu, zookeeper, hbase, metastore, hiveserver2, ranger or impala; all by default.
    #[arg(value_name = "SERVICE")]
    names: Vec<String>,
}

#[derive(clap::Args)]
struct Logs {
    #[command(flatten)]
    services: Services,
    /// Go on showing what is written, until Ctrl-C.
    #[arg(short, long)]
    follow: bool,
    /// How many lines of each file to show.
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20)]
    lines: usize,
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    Ok(match args.command {
        Command::Start(args) => launch::start(args)?,
        Command::Restart(args) => launch::restart(args)?,
        Command::Stop(services) => {
            let plan = Plan::new(move |workspace| plan::launch::stop(&services.names, workspace));
            Work::plan(plan.recovery(Recovery::Attempted))
        }
        Command::Status(services) => Work::without_plan(move || status(app, &services)),
        Command::Logs(args) => Work::without_plan(move || show_logs(app, &args)),
        Command::Stacks(args) => Work::without_plan(move || debug::stacks(app, &args)),
        Command::Attach(args) => Work::without_plan(move || debug::attach(app, &args)),
        Command::Check(_) => Work::without_plan(|| check::run(app)),
        Command::Sql(args) => Work::without_plan(|| sql::run(app, args)),
    })
}

fn status(app: &App, services: &Services) -> Result<Output> {
    let table = ClusterTable::of(&app.workspace()?)?;
    let statuses = cluster::status(&table, &table.select(&services.names)?);
    let header = ["SERVICE", "STATE", "OWNER", "PORTS"].map(String::from);
    let rows: Vec<[String; 4]> = std::iter::once(header)
        .chain(statuses.iter().map(row))
        .collect();
    let names = rows.iter().map(|row| console::measure_text_width(&row[0]));
    let indent = names.max().unwrap_or(0);
    let mut aligned = ui::columns(&rows, |_| false).into_iter();
    let mut lines = Vec::from_iter(aligned.next());
    for (line, status) in aligned.zip(&statuses) {
        lines.push(line);
        let up = matches!(status.state, State::Ready | State::Unready);
        let web = (up && !status.web.is_empty()).then(|| status.web.join(" "));
        for detail in status.reason.iter().chain(&web) {
            lines.push(format!("{:indent$}  {detail}", ""));
        }
    }
    Ok(Output::field("services", &statuses, lines))
}

fn row(status: &Status) -> [String; 4] {
    let state = match status.state {
        State::Ready => style("ready").green(),
        State::Unready => style("unready").yellow(),
        State::Stopped => style("stopped").dim(),
        State::Blocked => style("blocked").red(),
    };
    let mut ports = status.ports.values().sorted().map(|run| match run[..] {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(u16::to_string).collect(),
    });
    [
        status.name.clone(),
        state.to_string(),
        status.owner.clone().unwrap_or_else(|| "-".into()),
        ports.join(" "),
    ]
}

fn show_logs(app: &App, args: &Logs) -> Result<Output> {
    let table = ClusterTable::of(&app.workspace()?)?;
    let services = table.select(&args.services.names)?;
    let files = || -> Vec<PathBuf> { services.iter().flat_map(|s| s.log_files()).collect() };
    if !args.follow && files().is_empty() {
        return Err(Error::failed("there are no log files")
            .hint("`buildall cluster start` starts the services; clean.sh deletes their logs"));
    }

    let cancel = Cancel::on_signals()?;
    let mut follower = Follower::new(args.lines);
    follower.whole_lines = args.follow;
    let mut shown_last = None;
    loop {
        for path in files() {
            let text = follower.read(&path);
            if !text.is_empty() {
                if shown_last.as_ref() != Some(&path) {
                    let gap = if shown_last.is_some() { "\n" } else { "" };
                    ui::out(format!("{gap}{}", style(logs::heading(&path)).bold()));
                }
                ui::out(text.strip_suffix('\n').unwrap_or(&text));
                shown_last = Some(path);
            }
        }
        if !args.follow || ui::out_is_closed() {
            return Ok(Output::default());
        }
        // A file that appears from now on is all news.
        follower.backlog = usize::MAX;
        cancel.sleep(FOLLOW_EVERY)?;
    }
}
