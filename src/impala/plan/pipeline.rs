//! All that buildall.sh does, as one graph.

use super::deps::Slow;
use super::{Facts, Graph, Step, build, checkpoint, cluster, data, deps, log_dirs, test};
use crate::base::error::Result;
use crate::impala::names::CLEAN;
use crate::impala::request::{Extent, Request};
use crate::impala::stage::Stage;

pub fn pipeline(request: &Request, facts: &Facts) -> Result<Graph> {
    let mut graph = Graph::default();
    graph.warnings.clone_from(&request.warnings);
    build::environment(&mut graph, &request.configure, facts);
    graph.env.extend(
        request
            .exports
            .iter()
            .map(|name| (name.to_string(), "1".to_owned())),
    );

    if request.extent == Extent::Everything {
        data::checks(&mut graph, request, facts);
    }
    let checks = graph.ends();
    if request.clean {
        let clean = Step::new("clean", Stage::Clean, "-noclean was not given");
        graph.then(
            clean
                .destroys("the build, the logs and the generated configuration")
                .does(crate::impala::cluster::Job::WarnBeforeClean)
                .does(facts.checkout.script(CLEAN)),
        );
    }
    graph.then(log_dirs());
    let overlap = request.clean.then_some(checks);
    let downloads = deps::steps(&mut graph, overlap, Slow::Always, facts)?;
    build::steps(&mut graph, request, &downloads, facts);
    if request.extent == Extent::Everything {
        let (keep, restore) = (
            checkpoint::keep(request, facts),
            data::metastore_snapshot(request),
        );
        let end_load = keep.as_ref().and(checkpoint::end_load(request));
        cluster::steps(&mut graph, request, keep, restore, facts)?;
        data::steps(&mut graph, request, facts)?;
        if let Some(end) = end_load {
            graph.then(end);
        }
        test::steps(&mut graph, request, facts)?;
        cluster::impala(&mut graph, request, facts)?;
    }
    Ok(graph)
}
