//! The planner: a request and the facts in, a graph of steps out. It changes nothing.

pub mod build;
pub mod checkpoint;
pub mod cluster;
pub mod data;
pub mod deps;
mod facts;
pub mod inputs;
pub mod make;
mod native;
mod pipeline;
pub mod snapshot;
mod stages;
pub mod test;

pub use facts::Facts;
pub use pipeline::pipeline;
pub use stages::{Selection, check_timeouts};

use crate::engine;
use crate::impala::stage::Stage;
use crate::impala::tree;
use crate::impala::workspace::Workspace;

pub type Graph = engine::Graph<Workspace>;
pub type Step = engine::Step<Workspace>;

/// Scripts of every later stage write into these directories without creating them.
pub fn log_dirs() -> Step {
    use Stage::{Build, Cluster, Configure, Data, Deps, Impala, Package, Test};
    Step::new("log-dirs", Deps, "the scripts expect them")
        .does(tree::Job::LogDirs)
        .guards(&[Deps, Configure, Build, Package, Cluster, Data, Test, Impala])
}
