//! Snapshots, test runs, and the commands that look into the cluster's data.

mod checks;
mod daemon;
mod fixture;
mod kudu;
mod postgres;
mod restore;
mod sample;
mod services;
mod suites;
#[path = "../support/mod.rs"]
mod support;
