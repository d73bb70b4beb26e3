//! The sample checkout of `buildall demo`: laying it out, running the pipeline in it, stopping it.

mod layout;
mod ports;
mod settings;

pub use settings::Services;

use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::path::PathBuf;

use url::Url;

use crate::base::cancel::Cancel;
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::files;
use crate::base::host::{Env, Host};
use crate::engine::process::{Child, Command, Streams};
use crate::engine::task::Task;
use crate::mirror::serve::Server;
use crate::tools::git;

/// The whole pipeline: clean, download, build, start an empty minicluster, load data, test.
pub const PIPELINE: [&str; 2] = ["-format", "-testdata"];

/// How the variables start that a shell has once it has sourced a real checkout's configuration.
/// They would turn the sample's scripts on that checkout's toolchain and databases.
const FOREIGN_VARIABLES: [&str; 15] = [
    "BUILD_FARM",
    "CCACHE_PREFIX",
    "CDP_",
    "CLASSPATH",
    "DOWNLOAD_",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
    "IMPALA_",
    "METASTORE_",
    "NATIVE_TOOLCHAIN_HOME",
    "PG",
    "SAMPLE_EXTRAS",
    "SKIP_",
    "TARGET_FILESYSTEM",
];

#[derive(Clone)]
pub struct Sample {
    pub root: PathBuf,
    /// Where its archives are. All of a user's samples share it.
    mirror: PathBuf,
    env: Env,
    /// This executable, aimed at the sample.
    buildall: Command,
}

impl Sample {
    /// Writes nothing yet. `flags` go to every run of buildall in it.
    pub fn new(host: &Host, root: PathBuf, flags: &[String]) -> Result<Sample> {
        layout::check(&root)?;
        let is_kept = |name: &str| {
            name == "IMPALA_MAVEN_OPTIONS"
                || !FOREIGN_VARIABLES
                    .iter()
                    .any(|start| name.starts_with(start))
        };
        let kept = host
            .env
            .iter()
            .filter(|(name, _)| is_kept(&name.to_string_lossy()));
        Ok(Sample {
            env: kept
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            mirror: host
                .default_cache_dir()
                .with_file_name("buildall-sample")
                .join("mirror"),
            buildall: Command::new(std::env::current_exe()?)
                .arg("-C")
                .arg(&root)
                .args(flags),
            root,
        })
    }

    /// Lays out the checkout and fills its mirror, after which any command works in it.
    pub fn prepare(&self, services: Services, task: &Task) -> Result<()> {
        let task = &Task {
            env: self.env.clone(),
            ..task.clone()
        };
        layout::write(&self.root, ports::of(&self.root)?)?;
        settings::choose(&self.root, services)?;
        settings::use_mirror(&self.root, &self.file_url()?)?;
        git::commit_first(&self.root, "Add the sample", task)?;
        // Through `exec`, so that Maven follows the user's mirrors.
        let fill = self.root.join("infra/mirror/fill_mirror.py");
        let fill = self
            .buildall
            .clone()
            .args(["exec", "--"])
            .arg(fill)
            .arg(&self.mirror);
        task.watch(&fill, |line| {
            if line.starts_with("Fetching") {
                task.note(line);
            }
        })
    }

    /// Runs the pipeline against the mirror on loopback. However it ends, nothing is left running.
    pub fn run(&self, cancel: &Cancel) -> Result<()> {
        let server = Server::start(&self.mirror, (Ipv4Addr::LOCALHOST, 0).into())?;
        settings::use_mirror(&self.root, &server.url())?;
        let outcome = self.pipeline(cancel);
        let stopped = self.stop().context("cannot stop the sample's services");
        let restored = settings::use_mirror(&self.root, &self.file_url()?);
        outcome.and(stopped).and(restored)
    }

    pub fn delete(self) -> Result<()> {
        ports::release(&self.root);
        files::remove(&self.root)
    }

    fn pipeline(&self, cancel: &Cancel) -> Result<()> {
        let unproxied = self.env.get("no_proxy").or(self.env.get("NO_PROXY"));
        let bypass = format!("127.0.0.1,{}", unproxied.unwrap_or("localhost"));
        // A cache of its own keeps the sample's archives and checksums out of the user's.
        let cache = self.root.join("toolchain/cache");
        let command = (self.buildall.clone().args(PIPELINE))
            .env("BUILDALL_CACHE_DIR", cache.to_string_lossy())
            .env("NO_PROXY", &bypass)
            .env("no_proxy", bypass);
        let streams = Streams {
            stdin: None,
            stdout: std::io::stdout().as_fd().try_clone_to_owned()?,
            stderr: std::io::stderr().as_fd().try_clone_to_owned()?,
        };
        let status = Child::start(&command, &self.env, streams)?.wait(cancel, Vec::new())?;
        let kind = match status.code() {
            Some(0) => return Ok(()),
            Some(3) => Kind::Network,
            _ => Kind::Failed,
        };
        Err(Error::new(kind, "the demo failed").hint(format!(
            "the sample and its logs are in {}",
            self.root.display()
        )))
    }

    /// By the sample's own scripts, which end no process but its own.
    fn stop(&self) -> Result<()> {
        let script = ". bin/impala-config.sh || exit 0
            testdata/bin/kill-all.sh; services=$?; testdata/bin/kill-postgres.sh && exit $services";
        let command = Command::new("bash").args(["-c", script]).dir(&self.root);
        command.read(&self.env).map(drop)
    }

    fn file_url(&self) -> Result<Url> {
        Url::from_file_path(&self.mirror).map_err(|()| {
            Error::usage(format!("{} is not an absolute path", self.mirror.display()))
                .hint("set HOME or XDG_CACHE_HOME to one")
        })
    }
}
