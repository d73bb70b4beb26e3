//! A quick look at the hosts that a build will need, before it gets to them.

use std::time::Duration;

use url::Url;

use super::advice::Advisor;
use super::extras::{self, Purpose};
use super::python::script::Script;
use super::{cache, maven, toolchain};
use crate::base::error::Result;
use crate::base::parallel;
use crate::engine::task::Task;
use crate::fetch::fault::Fault;
use crate::fetch::net::{self, Client, TRIAL};
use crate::fetch::pypi;
use crate::impala::names::{PYPI_MIRROR, SKIP_PYTHON_DOWNLOAD};
use crate::impala::settings::mirrors::MirrorKind;
use crate::impala::workspace::Workspace;

/// At a speed that does not bring this much within [`TRIAL`], a toolchain takes many hours.
const SAMPLE_BYTES: u64 = 1 << 20;

/// A host that cannot be reached or is too slow.
pub struct Trouble {
    pub problem: String,
    pub advice: String,
}

/// Runs `download`. If that is a long one, Maven's hosts are tried meanwhile: on a first build,
/// Maven itself gets to them only an hour later.
pub fn probe_maven_beside(
    workspace: &Workspace,
    task: &Task,
    download: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let warn = |beside: Task| {
        if uncached(workspace).is_ok_and(|it| !it.is_empty()) {
            for Trouble { problem, advice } in probe(workspace, &maven_urls(workspace), &beside) {
                task.warn(format!("Maven will need {problem}\n  {advice}"));
            }
        }
    };
    task.beside(Duration::from_secs(1), || true, warn, download)
}

/// One address on each original host that the next build would download from.
pub fn needed_origins(workspace: &Workspace) -> Result<Vec<Url>> {
    let mirrors = &workspace.settings.mirrors;
    let is_direct = |kind| mirrors.origin && mirrors.urls(kind).is_empty();
    let mut urls = Vec::new();
    // The `platform` check reports a checkout that cannot be asked.
    for archive in uncached(workspace).unwrap_or_default() {
        if archive
            .place
            .as_ref()
            .is_none_or(|(kind, _)| is_direct(*kind))
        {
            urls.extend(archive.artifact.sources.into_iter().next());
        }
    }
    if let Ok(Some(script)) = Script::read(&workspace.checkout.root)
        && is_direct(MirrorKind::Pypi)
        && !workspace.checkout.is_true(SKIP_PYTHON_DOWNLOAD)
        && let Some(index) = workspace
            .checkout
            .var(PYPI_MIRROR)
            .or(script.default_index.as_deref())
    {
        let files = script.files()?;
        let mut requirements = script.requirements.iter();
        if let Some(missing) = requirements.find(|it| !files.iter().any(|file| it.names(file))) {
            urls.push(pypi::page_of(&net::join(index, "")?, missing)?);
        }
    }
    if is_direct(MirrorKind::Maven) {
        urls.extend(maven_urls(workspace));
    }
    let mut hosts = std::collections::HashSet::new();
    urls.retain(|url| url.has_host() && hosts.insert(url.origin()));
    Ok(urls)
}

/// The archives that are neither installed nor in the cache.
fn uncached(workspace: &Workspace) -> Result<Vec<toolchain::Archive>> {
    let (cache, mut archives) = (
        cache::open(workspace)?,
        toolchain::archives(workspace, None)?,
    );
    archives.retain(|it| !it.is_installed() && !cache.has_file(&it.artifact.origin));
    Ok(archives)
}

/// Reads the start of each address, all at once and for at most [`TRIAL`].
pub fn probe(workspace: &Workspace, urls: &[Url], task: &Task) -> Vec<Trouble> {
    let client = Client::new(&workspace.host, &workspace.settings.network);
    let limited = Task {
        cancel: task.cancel.within(TRIAL),
        ..task.clone()
    };
    let advisor = Advisor::new(workspace);
    let troubles = parallel::all_at_once(urls, |url| {
        let why = match client.first_bytes(url, SAMPLE_BYTES, &limited) {
            _ if task.cancel.check().is_err() => return None,
            Err(Fault::Unreachable(why) | Fault::Refused(why)) => {
                format!("cannot be reached: {why}")
            }
            Err(_) if limited.cancel.check().is_err() => {
                format!("did not send 1 MiB in {} s", TRIAL.as_secs())
            }
            _ => return None,
        };
        Some(Trouble {
            problem: format!("{}, which {why}", url.origin().ascii_serialization()),
            advice: advisor.advice(url),
        })
    });
    troubles.into_iter().flatten().collect()
}

/// Where Maven would get a jar that the build needs, unless its local repository has that.
fn maven_urls(workspace: &Workspace) -> Vec<Url> {
    let first_source = || {
        let mut extras = extras::list(workspace).into_iter();
        let driver = extras.find(|it| it.purpose == Purpose::Configuration)?;
        let theirs = maven::settings::of_user(workspace).ok()?;
        let local = maven::settings::local_repository(&theirs, workspace);
        let is_direct = workspace.settings.mirrors.maven.is_empty();
        if local.join(&driver.path).exists() || is_direct && theirs.has_mirror_or_proxy() {
            return None;
        }
        driver.artifact(workspace).ok()?.sources.into_iter().next()
    };
    first_source().into_iter().collect()
}
