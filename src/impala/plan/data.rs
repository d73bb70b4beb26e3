//! The data stage, and the snapshots.

use super::{Facts, Graph, Step};
use crate::base::error::Result;
use crate::impala::cluster;
use crate::impala::request::Request;
use crate::impala::snapshot::{Job, Snapshots};
use crate::impala::stage::Stage;

const LOAD_DATA: &str = "testdata/bin/create-load-data.sh";
const LOAD_STEP: &str = "load-data";

/// The first steps of the pipeline, which all others wait for: see [`Step::guards`].
pub fn checks(graph: &mut Graph, request: &Request) {
    let snapshots = Snapshots {
        warehouse: request.warehouse_snapshot.clone(),
        metastore: request.metastore_snapshot.clone(),
    };
    if snapshots.warehouse.is_some() || snapshots.metastore.is_some() {
        let check = Step::new("check-snapshots", Stage::Clean, "before anything changes");
        graph.then(check.does(Job::Check(snapshots)).guards(&[
            Stage::Clean,
            Stage::Cluster,
            Stage::Data,
        ]));
    }
}

/// The cluster stage puts this between the configuration and the start of the services.
pub fn metastore_snapshot(request: &Request) -> Option<Step> {
    let restore = Job::RestoreMetastore(request.metastore_snapshot.clone()?);
    let step = Step::new(
        "metastore-snapshot",
        Stage::Cluster,
        "-metastore_snapshot_file",
    );
    Some(
        step.does(restore)
            .destroys("the metastore's database")
            .replaces("testdata/bin/load-metastore-snapshot.sh"),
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
        .script(LOAD_DATA)
        .sparing(facts.cluster.table.daemon_patterns())
        .stdin("Y\n");
    if let Some(warehouse) = &request.warehouse_snapshot {
        load = load.arg("-snapshot_file").arg(warehouse);
    }
    if request.metastore_snapshot.is_some() {
        load = load.arg("-skip_metadata_load");
        load = load.arg_if(request.warehouse_snapshot.is_none(), "-skip_snapshot_load");
    }
    load = load.arg_if(request.keep_ranger_setup, "-skip_ranger");
    let guard = cluster::Job::Guard {
        scripts: vec![LOAD_DATA.into()],
    };
    graph.then(
        Step::new(LOAD_STEP, Stage::Data, "data is loaded")
            .destroys("the test tables and their files")
            .starts_service()
            .does(guard)
            .does(load),
    );
    Ok(())
}

/// Whether the load is among the steps that an earlier run `finished`.
pub fn is_loaded(finished: &[String]) -> bool {
    finished.iter().any(|step| step == LOAD_STEP)
}
