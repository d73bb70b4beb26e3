//! `buildall mirror`.

mod write;

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use indicatif::HumanBytes;
use serde_json::json;

use super::{App, Output, Work};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::files::Stored;
use crate::base::settings::edit::{self, SettingKey};
use crate::base::settings::parse_toml;
use crate::driver::{Caller, Plan};
use crate::engine::task::Task;
use crate::impala::deps::probe::{self, Probe};
use crate::impala::settings::Settings;
use crate::impala::settings::mirrors::{MirrorKind, PUBLIC, Preset};
use crate::mirror::manifest::{MANIFEST, Manifest};
use crate::mirror::serve::Server;
use crate::ui;

const NO_PUBLIC_TOOLCHAIN: &str = "No public mirror of Impala's toolchain is known. Make one with \
    `buildall mirror sync DIR`\non a good link, and name it with `buildall config set mirrors.toolchain URL`.\nA folder of archives will do too: `buildall cache import DIR`.";

/// Choose, test, write, publish and serve mirrors.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  buildall mirror use china\n  buildall mirror test\n  \
                        buildall mirror sync /srv/impala --max-file-size 500MB\n  \
                        buildall mirror publish /srv/impala https://packages.example/impala"
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the presets and their addresses.
    List,
    /// Choose a preset in your settings file, keeping its comments.
    Use {
        /// A preset, `none`, or the address or directory of a mirror that `mirror sync` wrote.
        name: String,
    },
    /// Read part of a pinned file from every mirror at once, and rank them.
    Test,
    /// Write what this checkout downloads into a directory, adding only what is missing.
    Sync(write::SyncArgs),
    /// Upload a synced mirror to an HTTP or Maven repository, sending only what is missing.
    Publish(write::PublishArgs),
    /// Serve a directory over HTTP until Ctrl-C.
    Serve {
        /// The directory to serve.
        #[arg(value_hint = ValueHint::DirPath)]
        dir: PathBuf,
        /// The address to listen on; 0.0.0.0 opens the mirror to the network.
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
        bind: IpAddr,
        /// The port; 0 picks a free one.
        #[arg(long, default_value_t = 8080)]
        port: u16,
    },
}

pub fn work(app: &App, args: Args) -> Result<Work<'_>> {
    Ok(match args.action {
        Action::List => Work::without_plan(|| list(app)),
        Action::Use { name } => choose(app, &name)?,
        Action::Test => Work::without_plan(|| test(app)),
        Action::Sync(args) => write::sync(app, args),
        Action::Publish(args) => write::publish(app, args)?,
        Action::Serve { dir, bind, port } => {
            Work::without_plan(move || serve(&dir, SocketAddr::new(bind, port)))
        }
    })
}

fn list(app: &App) -> Result<Output> {
    let chosen = app.settings()?.mirrors.preset.map(String::from);
    let (mut presets, mut lines) = (Vec::new(), Vec::new());
    for public in &PUBLIC {
        let mirrors = parse_toml::<Settings>(public.text, public.name)?.mirrors;
        let chosen = chosen.as_deref() == Some(public.name);
        presets.push(json!({
            "name": public.name, "description": public.description(), "chosen": chosen,
            "apache": mirrors.apache, "pypi": mirrors.pypi, "maven": mirrors.maven,
        }));
        let mark = if chosen { " (in use)" } else { "" };
        lines.push(format!("{}{mark}: {}", public.name, public.description()));
        for kind in MirrorKind::ALL {
            lines.extend((mirrors.urls(kind).iter()).map(|url| format!("  {kind:7} {url}")));
        }
    }
    lines.push(format!("\n{NO_PUBLIC_TOOLCHAIN}"));
    Ok(Output::field("presets", &presets, lines))
}

fn choose<'a>(app: &'a App, name: &str) -> Result<Work<'a>> {
    let dir = app.host.absolute(Path::new(name));
    let preset = match name.parse() {
        Err(_) if dir.is_dir() => dir.to_string_lossy().parse(),
        parsed => parsed,
    };
    let preset: Preset = preset.map_err(Error::usage)?;
    let (file, chosen) = (app.host.config_file(), String::from(preset.clone()));
    let key = SettingKey::parse("mirrors.preset")?;
    let what = format!("write the choice into {}", file.display());
    let save = move |_: &Task| edit::set(&file, &key, chosen.into());
    let plan = Plan::on_machine("choose", &what, save);
    Ok(Work::plan_then(plan, |saved| {
        saved.and_then(|()| explain_choice(app, preset))
    }))
}

