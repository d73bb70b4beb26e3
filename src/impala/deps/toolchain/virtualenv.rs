//! Carries the `platform` setting to the one other script that needs it, during make.
//!
//! Impala's wrappers reset `PYTHONPATH` before they run bootstrap_virtualenv.py, so the way in that
//! leaves the checkout unchanged is `BASH_ENV`.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::files;
use crate::engine::process::quote;
use crate::impala::workspace::Workspace;

const HOOK: &str = "platform.bash";

/// The label and the hook's path, if a hook is needed.
fn hook(workspace: &Workspace) -> Option<(&str, PathBuf)> {
    let checkout = &workspace.checkout;
    let label = workspace.settings.platform.as_deref()?;
    let needed = checkout
        .path("infra/python/bootstrap_virtualenv.py")
        .exists();
    needed.then(|| (label, checkout.state_dir().join(HOOK)))
}

/// Variables for every child. It writes nothing.
pub fn environment(workspace: &Workspace) -> Vec<(String, String)> {
    let Some((label, path)) = hook(workspace) else {
        return Vec::new();
    };
    vec![
        ("BUILDALL_PLATFORM".into(), label.into()),
        ("BASH_ENV".into(), path.to_string_lossy().into_owned()),
    ]
}

/// Writes the file that [`environment`] names.
pub fn prepare(workspace: &Workspace) -> Result<()> {
    let Some((_, path)) = hook(workspace) else {
        return Ok(());
    };
    let mut text = include_str!("virtualenv.bash").to_owned();
    // After `buildall env`, the user's BASH_ENV is ours.
    if let Some(theirs) = workspace
        .host
        .env
        .get("BASH_ENV")
        .filter(|it| !it.ends_with(HOOK))
    {
        text += &format!("if [[ -r {0} ]]; then . {0}; fi\n", quote(theirs));
    }
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        workspace.checkout.create_state_dir()?;
        files::write_atomic(&path, text)?;
    }
    Ok(())
}
