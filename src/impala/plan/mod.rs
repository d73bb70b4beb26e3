//! The planner: a request and the facts in, a graph of steps out. It reads and changes nothing.

pub mod build;
pub mod cluster;
pub mod data;
pub mod deps;
mod facts;
mod graph;
pub mod inputs;
mod native;
mod render;
mod stages;
mod step;
pub mod test;

pub use facts::Facts;
pub use graph::Graph;
pub use stages::{Selection, resume};
pub use step::{Action, Skip, Step};

use crate::base::error::Result;
use crate::engine::event::Stage;
use crate::impala::request::{Extent, Request};
use crate::impala::tree;

/// All that buildall.sh does for `request`.
pub fn pipeline(request: &Request, facts: &Facts) -> Result<Graph> {
    let mut graph = Graph {
        warnings: request.warnings.clone(),
        ..Graph::default()
    };
    build::environment(&mut graph, &request.configure, facts);
    graph.env.extend(
        request
            .exports
            .iter()
            .map(|name| (name.to_string(), "1".to_owned())),
    );

    if request.extent == Extent::Everything {
        data::checks(&mut graph, request);
    }
    let checks = graph.ends();
    if request.clean {
        let clean = Step::new("clean", Stage::Clean, "-noclean was not given");
        graph.then(
            clean
                .does(crate::impala::cluster::Job::WarnBeforeClean)
                .does(facts.checkout.script("bin/clean.sh")),
        );
    }
    graph.then(log_dirs());
    deps::steps(&mut graph, &checks, facts)?;
    build::steps(&mut graph, request, facts);
    if request.extent == Extent::Everything {
        cluster::steps(&mut graph, request, facts)?;
        data::steps(&mut graph, request, facts)?;
        test::steps(&mut graph, request, facts)?;
        cluster::impala(&mut graph, request, facts)?;
    }
    Ok(graph)
}

/// Scripts of every later stage write into these directories without creating them.
pub fn log_dirs() -> Step {
    use Stage::{Build, Cluster, Configure, Data, Deps, Impala, Package, Test};
    Step::new("log-dirs", Deps, "the scripts expect them")
        .does(tree::Job::LogDirs)
        .guards(&[Deps, Configure, Build, Package, Cluster, Data, Test, Impala])
}
