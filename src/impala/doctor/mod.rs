//! Checks of the machine, and their fixes.

mod apply;
mod change;
mod checks;
mod finding;
pub mod fix;
mod machine;
mod manager;
mod prerequisites;
pub mod render;
mod script;
mod subject;

use std::path::Path;

pub use apply::Applier;
pub use change::Change;
use checks::CHECKS;
pub use finding::{Finding, Status};
pub use subject::Subject;

use crate::base::parallel;
use crate::engine::task::Task;
use crate::impala::stage::Stage;
use crate::impala::workspace::Workspace;

/// Every check's finding, in order. They run side by side, since most wait for a program or a server.
pub fn examine(subject: &Subject) -> Vec<Finding> {
    parallel::all_at_once(&CHECKS, |check| check.run(subject))
}

/// Warnings from the checks that `stages` need and that cost nothing.
pub fn preflight(workspace: &Workspace, stages: &[Stage]) -> Vec<String> {
    let (host, root) = (&workspace.host, &workspace.checkout.root);
    let task = Task::unobserved(Default::default(), root.clone());
    let (settings, sysroot) = (&workspace.settings, Path::new("/"));
    let subject = Subject::new(host, settings, root, Ok(workspace), sysroot, &task);
    let mut findings: Vec<_> = CHECKS
        .iter()
        .filter(|check| check.before.is_some_and(|stage| stages.contains(&stage)))
        .map(|check| check.run(&subject))
        .filter(|finding| finding.status >= Status::Warning)
        .collect();
    // A bad toolchain.toml fails several checks alike.
    findings.dedup_by(|a, b| a.message == b.message);
    let line = |finding: Finding| {
        format!(
            "{}: {} (see `buildall doctor`)",
            finding.check, finding.message
        )
    };
    findings.into_iter().map(line).collect()
}
