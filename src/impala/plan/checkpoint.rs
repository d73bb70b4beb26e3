//! The plans of `buildall checkpoint`, the steps that keep what the pipeline destroys, and the plan
//! that finishes what a kill or a failure cut short.

use std::time::Duration;

use super::{Graph, Step, cluster, log_dirs};
use crate::base::error::{Error, Result};
use crate::engine::Finished;
use crate::engine::process::quote;
use crate::impala::checkpoint::{self, CheckpointAction, Keep, Pending, Store};
use crate::impala::cluster::{ClusterAction, ClusterTable, Launch, RunningCluster, Service};
use crate::impala::milestone::Milestone;
use crate::impala::request::Request;
use crate::impala::stage::Stage;
use crate::impala::workspace::Workspace;
use crate::services::live::LiveServices;

pub const UNFINISHED: &str = "a save, a restore or a snapshot load has not ended; if it was cut \
    short, the next command that changes anything first makes the data whole";

const ASKED: &str = "it was asked for";
/// After this long, the data that a killed run left may have been mended by hand and put to use.
const MAY_BE_IN_USE: Duration = Duration::from_secs(3600);

/// `buildall checkpoint save`.
pub fn save(
    name: &str,
    overwrites: bool,
    finished: &Finished,
    workspace: &Workspace,
) -> Result<Graph> {
    // A resumed run may have saved it itself.
    if Store::of(workspace).has(name) && !overwrites && !finished.has(Milestone::CheckpointSaved) {
        let message = format!("there is a checkpoint {} already", quote(name));
        return Err(Error::usage(message).hint("choose another name, or add --overwrite"));
    }
    let table = &as_running(workspace)?;
    let pending = Pending::new(&workspace.checkout, Store::of(workspace), running(table));
    let replaced = (pending.store.has(name)).then_some("the older checkpoint of that name");
    let mut graph = begin(table, &pending);
    if table.get("hdfs").is_none() && table.get("ozone").is_none() {
        let warning = "the warehouse is not in the minicluster, so the checkpoint leaves it out";
        graph.warnings.push(warning.into());
    }
    stop(&mut graph, table);
    let save = step("save-checkpoint", ASKED).does(CheckpointAction::Save(name.into()));
    let save = save.achieves(Milestone::CheckpointSaved);
    graph.then(save.destroys(replaced).relies_on(graph.ids()));
    end(&mut graph, table, &pending);
    Ok(graph)
}

/// `buildall checkpoint restore`.
pub fn restore(name: &str, workspace: &Workspace) -> Result<Graph> {
    let (table, checkout) = (&as_running(workspace)?, &workspace.checkout);
    let store = Store::holding(name, workspace)?;
    let warnings = checkpoint::check_versions(&store.get(name)?, checkout, workspace.force)?;
    let mut pending = Pending::new(checkout, store, running(table));
    if let Some(unfinished) = Pending::read(&checkout.root)? {
        unfinished.check_same_data(checkout)?;
        pending = pending.taking_over(unfinished)?;
    }
    let mut graph = begin(table, &pending);
    graph.warnings.extend(warnings);
    restore_steps(&mut graph, table, name, ASKED, None);
    end(&mut graph, table, &pending);
    Ok(graph)
}

/// `buildall checkpoint delete`.
pub fn delete(name: &str, workspace: &Workspace) -> Result<Graph> {
    let (table, store) = (
        &ClusterTable::of(workspace)?,
        Store::holding(name, workspace)?,
    );
    let delete =
        step("delete-checkpoint", ASKED).does(CheckpointAction::Delete(store.clone(), name.into()));
    let delete = delete.destroys("the checkpoint");
    // The unfinished work may be waiting for the room that this makes, so its record stays.
    if let Some(unfinished) = Pending::read(&workspace.checkout.root)? {
        if unfinished.restore.as_deref() == Some(name) {
            let message = format!("{} is needed to make the data whole", quote(name));
            return Err(Error::usage(message).hint("`buildall cluster start` does that first"));
        }
        let mut graph = Graph::default();
        start_postgres(&mut graph, table);
        graph.then(delete);
        return Ok(graph);
    }
    let pending = Pending::new(&workspace.checkout, store, Vec::new());
    let mut graph = begin(table, &pending);
    graph.then(delete.relies_on(graph.ids()));
    end(&mut graph, table, &pending);
    Ok(graph)
}

/// Makes the data whole, and starts the services that the unfinished work had stopped. That work is
/// this command's own if it `has_just_failed`.
pub fn recovery(workspace: &Workspace, has_just_failed: bool) -> Result<Graph> {
    let (table, root) = (&ClusterTable::of(workspace)?, &workspace.checkout.root);
    let Some(pending) = Pending::read(root)? else {
        return Ok(Graph::default());
    };
    pending.check_same_data(&workspace.checkout)?;
    let mut graph = Graph::of(log_dirs());
    if let Some(name) = &pending.restore {
        graph.warnings.push(format!(
            "the data was left half replaced, so the checkpoint {} is restored \
             (deleting {} would leave the data as it is)",
            quote(name),
            Pending::path(root).display()
        ));
        let is_stale = !has_just_failed && pending.began.elapsed().ok() > Some(MAY_BE_IN_USE);
        let keep = (is_stale && workspace.settings.checkpoints.automatic > 0).then_some(Keep {
            before: "recovery",
            for_reload: false,
            prunes: false,
            rollback: None,
        });
        start_postgres(&mut graph, table);
        restore_steps(&mut graph, table, name, "the data is not whole", keep);
    }
    // The record goes first: a service that cannot start must not block every later command.
    graph.then(end_step());
    cluster::start(&mut graph, table, &table.among(&pending.running));
    Ok(graph)
}

