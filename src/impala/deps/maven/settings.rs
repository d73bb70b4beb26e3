//! The settings file and the options that point Maven at the mirrors.

use std::path::PathBuf;

use quick_xml::escape::escape;
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::secret;
use crate::fetch::net::{Client, Credentials};
use crate::impala::deps::generated::Generated;
use crate::impala::names::{CDP_MAVEN_REPOSITORY, IMPALA_MAVEN_OPTIONS, IMPALA_TOOLCHAIN_HOST};
use crate::impala::settings::mirrors::MirrorKind;
use crate::impala::workspace::Workspace;
use crate::tools::maven::mirrors::{Mirror, merge};
use crate::tools::maven::settings::{UserSettings, global_settings, split_settings};

pub const CDP_REPOSITORY: &str = "impala.cdp.repo";
/// A directory of the toolchain: no mirror has its artifacts.
pub const KUDU_REPOSITORY: &str = "impala.toolchain.kudu.repo";

/// Remembers the user's own file once ours has taken its place in the options.
const THEIR_FILE: &str = "BUILDALL_MAVEN_SETTINGS";
const OUR_FILE: &str = "maven-settings";

/// The variables that make Maven read our settings file and, offline, leave the network alone.
pub fn environment(workspace: &Workspace) -> Result<Vec<(&'static str, String)>> {
    let env = &workspace.checkout.env;
    let (named, mut options) = split_settings(env.words(IMPALA_MAVEN_OPTIONS));
    let (mirrored, offline) = (
        !mirrors(workspace)?.is_empty(),
        workspace.settings.network.offline,
    );
    // As in a shell that has evaluated `buildall env`.
    let inherited = named
        .as_ref()
        .is_some_and(|file| Generated::is_named(file, OUR_FILE));
    let theirs = if inherited {
        env.get(THEIR_FILE).map(String::from)
    } else {
        named
    };
    for file in [None].into_iter().chain(theirs.as_deref().map(Some)) {
        // A file that cannot be read is Maven's to report, unless we have to merge it.
        let _ = their_settings(workspace, file).inspect(|it| it.register_passwords(env));
    }
    if !(mirrored || offline || inherited) {
        return Ok(Vec::new());
    }
    if env
        .raw(IMPALA_MAVEN_OPTIONS)
        .is_some_and(|it| it.to_str().is_none())
    {
        return Err(Error::usage(format!(
            "{IMPALA_MAVEN_OPTIONS} is not UTF-8, so nothing can be added to it"
        ))
        .hint("move the option that is not ASCII to MAVEN_OPTS"));
    }
    let file = match mirrored {
        // `write` reports a failure, so that commands which run nothing still work.
        true => {
            let text = merged(workspace, theirs.as_deref()).unwrap_or_default();
            Some(our_file(workspace, text).path.display().to_string())
        }
        false => theirs.clone(),
    };
    options.extend(file.map(|file| format!("-s {file}")));
    if offline {
        // Directories stay readable: the toolchain's Kudu repository is one.
        let ours = ["--offline", "-Daether.offline.protocols=file"].map(String::from);
        options.retain(|option| !ours.contains(option));
        options.extend(ours);
    }
    Ok(vec![
        (IMPALA_MAVEN_OPTIONS, options.join(" ")),
        (THEIR_FILE, theirs.unwrap_or_default()),
    ])
}

/// Writes the settings file that [`environment`] named.
pub fn write(workspace: &Workspace) -> Result<()> {
    if mirrors(workspace)?.is_empty() {
        return Ok(());
    }
    let text = merged(workspace, workspace.checkout.env.get(THEIR_FILE))?;
    our_file(workspace, text).write(&workspace.checkout)
}

/// The user's own settings, once [`environment`] is in force.
pub fn of_user(workspace: &Workspace) -> Result<UserSettings> {
    let env = &workspace.checkout.env;
    let named = split_settings(env.words(IMPALA_MAVEN_OPTIONS)).0;
    let named = named.filter(|file| !Generated::is_named(file, OUR_FILE));
    their_settings(workspace, named.as_deref().or(env.get(THEIR_FILE)))
}

pub fn local_repository(theirs: &UserSettings, workspace: &Workspace) -> PathBuf {
    theirs.local_repository(
        &workspace.host,
        &workspace.checkout.env,
        IMPALA_MAVEN_OPTIONS,
    )
}

fn our_file(workspace: &Workspace, text: String) -> Generated {
    Generated::new(&workspace.checkout, OUR_FILE, "xml", text)
}

fn merged(workspace: &Workspace, named: Option<&str>) -> Result<String> {
    let mut mirrors = mirrors(workspace)?;
    let client = Client::new(&workspace.host, &workspace.settings.network);
    for mirror in &mut mirrors {
        mirror.login = client.credentials(&mirror.url)?.map(login);
        // Maven logs addresses.
        mirror.url = secret::without_login(&mirror.url);
    }
    let theirs = their_settings(workspace, named)?;
    let global = global_settings(&workspace.checkout.env).unwrap_or_default();
    merge(&theirs.text, &global, &mirrors, KUDU_REPOSITORY).map_err(|cause| theirs.malformed(cause))
}

/// Maven takes one mirror for a repository.
fn mirrors(workspace: &Workspace) -> Result<Vec<Mirror>> {
    let settings = &workspace.settings.mirrors;
    let first = |kind| {
        let usable = |url: &Url| !workspace.settings.network.offline || url.scheme() == "file";
        let urls = settings.urls(kind);
        urls.iter()
            .find(|url| usable(url))
            .or(urls.first())
            .cloned()
    };
    let mut wanted = Vec::new();
    if let Some((root, path)) = first(MirrorKind::Toolchain).zip(cdp_path(workspace)) {
        wanted.push((CDP_REPOSITORY, CDP_REPOSITORY, root.join(path)?));
    }
    if let Some(url) = first(MirrorKind::Maven) {
        wanted.push(("central", settings.maven_mirror_of(), url));
    }
    let mirror = |(repository, of, url): (_, &str, _)| Mirror {
        repository,
        of: of.into(),
        url,
        login: None,
    };
    Ok(wanted.into_iter().map(mirror).collect())
}

/// The inside of a `<server>`.
fn login(credentials: Credentials) -> String {
    match credentials {
        Credentials::Basic { username, password } => {
            let (username, password) = (escape(username), escape(password));
            format!("<username>{username}</username><password>{password}</password>")
        }
        Credentials::Bearer(token) => format!(
            "<configuration><httpHeaders><property><name>Authorization</name>\
             <value>Bearer {}</value></property></httpHeaders></configuration>",
            escape(token)
        ),
    }
}

/// The path of the CDP repository on the toolchain host, if that is where it is.
pub fn cdp_path(workspace: &Workspace) -> Option<&str> {
    let env = &workspace.checkout.env;
    let (_, address) = env.get(CDP_MAVEN_REPOSITORY)?.split_once("://")?;
    address
        .strip_prefix(env.get(IMPALA_TOOLCHAIN_HOST)?)?
        .strip_prefix('/')
}

fn their_settings(workspace: &Workspace, named: Option<&str>) -> Result<UserSettings> {
    let named = named.map(|file| super::project(workspace).join(file));
    if let Some(missing) = named.as_ref().filter(|file| !file.exists()) {
        let hint = format!("{IMPALA_MAVEN_OPTIONS} names it with -s; give its full path");
        return Err(Error::usage(format!("{} does not exist", missing.display())).hint(hint));
    }
    UserSettings::read(&workspace.host, &workspace.checkout.env, named)
}
