//! Snapshots, and the commands that look into the cluster's data.

mod checks;
mod kudu;
mod restore;
mod sample;
#[path = "../../support/mod.rs"]
mod support;
