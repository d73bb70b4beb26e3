//! The settings file and the options that point Maven at the mirrors.

use std::path::PathBuf;

use quick_xml::escape::escape;
use url::Url;

use super::merge::{self, Mirror};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::secret;
use crate::fetch::net::{Client, Credentials};
use crate::impala::settings::mirrors::MirrorKind;
use crate::impala::workspace::Workspace;

pub const OPTIONS: &str = "IMPALA_MAVEN_OPTIONS";
pub const CDP_REPOSITORY: &str = "impala.cdp.repo";

/// Remembers the user's own file once ours has taken its place in the options.
const THEIR_FILE: &str = "BUILDALL_MAVEN_SETTINGS";
const OUR_FILE: &str = ".buildall/maven-settings.xml";

/// The variables that make Maven read our settings file and, offline, leave the network alone.
pub fn environment(workspace: &Workspace) -> Result<Vec<(&'static str, String)>> {
    let env = &workspace.checkout.env;
    let (named, mut options) = split_settings(env.words(OPTIONS));
    let (mirrored, offline) = (
        !mirrors(workspace)?.is_empty(),
        workspace.settings.network.offline,
    );
    // As in a shell that has evaluated `buildall env`.
    let inherited = named.as_ref().is_some_and(|file| file.ends_with(OUR_FILE));
    let theirs = if inherited {
        env.get(THEIR_FILE).map(String::from)
    } else {
        named
    };
    register_passwords(workspace, theirs.as_deref());
    if !(mirrored || offline || inherited) {
        return Ok(Vec::new());
    }
    let file = match mirrored {
        true => Some(workspace.checkout.path(OUR_FILE).display().to_string()),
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
        (OPTIONS, options.join(" ")),
        (THEIR_FILE, theirs.unwrap_or_default()),
    ])
}

/// Writes the settings file that [`environment`] named.
pub fn write(workspace: &Workspace) -> Result<()> {
    let mut mirrors = mirrors(workspace)?;
    if mirrors.is_empty() {
        return Ok(());
    }
    let client = Client::new(&workspace.host, &workspace.settings.network);
    for mirror in &mut mirrors {
        mirror.login = client.credentials(&mirror.url)?.map(login);
        // Maven logs addresses.
        mirror.url = secret::without_login(&mirror.url);
    }
    let (path, text) = their_settings(workspace, workspace.checkout.env.get(THEIR_FILE))?;
    let merged = merge::merge(&text, &mirrors).map_err(|cause| {
        Error::usage(format!("{}: {cause}", path.display()))
            .hint("mend the file; Maven cannot read it either")
    })?;
    let ours = workspace.checkout.path(OUR_FILE);
    if std::fs::read(&ours).ok().as_deref() != Some(merged.as_bytes()) {
        workspace.checkout.create_state_dir()?;
        files::write_private(&ours, merged)?;
    }
    Ok(())
}

/// Maven takes one mirror for a repository. Each keeps the id of the repository that it
/// stands for, because the local repository files artifacts under that id: under a new one
/// Maven would ask for everything again, with and without buildall.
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
    let mirror = |(id, of, url): (_, &str, _)| Mirror {
        id,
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
    let (_, address) = env.get("CDP_MAVEN_REPOSITORY")?.split_once("://")?;
    address
        .strip_prefix(env.get("IMPALA_TOOLCHAIN_HOST")?)?
        .strip_prefix('/')
}

/// The settings file that the options name, and the other options.
fn split_settings<'a>(mut words: impl Iterator<Item = &'a str>) -> (Option<String>, Vec<String>) {
    let (mut file, mut others) = (None, Vec::new());
    while let Some(word) = words.next() {
        let attached = ["--settings=", "-s=", "-s"]
            .iter()
            .find_map(|flag| word.strip_prefix(flag));
        let named = match word {
            "-s" | "--settings" => words.next(),
            _ => attached.filter(|rest| !["trict-checksums", "how-version"].contains(rest)),
        };
        match named {
            // Maven takes the first.
            Some(path) => drop(file.get_or_insert_with(|| path.to_string())),
            None => others.push(word.to_string()),
        }
    }
    (file, others)
}

/// Maven can print its settings, and its output goes into our logs.
fn register_passwords(workspace: &Workspace, named: Option<&str>) {
    for file in [None].into_iter().chain(named.map(Some)) {
        // A file that cannot be read is Maven's to report, unless we have to merge it.
        let (_, text) = their_settings(workspace, file).unwrap_or_default();
        for password in merge::passwords(&text) {
            let variable = password
                .strip_prefix("${env.")
                .and_then(|rest| rest.strip_suffix('}'));
            let value = variable.map(|name| workspace.checkout.env.get(name).unwrap_or_default());
            secret::register(value.unwrap_or(&password));
        }
    }
}

/// The file that Maven would have read, and its text.
fn their_settings(workspace: &Workspace, named: Option<&str>) -> Result<(PathBuf, String)> {
    let path = match named {
        Some(file) => super::project(workspace).join(file),
        None => user_home(workspace).join(".m2/settings.xml"),
    };
    let text = match files::read_text(&path)? {
        None if named.is_some() => {
            return Err(Error::usage(format!("{} does not exist", path.display()))
                .hint(format!("{OPTIONS} names it with -s; give its full path")));
        }
        text => text.filter(|text| !text.trim().is_empty()),
    };
    Ok((
        path,
        text.unwrap_or_else(|| "<settings>\n</settings>\n".into()),
    ))
}

fn user_home(workspace: &Workspace) -> PathBuf {
    let mut options = workspace.checkout.env.words("MAVEN_OPTS");
    let moved = options.find_map(|option| option.strip_prefix("-Duser.home="));
    moved.map_or_else(|| workspace.host.home(), PathBuf::from)
}
