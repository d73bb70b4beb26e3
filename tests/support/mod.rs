//! What the test suites share. Each suite compiles this on its own and uses a part of it.
#![allow(dead_code, unused_imports)]

pub mod daemon;
pub mod data;
pub mod postgres;
pub mod process;
pub mod recordings;
pub mod sample;
mod sandbox;
pub mod server;
pub mod stub;
pub mod trees;

pub use sandbox::{Outcome, Run, Sandbox, git, wait_until, write, write_script};
