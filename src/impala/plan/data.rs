//! The data stage, and the plan of `buildall data load`.

use super::build::{self, Wanted};
use super::{Graph, Step, with_log_dirs};
use crate::base::error::Result;
use crate::impala::cluster;
use crate::impala::data::Load;
use crate::impala::metastore::CreateIfMissing;
use crate::impala::milestone::Milestone;
use crate::impala::names::{
    ALL_BUT_TESTS, CREATE_CONFIGURATION, CREATE_LOAD_DATA, GENERATE_DATA, LOAD_METASTORE_SNAPSHOT,
};
use crate::impala::request::Request;
use crate::impala::snapshot::{Job, Snapshots};
use crate::impala::stage::Stage;
use crate::impala::workspace::Workspace;

/// The first steps of the pipeline, which all others wait for: see [`Step::guards`].
pub fn checks(graph: &mut Graph, request: &Request, workspace: &Workspace) {
    let snapshots = Snapshots {
        warehouse: request.warehouse_snapshot.clone(),
        metastore: request.metastore_snapshot.clone(),
    };
    let has_snapshot = snapshots.warehouse.is_some() || snapshots.metastore.is_some();
    if has_snapshot {
        let check = Step::new("check-snapshots", Stage::Clean, "before anything changes");
        graph.then(check.does(Job::Check(snapshots)).guards(&[
            Stage::Clean,
            Stage::Cluster,
            Stage::Data,
        ]));
    }
    // A warehouse that is restored, or was loaded before, has the JDBC driver.
    let loads_anew = request.load_data && !has_snapshot;
    if let Some(driver) = super::deps::for_data_load(workspace).filter(|_| loads_anew) {
        graph.then(driver);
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
            .replaces(LOAD_METASTORE_SNAPSHOT),
    )
}

pub fn steps(graph: &mut Graph, request: &Request, table: &cluster::Table, workspace: &Workspace) {
    if !request.load_data {
        return;
    }
    let generate = workspace.checkout.script(GENERATE_DATA);
    graph.then(Step::new("generate-data", Stage::Data, "data is loaded").does(generate));
    let mut load = workspace
        .checkout
        .script(CREATE_LOAD_DATA)
        .sparing(table.daemon_patterns())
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
        scripts: vec![CREATE_LOAD_DATA.into()],
    };
    graph.then(
        Step::new("load-data", Stage::Data, "data is loaded")
            .achieves(Milestone::DataLoaded)
            .destroys("the test tables and their files")
            .starts_service()
            .does(guard)
            .does(load),
    );
}

/// `buildall data load`: builds, unless told not to, starts what `load` needs, and runs it.
pub fn part(load: Load, builds: bool, workspace: &Workspace) -> Result<Graph> {
    let (checkout, table) = (&workspace.checkout, &cluster::Table::of(workspace)?);
    let mut graph = with_log_dirs();
    if !load.additions.is_empty() {
        let additions = load.additions.join(", ");
        (graph.warnings).push(format!(
            "also loading what these are made from: {additions}"
        ));
    }
    if builds {
        let wanted = Wanted {
            targets: vec![ALL_BUT_TESTS.into()],
            ..Wanted::default()
        };
        build::incremental(&mut graph, &wanted, workspace)?;
    }
    if load.needs_generated_files {
        let generate = Step::new(
            "generate-data",
            Stage::Data,
            "the tables are filled from it",
        );
        graph.then(generate.does(checkout.script(GENERATE_DATA)));
    }

    if table.get("metastore").is_some() {
        super::cluster::start(&mut graph, table, &table.among(&["postgres"]));
        let create = CreateIfMissing(table.command(&[CREATE_CONFIGURATION, "-create_metastore"]));
        graph.then(Step::new("create-metastore", Stage::Cluster, "tables need it").does(create));
    }
    let mut services = vec!["hdfs", "metastore", "hiveserver2", cluster::IMPALA];
    services.extend(
        ["kudu", "hbase"]
            .into_iter()
            .filter(|it| load.stores_in(it)),
    );
    super::cluster::start(&mut graph, table, &table.among(&services));

    let step = Step::new("load-tables", Stage::Data, "it was asked for");
    let step = step.destroys("changes to the tables that it loads again");
    graph.then(step.does(load).relies_on(graph.ids()));
    Ok(graph)
}
