//! The jars that a checkout's scripts would otherwise wget, past every mirror.

use std::path::PathBuf;

use regex::Regex;
use url::Url;

use super::{cache, toolchain};
use crate::base::error::Result;
use crate::base::files;
use crate::base::parallel;
use crate::engine::task::Task;
use crate::fetch::cache::{Artifact, Cache, Cached};
use crate::fetch::checksum;
use crate::impala::settings::mirrors::MirrorKind;
use crate::impala::workspace::Workspace;

#[derive(Clone, Debug)]
pub struct Jar {
    pub origin: String,
    /// The kind of mirror that holds it, and its path there.
    pub kind: MirrorKind,
    pub path: String,
    /// Where the script looks before it downloads.
    pub place: PathBuf,
}

impl Jar {
    /// A wget that failed can leave an empty file.
    pub fn is_in_place(&self) -> bool {
        self.place.metadata().is_ok_and(|file| file.len() > 0)
    }

    fn matches_pin(&self, cache: &Cache) -> bool {
        let pinned = |bytes| cache.pin(&self.origin) == Some(&checksum::sha256_of(bytes));
        std::fs::read(&self.place).is_ok_and(pinned)
    }

    pub fn fetch(&self, workspace: &Workspace, cache: &Cache, task: &Task) -> Result<Cached> {
        let artifact = Artifact {
            origin: self.origin.clone(),
            name: self.path.rsplit('/').next().unwrap_or_default().into(),
            sources: self.sources(workspace)?,
            expected: None,
            may_be_split: false,
        };
        cache.fetch(&artifact, task)
    }

    fn sources(&self, workspace: &Workspace) -> Result<Vec<Url>> {
        if self.kind == MirrorKind::Toolchain {
            return toolchain::sources(workspace, &self.origin);
        }
        let mirrors = &workspace.settings.mirrors;
        let mirrored = mirrors
            .urls(self.kind)
            .into_iter()
            .map(|root| root.join(&self.path));
        let origin = mirrors.origin.then(|| Url::parse(&self.origin));
        Ok(mirrored.chain(origin).collect::<Result<_, _>>()?)
    }
}

/// The jars that this checkout's scripts name.
pub fn list(workspace: &Workspace) -> Result<Vec<Jar>> {
    let script = |path| files::read_text(&workspace.checkout.root.join(path));
    let mut jars = Vec::new();
    if let Some(text) = script("bin/cmake_aux/generate-cup-sources.sh")? {
        jars.extend(parser_generator(workspace, &text).unwrap_or_default());
    }
    if let Some(text) = script("bin/create-test-configuration.sh")? {
        jars.extend(jdbc_driver(workspace, &text));
    }
    Ok(jars)
}

fn parser_generator(workspace: &Workspace, script: &str) -> Option<Vec<Jar>> {
    let env = &workspace.checkout.env;
    let (host, toolchain) = (
        env.get("IMPALA_TOOLCHAIN_HOST")?,
        env.path("IMPALA_TOOLCHAIN")?,
    );
    let (_, rest) = script.split_once("https://${IMPALA_TOOLCHAIN_HOST}/")?;
    let (folder, _) = rest.split_once('"')?;
    let names = Regex::new(r#"(?m)^JAVA_CUP[A-Z_]*="?([A-Za-z0-9._-]+\.jar)"#).ok()?;
    let jars = names.captures_iter(script).map(|name| Jar {
        origin: format!("https://{host}/{folder}/{}", &name[1]),
        kind: MirrorKind::Toolchain,
        path: format!("{folder}/{}", &name[1]),
        place: toolchain.join("java_cup").join(&name[1]),
    });
    Some(jars.collect())
}

fn jdbc_driver(workspace: &Workspace, script: &str) -> Option<Jar> {
    const ARTIFACT: &str = "org/postgresql/postgresql";
    let env = &workspace.checkout.env;
    let version = env.get("IMPALA_POSTGRES_JDBC_DRIVER_VERSION")?;
    let (_, rest) = script.split_once("MAVEN_URL=\"")?;
    let repository = rest.split_once('"')?.0.strip_suffix(ARTIFACT)?;
    let path = format!("{ARTIFACT}/{version}/postgresql-{version}.jar");
    Some(Jar {
        origin: format!("{repository}{path}"),
        kind: MirrorKind::Maven,
        path,
        place: env.path("POSTGRES_JDBC_DRIVER")?,
    })
}

/// Puts the missing jars of these kinds in place.
///
/// The build can still get them itself, so a failure is a warning, except offline. Under
/// `--locked` it is an error too, and a jar counts as missing unless it matches its pin.
pub fn install(workspace: &Workspace, kinds: &[MirrorKind], task: &Task) -> Result<()> {
    let mut jars = list(workspace)?;
    let (cache, locked) = (cache::open(workspace)?, workspace.settings.locked);
    let sound = |jar: &Jar| jar.is_in_place() && (!locked || jar.matches_pin(&cache));
    jars.retain(|jar| kinds.contains(&jar.kind) && !sound(jar));
    let results = parallel::all_at_once(&jars, |jar| {
        let cached = jar.fetch(workspace, &cache, task)?;
        files::write_atomic(&jar.place, fs_err::read(cached.path)?)
    });
    let outcomes = jars.iter().zip(results).map(|(jar, result)| match result {
        // Maven brings the driver too, from its local repository if need be.
        Err(error)
            if !locked
                && (jar.kind == MirrorKind::Maven || !workspace.settings.network.offline) =>
        {
            super::tolerate(error, "the build will try to get it", task)
        }
        other => other,
    });
    parallel::all_or_report(outcomes.collect()).map(drop)
}