fn explain_choice(app: &App, preset: Preset) -> Result<Output> {
    let (file, name) = (app.host.config_file(), String::from(preset.clone()));
    ui::say(format!("{} now chooses {name}.", file.display()));

    let layers = app.layers()?;
    for (key, _, origin) in layers.explain()? {
        let overrides = match key.strip_prefix("mirrors.") {
            Some("preset") => Path::new(origin) != file,
            Some("pypi" | "maven" | "apache") => {
                origin != "built-in" && !origin.starts_with("preset")
            }
            _ => false,
        };
        if overrides {
            ui::warn(format!("{key} from {origin} comes before this choice"));
        }
    }
    if matches!(preset, Preset::Public(_)) && layers.settings.mirrors.toolchain.is_empty() {
        ui::say(NO_PUBLIC_TOOLCHAIN);
    }
    Ok(Output::default())
}

fn test(app: &App) -> Result<Output> {
    let settings = app.settings()?;
    if MirrorKind::ALL
        .iter()
        .all(|&kind| settings.mirrors.urls(kind).is_empty())
    {
        return Err(Error::usage("no mirror is set")
            .hint("`buildall mirror test --mirror china` tries a preset without choosing it"));
    }
    let workspace = app.find_checkout()?.map(|_| app.workspace()).transpose()?;
    let host = app.host.clone();
    let probes = app.with_progress("mirror test", move |task| {
        let probes = match &workspace {
            Some(workspace) => probe::measure(workspace, task)?,
            None => probe::reach(&host, &settings, task),
        };
        task.cancel.check().map(|()| probes)
    })?;
    let rows: Vec<_> = probes.iter().map(probe_json).collect();
    let cells = |it: &Probe| [it.kind.to_string(), it.url.clone(), verdict(it)];
    let lines = ui::columns(&Vec::from_iter(probes.iter().map(cells)), |_| false);
    let works = |kind| (probes.iter()).any(|it| it.kind == kind && it.outcome.is_ok());
    let broken = probes.iter().find(|probe| !works(probe.kind));
    let failure = broken.map(|it| Error::network(format!("no {} mirror works", it.kind)));
    Ok(Output::field("mirrors", &rows, lines).failure(failure))
}

fn verdict(probe: &Probe) -> String {
    match &probe.outcome {
        Ok(reading) => {
            let seen = match &reading.file {
                Some((file, speed)) => format!("{}/s  {file}", HumanBytes(*speed as u64)),
                None => "answers; no pinned file to try".into(),
            };
            format!("{:5} ms  {seen}", reading.latency.as_millis())
        }
        Err(cause) => format!("  failed  {cause}"),
    }
}

fn probe_json(probe: &Probe) -> serde_json::Value {
    let reading = probe.outcome.as_ref().ok();
    let file = reading.and_then(|reading| reading.file.as_ref());
    json!({
        "kind": probe.kind,
        "url": probe.url,
        "seconds": reading.map(|reading| reading.latency.as_secs_f64()),
        "file": file.map(|(name, _)| name),
        "bytes_per_second": file.map(|(_, speed)| speed.round()),
        "error": probe.outcome.as_ref().err(),
    })
}

fn serve(dir: &Path, address: SocketAddr) -> Result<Output> {
    let cancel = Cancel::on_signals()?;
    let server = Server::start(dir, address)?;
    ui::out(server.url());
    ui::say(format!("Serving {} until Ctrl-C.", dir.display()));
    if let Ok(Some(manifest)) = Manifest::load(&dir.join(MANIFEST)) {
        // Other machines cannot connect to 0.0.0.0.
        let mut url = server.url();
        if address.ip().is_unspecified() {
            url.set_host(Some(&rustix::system::uname().nodename().to_string_lossy()))?;
        }
        ui::say(format!("To use it: {}", manifest.use_command(url.as_str())));
    }
    cancel.sleep(Duration::MAX).map(|()| Output::default())
}
