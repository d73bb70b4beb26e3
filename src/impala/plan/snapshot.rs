//! The plans of `buildall snapshot`.

use super::{Facts, Graph, Step};
use crate::base::error::Result;
use crate::impala::cluster;
use crate::impala::request::Request;
use crate::impala::snapshot::{Job, Policies, Save};
use crate::impala::stage::Stage;

/// `buildall snapshot load`: the pipeline's cluster and data stages, fitted to the tree as it is and
/// to Ranger's `policies`, if there is a Ranger.
pub fn load(mut request: Request, policies: Option<Policies>, facts: &Facts) -> Result<Graph> {
    // The loader builds the UDFs with MAKE_CMD.
    if let Some(last) = &facts.tree.last {
        request.configure = last.clone();
    }
    request.format_ranger = policies == Some(Policies::NoDatabase);
    request.keep_ranger_setup = policies == Some(Policies::SetUp);
    let mut graph = super::pipeline(&request, facts)?;
    graph.keep_stages(|stage| matches!(stage, Stage::Cluster | Stage::Data));
    Ok(graph)
}

/// `buildall snapshot save`.
pub fn save(save: Save, table: &cluster::Table) -> Graph {
    let mut graph = Graph::default();
    graph.then(super::log_dirs());
    super::cluster::start(&mut graph, table, &table.among(&["postgres", "hdfs"]));
    graph.then(Step::new("save-snapshots", Stage::Data, "it was asked for").does(Job::Save(save)));
    graph
}
