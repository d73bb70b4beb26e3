//! The extras: single files that the checkout's scripts download with wget or curl.

mod script;

use std::path::PathBuf;

use regex::Regex;

use super::{cache, toolchain};
use crate::base::error::Result;
use crate::base::{files, parallel};
use crate::engine::task::Task;
use crate::fetch::cache::{Artifact, Cache};
use crate::fetch::checksum;
use crate::impala::names::{
    ARCH_NAME, CREATE_CONFIGURATION, DOWNLOAD_JDBC_DRIVER, GENERATE_PARSER,
    IMPALA_POSTGRES_JDBC_DRIVER_VERSION, IMPALA_TOOLCHAIN, IMPALA_TOOLCHAIN_HOST,
    POSTGRES_JDBC_DRIVER, RUN_JS_TESTS, RUN_WEBUI_TESTS, SETUP_MYSQL, SETUP_NODEJS,
};
use crate::impala::settings::mirrors::MirrorKind;
use crate::impala::workspace::Workspace;

/// The other scripts that download. Each is followed by those that source it.
const SCRIPTS: [(&[&str], Purpose); 4] = [
    (&[DOWNLOAD_JDBC_DRIVER], Purpose::DataLoad),
    (&[SETUP_MYSQL], Purpose::Tests),
    (&[RUN_JS_TESTS], Purpose::Tests),
    (&[SETUP_NODEJS, RUN_WEBUI_TESTS], Purpose::Tests),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Build,
    /// PostgreSQL's driver, which Maven also brings when it builds the frontend.
    Configuration,
    DataLoad,
    Tests,
}

#[derive(Clone, Debug)]
pub struct Extra {
    pub origin: String,
    /// The kind of mirror that holds it, and its path there.
    pub kind: MirrorKind,
    pub path: String,
    pub purpose: Purpose,
    /// The scripts under whose name it is downloaded.
    pub scripts: &'static [&'static str],
    /// Where the script looks before it downloads. The others wait in the cache until it asks.
    pub place: Option<PathBuf>,
}

impl Extra {
    /// A wget that failed can leave an empty file.
    pub fn is_in_place(&self) -> bool {
        let file = self.place.as_ref().and_then(|place| place.metadata().ok());
        file.is_some_and(|file| file.len() > 0)
    }

    /// Whether a checkout builds and starts without it.
    pub fn is_optional(&self) -> bool {
        matches!(self.purpose, Purpose::DataLoad | Purpose::Tests)
    }

    pub fn artifact(&self, workspace: &Workspace) -> Result<Artifact> {
        let place = (self.kind, self.path.clone());
        Ok(Artifact {
            origin: self.origin.clone(),
            name: self.path.rsplit('/').next().unwrap_or_default().into(),
            sources: toolchain::sources_at(workspace, &self.origin, Some(place))?,
            expected: None,
            may_be_split: !self.path.ends_with(".jar"),
            package: None,
        })
    }

    fn matches_pin(&self, cache: &Cache) -> bool {
        let pinned = |bytes| cache.pin(&self.origin) == Some(&checksum::sha256_of(bytes));
        (self.place.as_ref()).is_some_and(|place| std::fs::read(place).is_ok_and(pinned))
    }
}

/// What this checkout's scripts name.
pub fn list(workspace: &Workspace) -> Vec<Extra> {
    let checkout = &workspace.checkout;
    let text = |path| files::read_lossy(&checkout.path(path));
    let mut extras = parser_generator(workspace, &text(GENERATE_PARSER)).unwrap_or_default();
    extras.extend(postgres_driver(workspace, &text(CREATE_CONFIGURATION)));
    let variable = |name: &str| match name {
        ARCH_NAME => Some(checkout.arch.as_str()),
        _ => checkout.var(name),
    };
    for (scripts, purpose) in SCRIPTS {
        for origin in script::urls(&text(scripts[0]), variable) {
            // A vendor's file has no place on the toolchain host, so our mirrors give it one.
            let external = origin.replacen("https://", "external/", 1);
            let place = toolchain::place_of(workspace, &origin);
            let (kind, path) = place.unwrap_or((MirrorKind::Toolchain, external));
            extras.push(Extra {
                origin,
                kind,
                path,
                purpose,
                scripts,
                place: None,
            });
        }
    }
    extras
}

