//! `buildall deps`.

use std::path::PathBuf;

use serde_json::json;

use super::App;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::secret::SafeUrl;
use crate::engine;
use crate::engine::task::Task;
use crate::fetch::checksum::sha256_of;
use crate::fetch::net;
use crate::impala::deps::python::known::KnownSdists;
use crate::impala::deps::toolchain::{self, Archive};
use crate::impala::deps::toolchain_file::ToolchainFile;
use crate::impala::deps::{self, Part, extras, hook};
use crate::impala::plan::deps::asked_for;
use crate::impala::plan::{self, Facts, Graph};
use crate::impala::workspace::Workspace;
use crate::ui;

/// Get what the build needs: the toolchain, Hadoop components, Python packages and the files that scripts wget.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  buildall deps --mirror china\n  buildall deps list --json\n  \
                        buildall deps toolchain --refresh llvm"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install the native toolchain and the Hadoop components.
    Toolchain {
        /// Install these packages again, dropping any edits; without names, those that have drifted.
        /// With --force, the named ones are downloaded again and their recorded checksums dropped.
        #[arg(long, value_name = "NAME", num_args = 0..)]
        refresh: Option<Vec<String>>,
    },
    /// Download the pinned Python packages.
    Python,
    /// Resolve Maven's artifacts ahead of the build.
    Maven,
    /// List every archive that the checkout wants, installed or not.
    List,
    /// Pin the checksum of every download in the checkout's toolchain.toml.
    Lock {
        /// Pin the archives of this platform instead of this machine's; may be repeated.
        #[arg(long, value_name = "LABEL")]
        platform: Vec<String>,
    },
    /// Print a key for a CI cache, which changes exactly when the downloads do.
    Key,
    /// Stand in for a script's wget.
    #[command(hide = true)]
    Get { url: String, file: PathBuf },
}

impl Args {
    pub fn has_plan(&self) -> bool {
        !matches!(
            self.command,
            Some(Command::List | Command::Key | Command::Get { .. })
        )
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    match args.command {
        None => fetch(app, None),
        Some(Command::Toolchain { refresh: None }) => fetch(app, Some(Part::Toolchain)),
        Some(Command::Toolchain {
            refresh: Some(names),
        }) => app.run(|workspace| {
            let mut graph = Graph::default();
            let (action, _) = engine::closure("install packages again", move |workspace, task| {
                toolchain::refresh(workspace, &names, task)
            });
            graph.add(asked_for("refresh").does(action));
            plan::deps::alone(graph, Some(Part::Toolchain), &Facts::gather(workspace)?)
        }),
        Some(Command::Python) => fetch(app, Some(Part::Python)),
        Some(Command::Maven) => fetch(app, Some(Part::Maven)),
        Some(Command::List) => list(app, &toolchain::archives(&app.workspace()?, None)?),
        Some(Command::Lock { platform }) => lock(app, platform),
        Some(Command::Get { url, file }) => get(app, url, file),
        Some(Command::Key) => key(app, &app.workspace()?),
    }
}

fn fetch(app: &App, part: Option<Part>) -> Result<()> {
    app.run(|workspace| plan::deps::alone(Graph::default(), part, &Facts::gather(workspace)?))
}

/// It takes no lock: the run whose script calls it holds that.
fn get(app: &App, url: String, file: PathBuf) -> Result<()> {
    let workspace = app.workspace()?;
    let extra = extras::list(&workspace)
        .into_iter()
        .find(|it| it.origin == url);
    let extra = extra.ok_or_else(|| Error::usage(format!("no script downloads {url}")))?;
    let mut artifact = extra.artifact(&workspace)?;
    // The run may have been given its mirrors on the command line.
    if app.host.env.raw(hook::SOURCES).is_some() {
        let sources = app.host.env.words(hook::SOURCES).map(net::parse);
        artifact.sources = sources.collect::<Result<_>>()?;
    }
    let file = app.host.absolute(&file);
    app.perform("download", move |task| {
        let cached = deps::cache::open(&workspace)?.fetch(&artifact, task)?;
        files::write_atomic(&file, fs_err::read(cached.path)?)
    })
}

fn list(app: &App, archives: &[Archive]) -> Result<()> {
    if app.globals.json {
        let row = |archive: &Archive| {
            let sources = archive
                .artifact
                .sources
                .iter()
                .map(|url| SafeUrl(url).to_string());
            json!({
                "name": archive.name,
                "version": archive.version,
                "url": archive.url,
                "dir": archive.dir,
                "makedir": archive.makedir,
                "marker": archive.marker,
                "installed": archive.is_installed(),
                "sources": sources.collect::<Vec<_>>(),
            })
        };
        return ui::out_json(&archives.iter().map(row).collect::<Vec<_>>());
    }
    let widest = |text: fn(&Archive) -> &str| archives.iter().map(|it| text(it).len()).max();
    let names = widest(|it| &it.name).unwrap_or_default();
    let versions = widest(|it| &it.version).unwrap_or_default();
    for archive in archives {
        let Archive {
            name, version, url, ..
        } = archive;
        let state = if archive.is_installed() {
            "installed"
        } else {
            "missing"
        };
        ui::out(format!(
            "{name:names$}  {version:versions$}  {state:9}  {url}"
        ));
    }
    toolchain::drift(archives).iter().for_each(ui::warn);
    Ok(())
}

fn lock(app: &App, platforms: Vec<String>) -> Result<()> {
    let pin = move |workspace: &Workspace, task: &Task| {
        let mut pins = toolchain::checksums(workspace, &platforms, task)?;
        pins.extend(deps::checksums(workspace, task)?);
        let paths = KnownSdists::of(&deps::cache::open(workspace)?).paths;
        let file = ToolchainFile::pin(&workspace.checkout.root, &pins, &paths)?;
        Ok((file, pins.len()))
    };
    let make_plan = |workspace: &mut Workspace| {
        // `locked = true` in the settings must not stand in the way of pinning.
        workspace.settings.locked = false;
        let (action, pinned) = engine::closure("pin every download's checksum", pin);
        let mut graph = Graph::default();
        graph.add(asked_for("lock").does(action));
        Ok((graph, pinned))
    };
    app.run_for(make_plan, |(path, count)| {
        if app.globals.json {
            return ui::out_json(&json!({"version": 1, "file": path, "pinned": count}));
        }
        ui::out(format!(
            "{count} downloads are pinned in {}",
            path.display()
        ));
        Ok(())
    })
}

fn key(app: &App, workspace: &Workspace) -> Result<()> {
    let archives = toolchain::archives(workspace, None)?;
    let mut inputs: Vec<String> = archives.into_iter().map(|it| it.artifact.origin).collect();
    inputs.extend(deps::key_inputs(workspace)?);
    inputs.sort();
    inputs.dedup();
    let key = format!("buildall-v1-{}", &sha256_of(inputs.join("\n"))[..32]);
    if app.globals.json {
        return ui::out_json(&json!({"version": 1, "key": key, "inputs": inputs}));
    }
    ui::out(key);
    Ok(())
}
