//! The data stage, and the snapshots.

use super::{Action, Facts, Graph, Selection, Step};
use crate::base::error::Result;
use crate::engine::event::Stage;
use crate::impala::cluster;
use crate::impala::request::Request;
use crate::impala::snapshot::{Job, Policies, Save, Snapshots};

const LOAD_DATA: &str = "testdata/bin/create-load-data.sh";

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
    let guard = cluster::Job::Guard {
        scripts: vec![LOAD_DATA.into()],
    };
    graph.then(
        Step::new("load-data", Stage::Data, "data is loaded")
            .does(guard)
            .does(load),
    );
    Ok(())
}

/// `buildall snapshot load`: the pipeline's cluster and data stages, fitted to the tree as it is and
/// to Ranger's `policies`, if there is a Ranger.
pub fn load(mut request: Request, policies: Option<Policies>, facts: &Facts) -> Result<Graph> {
    // The loader builds the UDFs with MAKE_CMD.
    if let Some(last) = &facts.tree.last {
        request.configure = last.clone();
    }
    request.format_ranger = policies == Some(Policies::NoDatabase);
    let mut graph = super::pipeline(&request, facts)?;
    let stages = Selection {
        only: vec![Stage::Cluster, Stage::Data],
        ..Selection::default()
    };
    stages.apply(&mut graph);
    if policies == Some(Policies::SetUp)
        && let Some(step) = graph.steps.iter_mut().find(|step| step.id == "load-data")
        && let Some(Action::Run(loader)) = step.actions.last_mut()
    {
        loader.argv.push("-skip_ranger".into());
    }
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
