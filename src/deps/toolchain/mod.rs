//! The toolchain and the Hadoop components.

use crate::error::Result;
use crate::task::Task;
use crate::workspace::Workspace;

/// Downloads into the cache what `install` will need. It may run while clean does.
pub fn prefetch(_workspace: &Workspace, _task: &Task) -> Result<()> {
    Ok(())
}

pub fn install(workspace: &Workspace, task: &Task) -> Result<()> {
    task.run(&workspace.checkout.script("bin/bootstrap_toolchain.py"))
}
