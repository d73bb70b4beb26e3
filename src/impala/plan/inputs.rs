//! A stage that is run apart from the others must find what they would have left for it.

use super::Graph;
use crate::base::error::{Error, Result};
use crate::impala::cluster;
use crate::impala::request;
use crate::impala::stage::Stage;
use crate::impala::tree::{self, Configured};
use crate::impala::workspace::Workspace;

/// Fails if `part` leaves out a `planned` stage whose output a later stage needs and will not find.
pub fn check(
    planned: &[Stage],
    part: &mut Graph,
    asked: &request::Configure,
    workspace: &Workspace,
) -> Result<()> {
    use Stage::{Build, Clean, Cluster, Configure, Data, Deps, Impala, Package, Test};
    let (checkout, running) = (&workspace.checkout, part.open_stages());
    let user_of = |maker: Stage, users: &[Stage]| {
        let left_out = planned.contains(&maker) && !running.contains(&maker);
        (users.iter().copied()).find(|user| left_out && running.contains(user))
    };
    let missing = |user: Stage, what: &str, maker: Stage| {
        let hint = format!(
            "stage {maker} makes that: run it first, with the same flags and `--only {maker}`"
        );
        Err(Error::usage(format!("stage {user} needs {what}")).hint(hint))
    };
    let kept = !running.contains(&Clean);

    if let Some(user) = user_of(Deps, &[Configure, Build])
        && !tree::has_toolchain(checkout)
    {
        return missing(user, "the toolchain", Deps);
    }
    // Between the halves of -release_and_debug, a resumed build finds either type.
    let begun = (part.steps()).any(|step| step.stage == Build && !step.is_open());
    let as_asked = tree::configure::last(checkout)
        .is_some_and(|last| last.is_same_tree(asked) || begun || !running.contains(&Build));
    if let Some(user) = user_of(Configure, &[Build, Package])
        && !(kept && tree::has_cache(checkout) && as_asked)
    {
        let what = "a tree that cmake has configured for these flags";
        return missing(user, what, Configure);
    }
    // No refusal: the tree may come from `./buildall.sh -cmake_only`.
    if user_of(Configure, &[Build]).is_some()
        && !begun
        && let Some(drift) = Configured::stamps(checkout, None).map_or_else(Some, |it| it.change())
    {
        part.warnings
            .push(format!("stage configure is left out, although {drift}"));
    }
    if let Some(user) = user_of(Build, &[Package, Cluster, Data, Test, Impala])
        && !(kept && tree::built::is_built(checkout))
    {
        return missing(user, "the built frontend and impalad", Build);
    }
    if let Some(user) = user_of(Cluster, &[Data, Test, Impala]) {
        let down = cluster::missing_for(workspace)?;
        if !down.is_empty() {
            return Err(Error::usage(format!("stage {user} needs {} running", down.join(", ")))
                .hint("stage cluster starts them; `buildall cluster start` does so and formats nothing"));
        }
    }
    Ok(())
}
