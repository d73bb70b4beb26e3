//! Checks of the machine, and their fixes.

use crate::event::Stage;
use crate::workspace::Workspace;

/// Warnings from the checks that `stages` need and that cost nothing.
pub fn preflight(_workspace: &Workspace, _stages: &[Stage]) -> Vec<String> {
    Vec::new()
}