fn parser_generator(workspace: &Workspace, script: &str) -> Option<Vec<Extra>> {
    let env = &workspace.checkout.env;
    let (host, toolchain) = (env.get(IMPALA_TOOLCHAIN_HOST)?, env.path(IMPALA_TOOLCHAIN)?);
    let (_, rest) = script.split_once("https://${IMPALA_TOOLCHAIN_HOST}/")?;
    let (folder, _) = rest.split_once('"')?;
    let names = Regex::new(r#"(?m)^JAVA_CUP[A-Z_]*="?([A-Za-z0-9._-]+\.jar)"#).ok()?;
    let jars = names.captures_iter(script).map(|name| Extra {
        origin: format!("https://{host}/{folder}/{}", &name[1]),
        kind: MirrorKind::Toolchain,
        path: format!("{folder}/{}", &name[1]),
        purpose: Purpose::Build,
        scripts: &[GENERATE_PARSER],
        place: Some(toolchain.join("java_cup").join(&name[1])),
    });
    Some(jars.collect())
}

fn postgres_driver(workspace: &Workspace, script: &str) -> Option<Extra> {
    const ARTIFACT: &str = "org/postgresql/postgresql";
    let env = &workspace.checkout.env;
    let version = env.get(IMPALA_POSTGRES_JDBC_DRIVER_VERSION)?;
    let (_, rest) = script.split_once("MAVEN_URL=\"")?;
    let repository = rest.split_once('"')?.0.strip_suffix(ARTIFACT)?;
    let path = format!("{ARTIFACT}/{version}/postgresql-{version}.jar");
    Some(Extra {
        origin: format!("{repository}{path}"),
        kind: MirrorKind::Maven,
        path,
        purpose: Purpose::Configuration,
        scripts: &[CREATE_CONFIGURATION],
        place: Some(env.path(POSTGRES_JDBC_DRIVER)?),
    })
}

/// Gets the missing extras for these purposes, into their place or else into the cache.
///
/// The script will try again when it runs, so a failure is a warning. It is an error where that try
/// is sure to fail: offline or under `--locked`, for a file that this run has `needed`.
pub fn install(
    workspace: &Workspace,
    purposes: &[Purpose],
    needed: Purpose,
    task: &Task,
) -> Result<()> {
    let (cache, settings) = (cache::open(workspace)?, &workspace.settings);
    // A vendor's host that is out of reach must not hold up a run that can do without it.
    let mut impatient = workspace.clone();
    impatient.settings.network.retries = 0;
    let tried_once = cache::open(&impatient)?;
    let is_sound = |it: &Extra| it.is_in_place() && (!settings.locked || it.matches_pin(&cache));
    let mut extras = list(workspace);
    extras.retain(|extra| purposes.contains(&extra.purpose) && !is_sound(extra));
    let results = parallel::all_at_once(&extras, |extra| {
        let is_needed = extra.purpose == needed;
        let is_spare = extra.is_optional() && !is_needed;
        let cache = if is_spare { &tried_once } else { &cache };
        if is_spare && cache.check_locked(&extra.origin).is_err() {
            task.warn(format!(
                "{} is left out: `buildall deps lock` has not pinned it",
                extra.origin
            ));
            return Ok(());
        }
        let outcome =
            cache
                .fetch(&extra.artifact(workspace)?, task)
                .and_then(|cached| match &extra.place {
                    Some(place) => files::write_atomic(place, fs_err::read(cached.path)?),
                    None => Ok(()),
                });
        let is_final = settings.locked && !is_spare || settings.network.offline && is_needed;
        match outcome {
            Err(error) if !is_final => super::tolerate(error, extra.purpose.consequence(), task),
            outcome => outcome,
        }
    });
    parallel::all_or_report(results).map(drop)
}

impl Purpose {
    /// What it means that such a file could not be had.
    pub fn consequence(self) -> &'static str {
        match self {
            Purpose::Build | Purpose::Configuration => "the build will try to get it",
            Purpose::DataLoad => "only the data load needs it",
            Purpose::Tests => "only a few tests need it",
        }
    }
}
