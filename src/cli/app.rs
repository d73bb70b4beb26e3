//! What every command starts from: the global flags, the settings and the workspace.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ValueHint;

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::secret;
use crate::base::settings::{Layer, Layers};
use crate::engine::settings::Limit;
use crate::engine::{Invocation, Lock};
use crate::fetch::net;
use crate::impala::checkout::{Checkout, Location};
use crate::impala::settings::{Settings, sources};
use crate::impala::workspace::Workspace;
use crate::impala::{cluster, deps};
use crate::ui;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// Use the checkout at DIR instead of the one around the working directory.
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub directory: Option<PathBuf>,
    /// Download through this preset, or the address or directory of a synced mirror; or `none`.
    #[arg(long, global = true, value_name = "NAME")]
    pub mirror: Option<String>,
    /// Touch no network, and list what is missing.
    #[arg(long, global = true)]
    pub offline: bool,
    /// Refuse any download that toolchain.toml does not pin.
    #[arg(long, global = true)]
    pub locked: bool,
    /// Also run the steps that have nothing new to do.
    #[arg(long, global = true)]
    pub force: bool,
    /// If another run holds the checkout, wait for it to end.
    #[arg(long, global = true)]
    pub wait: bool,
    /// Limit each step, or the named step or stage's steps: 30m, test=20h.
    #[arg(long, global = true, value_name = "[NAME=]TIME", value_parser = timeout)]
    pub timeout: Vec<(String, Limit)>,
    /// Write the steps as JUnit XML to FILE.
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub junit: Option<PathBuf>,
    /// Print JSON: the command's data, or a run's events, one to a line.
    #[arg(long, global = true)]
    pub json: bool,
    /// Print only warnings and errors.
    #[arg(long, global = true)]
    pub quiet: bool,
    /// Show each command and its output.
    #[arg(short, long, visible_alias = "debug", global = true)]
    pub verbose: bool,
}

impl Globals {
    /// The options that shape a run, as arguments; not those that only show it.
    pub fn lasting_args(&self) -> Vec<String> {
        let switches = [
            ("--offline", self.offline),
            ("--locked", self.locked),
            ("--force", self.force),
        ];
        let mut args: Vec<String> = switches
            .iter()
            .filter(|row| row.1)
            .map(|row| row.0.into())
            .collect();
        args.extend(
            self.mirror
                .iter()
                .map(|mirror| format!("--mirror={mirror}")),
        );
        args.extend(
            self.junit
                .iter()
                .map(|file| format!("--junit={}", file.display())),
        );
        for (name, limit) in &self.timeout {
            args.push(format!("--timeout={name}={}", String::from(*limit)));
        }
        args
    }

    /// Makes the paths among them absolute, from `cwd`.
    pub fn anchor(&mut self, cwd: &Path) {
        self.junit = self.junit.take().map(|file| cwd.join(file));
        let is_path = |name: &&mut String| name.contains('/') && !name.contains("://");
        if let Some(dir) = self.mirror.as_mut().filter(is_path) {
            let path = cwd.join(&dir);
            *dir = path.canonicalize().unwrap_or(path).display().to_string();
        }
    }
}

fn timeout(text: &str) -> Result<(String, Limit), String> {
    let (name, time) = text.split_once('=').unwrap_or(("default", text));
    Ok((name.to_owned(), time.to_owned().try_into()?))
}

pub struct App {
    pub host: Host,
    pub globals: Globals,
    pub invocation: Invocation,
    /// Under `buildall plan`, which shows a plan instead of running it.
    pub only_plans: bool,
    pub is_resumed: bool,
    pub lock: OnceCell<Lock>,
}

impl App {
    pub fn new(host: Host, mut globals: Globals, args: &[OsString]) -> App {
        globals.anchor(&host.cwd);
        App {
            invocation: Invocation {
                args: args
                    .iter()
                    .map(|arg| arg.to_string_lossy().into_owned())
                    .collect(),
                cwd: host.cwd.clone(),
                pipeline: false,
                carried: Vec::new(),
                data_places: Vec::new(),
            },
            host,
            globals,
            only_plans: false,
            is_resumed: false,
            lock: OnceCell::new(),
        }
    }

    /// Where the checkout is, if there is one. Nothing is sourced.
    pub fn find_checkout(&self) -> Result<Option<Location>> {
        Location::find(&self.host, self.globals.directory.as_deref())
    }

    pub fn location(&self) -> Result<Location> {
        self.find_checkout()?.ok_or_else(|| {
            Error::usage(format!(
                "{} is not in an Impala checkout",
                self.host.cwd.display()
            ))
            .hint("change into one, name it with -C DIR, or try `buildall demo`")
        })
    }

    pub fn layers(&self) -> Result<Layers<Settings>> {
        let Globals {
            mirror,
            offline,
            locked,
            timeout,
            ..
        } = &self.globals;
        let mut flags = Vec::new();
        flags.extend(
            mirror
                .as_deref()
                .map(|name| Layer::new("--mirror", &["mirrors", "preset"], name)),
        );
        flags.extend(offline.then(|| Layer::new("--offline", &["network", "offline"], true)));
        flags.extend(locked.then(|| Layer::new("--locked", &["locked"], true)));
        for (name, limit) in timeout {
            flags.push(Layer::new(
                "--timeout",
                &["timeouts", name],
                String::from(*limit),
            ));
        }
        let root = self.find_checkout()?.map(|location| location.root);
        sources::load(&self.host, root.as_deref(), flags)
    }

    /// The settings, with a checkout or without.
    pub fn settings(&self) -> Result<Settings> {
        Ok(self.layers()?.settings)
    }

    /// The checkout with its configuration sourced, and our settings added to its environment.
    pub fn workspace(&self) -> Result<Workspace> {
        let location = self.location()?;
        let settings = self.settings()?;
        location.warning.iter().for_each(ui::warn);
        net::register_netrc(&self.host);
        secret::never_mask(&location.root);
        secret::never_mask(self.host.home());
        let mut workspace = Workspace {
            checkout: Checkout::open(&location, &self.host, &settings.build.distcc)?,
            host: self.host.clone(),
            settings,
            force: self.globals.force,
            finished: self.invocation.carried.clone(),
        };
        let additions = [
            deps::environment(&workspace)?,
            cluster::environment(&workspace)?,
        ];
        for (name, value) in additions.into_iter().flatten() {
            workspace.checkout.env.set(name, value);
        }
        Ok(workspace)
    }
}
