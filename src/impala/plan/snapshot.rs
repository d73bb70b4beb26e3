//! The plans of `buildall snapshot`.

use super::{Graph, Step, cluster, log_dirs, pipeline};
use crate::base::error::{Error, Result};
use crate::engine::Finished;
use crate::impala::cluster::ClusterTable;
use crate::impala::request::{Flags, Request};
use crate::impala::snapshot::{Policies, Save, SnapshotAction};
use crate::impala::stage::Stage;
use crate::impala::workspace::Workspace;
use crate::impala::{doctor, tree};

/// `buildall snapshot load`: the pipeline's cluster and data stages, fitted to the tree as it is and
/// to Ranger's policies, if there is a Ranger.
pub fn load(flags: &Flags, finished: &Finished, workspace: &Workspace) -> Result<Graph> {
    let checkout = &workspace.checkout;
    let (mut request, table) = (Request::new(flags, checkout)?, ClusterTable::of(workspace)?);
    if !tree::built::is_built(checkout) {
        return Err(
            Error::usage("loading a snapshot needs the built frontend and impalad")
                .hint("build them first, with `buildall -noclean -notests`"),
        );
    }
    // The loader builds the UDFs with MAKE_CMD.
    request.configure = tree::configure::last(checkout).unwrap_or(request.configure);
    let policies = table
        .get("ranger")
        .map(|_| Policies::of(checkout))
        .transpose()?;
    request.format_ranger = policies == Some(Policies::NoDatabase);
    request.keep_ranger_setup = policies == Some(Policies::SetUp);
    let mut graph = pipeline::whole(&request, finished, workspace)?;
    graph.keep_stages(|stage| matches!(stage, Stage::Cluster | Stage::Data));
    let warnings = doctor::preflight(workspace, &graph.open_stages());
    graph.warnings.extend(warnings);
    Ok(graph)
}

/// `buildall snapshot save`.
pub fn save(save: Save, table: &ClusterTable) -> Graph {
    let mut graph = Graph::of(log_dirs());
    cluster::start(&mut graph, table, &table.among(&["postgres", "hdfs"]));
    graph.then(
        Step::new("save-snapshots", Stage::Data, "it was asked for")
            .does(SnapshotAction::Save(save)),
    );
    graph
}
