//! Checkpoints, snapshots, `data load`, and the commands that look into the cluster's data.

mod checkpoints;
mod checks;
pub mod cluster;
mod keeping;
mod kills;
mod kudu;
mod loading;
mod real;
mod restore;
mod sample;
