//! One run of make or ninja, with ccache set up for it.

use super::generated::Unmade;
use super::targets;
use super::unity::{self, Retry};
use crate::base::error::{Kind, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::names::DISABLE_CCACHE;
use crate::impala::workspace::Workspace;
use crate::tools::cmake::ccache::Ccache;
use crate::tools::cmake::stale::{Goals, Watch};
use crate::tools::cmake::unity::Failure;

/// Runs `commands` in order, and ends with what ccache did for them.
pub fn run(workspace: &Workspace, commands: &[Command], task: &Task) -> Result<()> {
    run_for(workspace, commands, None, task)
}

/// Like [`run`]. If the commands build just these `goals`, they are left out where they would do nothing.
pub fn run_for(
    workspace: &Workspace,
    commands: &[Command],
    goals: Option<&Goals>,
    task: &Task,
) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    let watch = Watch::open(&workspace.checkout);
    if goals.is_some_and(|goals| watch.is_made(goals)) {
        task.log("no file that these targets read or write has been written since they were built");
        return Ok(());
    }
    let ccache = ccache(workspace, task)?;
    let mut task = task.clone();
    for (name, value) in ccache.iter().flat_map(|ccache| &ccache.variables) {
        task.env.set(name, value);
    }
    // Gives make's result, and whether objects that may have come from ccache were wrong.
    let run_watched =
        |mut watch: Watch<_>, is_direct: bool, task: &Task| -> Result<(Result<()>, bool)> {
            watch.begin(is_direct, task)?;
            let result = (commands.iter())
                .try_for_each(|command| run_one(workspace, command, &mut watch, task));
            let made = goals.filter(|_| result.is_ok());
            match watch.end(made, task) {
                Ok(were_wrong) => Ok((result, were_wrong)),
                Err(error) => Err(result.err().unwrap_or(error)),
            }
        };
    let mut result = run_watched(watch, ccache.is_some(), &task);
    if let Ok((_, true)) = result {
        // ccache then goes by the preprocessed source, which has the headers that are found now.
        task.env.set("CCACHE_NODIRECT", "true");
        result = run_watched(Watch::open(&workspace.checkout), false, &task);
    }
    if let Some(hits) = ccache.and_then(|ccache| ccache.summary(&task.env)) {
        task.summarize(hits);
    }
    result?.0
}

/// It runs again for as long as a batch of `-unity` may be to blame for its failure.
fn run_one(
    workspace: &Workspace,
    command: &Command,
    watch: &mut Watch<Checkout>,
    task: &Task,
) -> Result<()> {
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
            && retry.regroup(&failure, watch, task)?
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
