//! One run of make or ninja, with ccache set up for it.

use super::generated::Unmade;
use super::targets;
use crate::base::error::{Kind, Result};
use crate::cmake::ccache::Ccache;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::names::DISABLE_CCACHE;
use crate::impala::workspace::Workspace;

/// Runs `commands` in order, and ends with what ccache did for them.
pub fn run(workspace: &Workspace, commands: &[Command], task: &Task) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    let ccache = ccache(workspace, task)?;
    let mut task = task.clone();
    for (name, value) in ccache.iter().flat_map(|ccache| &ccache.variables) {
        task.env.set(name, value);
    }
    let result = commands.iter().try_for_each(|command| {
        let (mut unknown, mut unmade) = (None, None);
        let result = task.watch(command, |line| {
            unknown = (unknown.take()).or_else(|| targets::unknown_in(line, command));
            unmade = unmade.take().or_else(|| Unmade::in_line(line));
        });
        result.map_err(|error| match (unknown, unmade) {
            (Some(target), _) => targets::unknown(&workspace.checkout, &target),
            (_, Some(unmade)) if error.kind == Kind::Failed => {
                unmade.explain(error, &workspace.checkout)
            }
            _ => error,
        })
    });
    if let Some(hits) = ccache.and_then(|ccache| ccache.summary(&task.env)) {
        task.summarize(hits);
    }
    result
}

fn ccache(workspace: &Workspace, task: &Task) -> Result<Option<Ccache>> {
    let Workspace {
        checkout, settings, ..
    } = workspace;
    let state_dir = checkout.create_state_dir()?;
    let is_used = task.env.raw(DISABLE_CCACHE).is_none();
    let Some(mut ccache) = is_used
        .then(|| Ccache::find(&task.env, &state_dir))
        .flatten()
    else {
        return Ok(None);
    };
    if settings.build.ccache_share {
        ccache.share_between_trees(&checkout.root, &state_dir)?;
    }
    let is_reachable = |storage: &&str| !settings.network.offline || storage.starts_with("file:");
    if let Some(storage) = settings.build.ccache_remote.as_deref().filter(is_reachable)
        && !ccache.use_remote(storage)
    {
        task.warn("build.ccache_remote is ignored: it needs ccache 4.4 or later");
    }
    Ok(Some(ccache))
}
