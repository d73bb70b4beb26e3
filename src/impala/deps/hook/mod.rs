//! The file that `BASH_ENV` names: the way into the checkout's scripts that leaves them unchanged.
//!
//! It carries the `platform` setting to bootstrap_virtualenv.py, whose wrappers reset `PYTHONPATH`,
//! and it sends the scripts' own wget and curl through the mirrors and the cache.

use super::extras;
use super::generated::Generated;
use crate::base::error::Result;
use crate::engine::process::quote;
use crate::impala::names::BOOTSTRAP_VIRTUALENV;
use crate::impala::workspace::Workspace;

const STEM: &str = "bash-env";
/// Remembers the user's own `BASH_ENV` once ours has taken its place.
const THEIR_FILE: &str = "BUILDALL_BASH_ENV";
/// The addresses that `buildall deps get` tries.
pub const SOURCES: &str = "BUILDALL_SOURCES";

/// Variables for every child. It writes nothing.
pub fn environment(workspace: &Workspace) -> Result<Vec<(&'static str, String)>> {
    let Some(file) = file(workspace)? else {
        return Ok(Vec::new());
    };
    let mut variables = vec![("BASH_ENV", file.path.display().to_string())];
    variables.extend(theirs(workspace).map(|file| (THEIR_FILE, file.into())));
    variables.extend(platform(workspace).map(|label| ("BUILDALL_PLATFORM", label.into())));
    Ok(variables)
}

/// Writes the file that [`environment`] names.
pub fn write(workspace: &Workspace) -> Result<()> {
    file(workspace)?.map_or(Ok(()), |file| file.write(&workspace.checkout))
}

fn file(workspace: &Workspace) -> Result<Option<Generated>> {
    let mut text = downloads(workspace)?;
    text.extend(platform(workspace).map(|_| include_str!("platform.bash")));
    if text.is_empty() {
        return Ok(None);
    }
    if let Some(theirs) = theirs(workspace) {
        text += &format!("if [[ -r {0} ]]; then . {0}; fi\n", quote(theirs));
    }
    Ok(Some(Generated::new(
        &workspace.checkout,
        STEM,
        "bash",
        text,
    )))
}

fn theirs(workspace: &Workspace) -> Option<&str> {
    let env = &workspace.host.env;
    match env.get("BASH_ENV") {
        // As in a shell that has evaluated `buildall env`.
        Some(ours) if Generated::is_named(ours, "") => env.get(THEIR_FILE),
        theirs => theirs,
    }
}

fn platform(workspace: &Workspace) -> Option<&str> {
    let reader = workspace.checkout.path(BOOTSTRAP_VIRTUALENV);
    workspace
        .settings
        .platform
        .as_deref()
        .filter(|_| reader.exists())
}

fn downloads(workspace: &Workspace) -> Result<String> {
    let (extras, settings) = (extras::list(workspace), &workspace.settings);
    if extras.is_empty() {
        return Ok(String::new());
    }
    let mut text = include_str!("download.bash").to_owned();
    let mut scripts = Vec::new();
    for extra in &extras {
        let sources = extra.artifact(workspace)?.sources;
        let sources: Vec<String> = sources.into_iter().map(String::from).collect();
        let (url, sources) = (quote(&extra.origin), sources.join(" "));
        text += &format!("buildall_sources[{url}]={}\n", quote(&sources));
        scripts.extend(
            extra
                .scripts
                .iter()
                .filter_map(|path| path.rsplit('/').next()),
        );
    }
    let (program, root) = (std::env::current_exe()?, &workspace.checkout.root);
    let (program, root) = (program.to_string_lossy(), root.to_string_lossy());
    let mut get = vec![&*program, "-C", &root];
    get.extend(settings.network.offline.then_some("--offline"));
    get.extend(settings.locked.then_some("--locked"));
    let get: Vec<String> = get
        .into_iter()
        .map(|word| quote(word).to_string())
        .collect();
    let (get, scripts) = (get.join(" "), scripts.join(" "));
    Ok(text
        + &format!(
            "buildall_get=({get} deps get)\nbuildall_scripts='{scripts}'\nbuildall_intercept\n"
        ))
}
