//! Checkpoints: the files and databases of all services, from one instant.
//!
//! A save becomes a checkpoint with one rename. A restore has many renames, so it first notes its
//! checkpoint in a [`Pending`] record, and whichever command finds that record restores it again.

mod action;
mod automatic;
mod contents;
mod pending;
mod restore;
mod save;
mod store;
mod versions;

pub use action::CheckpointAction;
pub use automatic::Keep;
pub use contents::{has_data, holders};
pub use pending::{Pending, is_unfinished};
pub use store::{Checkpoint, Store, check_name};
pub use versions::check_versions;
