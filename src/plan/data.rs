//! The data stage, and the snapshots.

use super::{Facts, Graph, Step};
use crate::error::Result;
use crate::event::Stage;
use crate::request::Request;

/// The first steps of the pipeline, which all others wait for: see [`Step::guards`].
pub fn checks(_graph: &mut Graph, _request: &Request, _facts: &Facts) {}

/// The cluster stage puts this between the configuration and the start of the services.
pub fn metastore_snapshot(request: &Request, facts: &Facts) -> Option<Step> {
    let load = facts
        .checkout
        .script("testdata/bin/load-metastore-snapshot.sh");
    let load = load.arg(request.metastore_snapshot.as_ref()?);
    Some(
        Step::new(
            "metastore-snapshot",
            Stage::Cluster,
            "-metastore_snapshot_file",
        )
        .does(load),
    )
}

pub fn steps(graph: &mut Graph, request: &Request, facts: &Facts) -> Result<()> {
    if !request.load_data {
        return Ok(());
    }
    let generate = facts.checkout.script("bin/create_testdata.sh");
    graph.then(Step::new("generate-data", Stage::Data, "data is loaded").does(generate));
    let mut load = facts
        .checkout
        .script("testdata/bin/create-load-data.sh")
        .stdin("Y\n");
    if let Some(warehouse) = &request.warehouse_snapshot {
        load = load.arg("-snapshot_file").arg(warehouse);
    }
    if request.metastore_snapshot.is_some() {
        load = load.arg("-skip_metadata_load");
        load = load.arg_if(request.warehouse_snapshot.is_none(), "-skip_snapshot_load");
    }
    graph.then(Step::new("load-data", Stage::Data, "data is loaded").does(load));
    Ok(())
}
