//! The test stage, and the plan of `buildall test`.

use super::build::Wanted;
use super::{Facts, Graph, Step};
use crate::base::error::Result;
use crate::impala::cluster;
use crate::impala::request::Request;
use crate::impala::stage::Stage;
use crate::impala::suite::{Job, Needs, RESTARTERS, RUN_ALL_TESTS, Services};

pub fn steps(graph: &mut Graph, request: &Request, facts: &Facts) -> Result<()> {
    if let Some(tests) = &request.tests {
        let run = facts
            .checkout
            .script(RUN_ALL_TESTS)
            .args(["-e", &tests.strategy]);
        let job = Job::script(run.arg_if(tests.coverage, "-c"), &tests.strategy);
        let why = "neither -skiptests nor -notests was given";
        let killers = RESTARTERS.into_iter().chain([RUN_ALL_TESTS]);
        graph.then(test_step(job, killers, why, facts));
    }
    Ok(())
}

/// How the user overrules what the tests are thought to need.
#[derive(Debug, Default, clap::Args)]
pub struct Preparation {
    /// Build nothing first.
    #[arg(long)]
    no_build: bool,
    /// Start these services, or `none`, instead of those that the tests seem to need.
    #[arg(long, value_name = "SERVICE", value_delimiter = ',')]
    services: Vec<String>,
    /// Restart Impala first, so that it runs the code that was just built.
    #[arg(long)]
    restart: bool,
}

/// Builds and starts what `job` needs, then runs it.
pub fn alone(job: Job, needs: Needs, preparation: &Preparation, facts: &Facts) -> Result<Graph> {
    let mut graph = Graph::default();
    graph.then(super::log_dirs());
    if !preparation.no_build {
        let wanted = Wanted {
            targets: needs.targets.into_iter().collect(),
            ..Wanted::default()
        };
        super::build::incremental(&mut graph, &wanted, facts)?;
    } else if let Some(configured) = &facts.tree.last {
        graph.env.insert("MAKE_CMD".into(), configured.make.clone());
    }

    let table = &facts.cluster.table;
    let mut services = match (&preparation.services[..], needs.services) {
        ([], Services::None) => Vec::new(),
        ([], Services::Storage) => table.among(&["hdfs", "metastore"]),
        ([], Services::Minicluster) => table.minicluster(),
        ([], Services::Impala) => table.select(&[])?,
        ([only], _) if only == "none" => Vec::new(),
        (named, _) => table.select(named)?,
    };
    if preparation.services.is_empty() && !needs.ranger {
        services.retain(|service| service.name != "ranger");
    }
    let is_impala = |service: &&cluster::Service| service.name == cluster::IMPALA;
    let left_by_tests = needs.fresh_impala && services.iter().any(is_impala);
    if left_by_tests {
        let why = "Impala is restarted, because an earlier test started it with its own flags";
        graph.warnings.push(why.into());
    }
    let restart = preparation.restart || left_by_tests;
    if restart {
        services = table.with_needs(&services);
        services.retain(|service| !is_impala(service));
    }
    super::cluster::start(&mut graph, table, &services);
    if restart {
        super::cluster::restart_impala(&mut graph, facts)?;
    }
    // A resumed run must test the code that is in the tree by then.
    graph.then(test_step(job, needs.killers, "it was asked for", facts).relies_on(graph.ids()));
    Ok(graph)
}

fn test_step(
    job: Job,
    killers: impl IntoIterator<Item = &'static str>,
    why: &str,
    facts: &Facts,
) -> Step {
    let scripts: Vec<String> = killers.into_iter().map(Into::into).collect();
    let guard = (!scripts.is_empty()).then_some(cluster::Job::Guard { scripts });
    let job = job.sparing(&facts.cluster.table.daemon_patterns());
    Step::new("test", Stage::Test, why)
        .does_all(guard)
        .does(job)
}