/// The step that keeps what the pipeline's `request` destroys. The services must be stopped for it.
pub fn keep(
    request: &Request,
    finished: &Finished,
    table: &ClusterTable,
    workspace: &Workspace,
) -> Option<Step> {
    // A resumed run that is past this point would only keep its own half-done work.
    let destroys = (request.needs_services_down() || request.load_data)
        && !finished.has(Milestone::ClusterReconfigured);
    if !destroys || workspace.settings.checkpoints.automatic == 0 || !checkpoint::has_data(table) {
        return None;
    }
    let rollback = loads_snapshot(request).then(|| {
        let mut again = running(table);
        again.extend(table.minicluster().iter().map(|it| it.name.clone()));
        Pending::new(&workspace.checkout, Store::of(workspace), again)
    });
    let step = |name| Step::new(name, Stage::Cluster, "there is data to lose");
    let step = match rollback {
        Some(_) => step("begin-snapshot-load").achieves(Milestone::SnapshotLoadBegun),
        None => step("keep-data"),
    };
    let formats = request.format_cluster || request.format_metastore || request.format_ranger;
    let keep = Keep {
        before: match (request.load_data, formats) {
            (true, _) => "load",
            (false, true) => "format",
            (false, false) => "upgrade",
        },
        for_reload: request.load_data,
        prunes: true,
        rollback,
    };
    Some(step.does(keep))
}

/// The end of the snapshot load that [`keep`] began. It also ends a job that stops after the cluster
/// stage, whose work the next job must not undo.
pub fn end_load(request: &Request) -> Option<Step> {
    let end = step("end-snapshot-load", "the new data is whole").does(CheckpointAction::End);
    let end = end.achieves(Milestone::SnapshotLoadEnded);
    loads_snapshot(request).then(|| end.guards(&[Stage::Cluster, Stage::Data]))
}

fn loads_snapshot(request: &Request) -> bool {
    request.warehouse_snapshot.is_some() || request.metastore_snapshot.is_some()
}

fn begin(table: &ClusterTable, pending: &Pending) -> Graph {
    let mut graph = Graph::of(log_dirs());
    start_postgres(&mut graph, table);
    let mut begin = step("begin-checkpoint", "before anything stops");
    if !pending.running.is_empty() {
        // What could not be started again is not stopped.
        begin = begin.does(ClusterAction::Preflight {
            services: pending.running.clone(),
            restart: true,
            scripts: Vec::new(),
        });
    }
    graph.then(begin.does(CheckpointAction::Begin(pending.clone())));
    graph
}

fn restore_steps(
    graph: &mut Graph,
    table: &ClusterTable,
    name: &str,
    why: &str,
    keep: Option<Keep>,
) {
    graph.then(step("stage-checkpoint", why).does(CheckpointAction::Stage(name.into())));
    stop(graph, table);
    let commit = (step("restore-checkpoint", why).does_all(keep))
        .does(CheckpointAction::Commit(name.into()))
        .destroys("the services' present files and databases");
    graph.then(commit.relies_on(graph.ids()));
}

/// The record lasts until the services are back, so that the next command starts them after a kill.
fn end(graph: &mut Graph, table: &ClusterTable, pending: &Pending) {
    cluster::start(graph, table, &table.among(&pending.running));
    graph.then(end_step());
}

fn end_step() -> Step {
    step("end-checkpoint", "the data is whole").does(CheckpointAction::End)
}

fn start_postgres(graph: &mut Graph, table: &ClusterTable) {
    cluster::start(graph, table, &table.among(&["postgres"]));
}

fn stop(graph: &mut Graph, table: &ClusterTable) {
    cluster::stop(graph, table, &to_stop(table));
}

fn to_stop(table: &ClusterTable) -> Vec<&Service> {
    let mut services = table.with_dependents(&checkpoint::holders(table));
    services.retain(|service| !service.external);
    services
}

/// Those that are stopped for a save or a restore, and run now.
fn running(table: &ClusterTable) -> Vec<String> {
    let (live, services) = (LiveServices::scan(table, &[]), to_stop(table).into_iter());
    let running = services.filter(|service| live.runs(service));
    running.map(|service| service.name.clone()).collect()
}

/// The table with which Impala comes back at the size and with the flags that it has now.
fn as_running(workspace: &Workspace) -> Result<ClusterTable> {
    let table = ClusterTable::of(workspace)?;
    let running = Launch::of_running(workspace, &RunningCluster::find(&table))?;
    ClusterTable::with_launch(
        workspace,
        running.next(Default::default(), None, workspace)?,
    )
}

fn step(name: &str, why: &str) -> Step {
    Step::new(name, Stage::Data, why)
}
