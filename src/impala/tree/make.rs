//! One run of make or ninja, with ccache set up for it.

use super::generated::Unmade;
use super::targets;
use super::unity::{self, Retry};
use crate::base::error::{Kind, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::names::DISABLE_CCACHE;
use crate::impala::workspace::Workspace;
use crate::tools::cmake::ccache::Ccache;
use crate::tools::cmake::unity::Failure;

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
    let result = (commands.iter()).try_for_each(|command| run_one(workspace, command, &task));
    if let Some(hits) = ccache.and_then(|ccache| ccache.summary(&task.env)) {
        task.summarize(hits);
    }
    result
}

/// It runs again for as long as a batch of `-unity` may be to blame for its failure.
fn run_one(workspace: &Workspace, command: &Command, task: &Task) -> Result<()> {
    let checkout = &workspace.checkout;
    let mut retry = unity::open(checkout).map(|tree| Retry::new(workspace, tree));
    loop {
        let (mut unknown, mut unmade, mut failure) = (None, None, Failure::default());
        let result = task.watch(command, |line| {
            unknown = (unknown.take()).or_else(|| targets::unknown_in(line, command));
            unmade = unmade.take().or_else(|| Unmade::in_line(line));
            if retry.is_some() {
                failure.read(line);
            }
        });
        let Err(error) = result else {
            return retry.map_or(Ok(()), Retry::succeeded);
        };
        if let Some(retry) = retry.as_mut().filter(|_| error.exit_code.is_some())
            && retry.regroup(&failure, task)?
        {
            continue;
        }
        return Err(match (unknown, unmade) {
            (Some(target), _) => targets::unknown(checkout, &target),
            (_, Some(unmade)) if error.kind == Kind::Failed => unmade.explain(error, checkout),
            _ => error,
        });
    }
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
