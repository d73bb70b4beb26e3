//! The cluster and impala stages.

use super::{Action, Facts, Graph, Step};
use crate::error::Result;
use crate::event::Stage;
use crate::request::Request;

pub fn steps(graph: &mut Graph, request: &Request, facts: &Facts) -> Result<()> {
    if !request.minicluster {
        return Ok(());
    }
    let checkout = facts.checkout;
    let step = |id, why| Step::new(id, Stage::Cluster, why);
    let kill = checkout
        .script("bin/start-impala-cluster.py")
        .args(["--kill", "--force"]);
    graph.then(step("stop-impala", "it must pick up the new build").does(kill));
    if request.needs_services_down() {
        // buildall.sh ignores a failure of this one.
        let kill = checkout.script("testdata/bin/kill-all.sh");
        graph.then(step("stop-cluster", "data or a database is replaced").does(kill));
    }
    let configure = checkout
        .script("bin/create-test-configuration.sh")
        .arg_if(request.format_ranger, "-create_ranger_policy_db")
        .arg_if(
            request.format_metastore && request.metastore_snapshot.is_none(),
            "-create_metastore",
        )
        .arg_if(request.upgrade_metastore, "-upgrade_metastore_db");
    graph.then(step("cluster-config", "the services read it").does(configure));
    if let Some(restore) = super::data::metastore_snapshot(request, facts) {
        graph.then(restore);
    }
    let run_all = checkout
        .script("testdata/bin/run-all.sh")
        .arg_if(request.format_cluster, "-format");
    graph.then(step("run-all", "the services are restarted").does(run_all));
    Ok(())
}

/// The last stage of the pipeline.
pub fn impala(graph: &mut Graph, request: &Request, facts: &Facts) -> Result<()> {
    if request.start_impala {
        restart_impala(graph, facts)?;
    }
    Ok(())
}

/// After everything so far.
pub fn restart_impala(graph: &mut Graph, facts: &Facts) -> Result<()> {
    let start = facts.checkout.script("bin/start-impala-cluster.py");
    graph.then(Step::new("start-impala", Stage::Impala, "it was asked for").does(start));
    Ok(())
}

/// What the clean step does before it runs clean.sh.
pub fn before_clean(_facts: &Facts) -> Option<Action> {
    None
}
