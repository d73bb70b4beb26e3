//! The deps stage.

use super::{Facts, Graph, Step, native};
use crate::base::error::Result;
use crate::engine::event::Stage;
use crate::fetch::mirrors::Kind;
use crate::impala::deps::{Job, Part};

/// The graph ends with clean, if there is one. A step that may overlap it needs only `checks`.
pub fn steps(graph: &mut Graph, checks: &[String], facts: &Facts) -> Result<()> {
    let cleaned = graph.ends();
    if !facts.checkout.is_true("SKIP_PYTHON_DOWNLOAD") {
        graph.add(python("SKIP_PYTHON_DOWNLOAD is not true", false).needs(&cleaned));
    }
    toolchain(graph, checks, cleaned.clone(), true, facts)?;
    // With no mirror and nothing to check, the scripts' own wget does as well.
    let settings = facts.settings;
    let redirected =
        settings.network.offline || settings.locked || !settings.mirrors.toolchain.is_empty();
    if let Some(jars) = jars(redirected, graph.has("clean"), facts) {
        graph.add(jars.needs(cleaned));
    }
    Ok(())
}

/// `buildall deps`: one part, or all that a run downloads before it builds.
pub fn alone(part: Option<Part>, facts: &Facts) -> Result<Graph> {
    let mut graph = Graph::default();
    if part == Some(Part::Python)
        || part.is_none() && !facts.checkout.is_true("SKIP_PYTHON_DOWNLOAD")
    {
        graph.add(python("it was asked for", true));
    }
    let for_maven = part == Some(Part::Maven) && facts.deps.lacks_kudu_repository;
    if for_maven || part.is_none_or(|part| part == Part::Toolchain) {
        toolchain(&mut graph, &[], Vec::new(), false, facts)?;
    }
    if part == Some(Part::Maven) {
        graph.then(Step::new("maven", Stage::Deps, "it was asked for").does(Job::Maven));
    }
    if let Some(jars) = jars(true, false, facts).filter(|_| part.is_none()) {
        graph.add(jars);
    }
    Ok(graph)
}

fn python(why: &str, required: bool) -> Step {
    Step::new("python", Stage::Deps, why)
        .replaces("infra/python/deps/download_requirements")
        .does(Job::Python { required })
}

fn toolchain(
    graph: &mut Graph,
    checks: &[String],
    mut last: Vec<String>,
    with_maven: bool,
    facts: &Facts,
) -> Result<()> {
    let checkout = facts.checkout;
    if let Some(native) = native::own_toolchain(facts)? {
        last = vec![graph.add(native.needs(last))];
    }
    let components = ["DOWNLOAD_CDH_COMPONENTS", "DOWNLOAD_APACHE_COMPONENTS"];
    if !checkout.is_true("SKIP_TOOLCHAIN_BOOTSTRAP")
        || components.iter().any(|name| checkout.is_true(name))
    {
        if graph.has("clean") {
            let prefetch = Step::new("download", Stage::Deps, "it can overlap clean");
            last.push(graph.add(prefetch.does(Job::Prefetch).needs(checks)));
        }
        let toolchain = Step::new("toolchain", Stage::Deps, "the build needs it")
            .replaces("bin/bootstrap_toolchain.py")
            .does(Job::Toolchain { with_maven });
        last = vec![graph.add(toolchain.needs(last))];
    }
    for step in native::adjustments(facts)? {
        last = vec![graph.add(step.needs(last))];
    }
    Ok(())
}

fn jars(from_toolchain_host: bool, cleans: bool, facts: &Facts) -> Option<Step> {
    let wanted = |&&(kind, in_place): &&(Kind, bool)| match kind {
        // The JDBC driver lies in fe/target, which clean removes.
        Kind::Maven => {
            (cleans || !in_place)
                && (facts.settings.locked || !facts.settings.mirrors.maven.is_empty())
        }
        _ => {
            !in_place && from_toolchain_host && !facts.checkout.is_true("SKIP_TOOLCHAIN_BOOTSTRAP")
        }
    };
    let mut kinds: Vec<Kind> = facts
        .deps
        .jars
        .iter()
        .filter(wanted)
        .map(|&(kind, _)| kind)
        .collect();
    kinds.dedup();
    let step = Step::new(
        "jars",
        Stage::Deps,
        "wget would pass by the mirrors and the cache",
    );
    (!kinds.is_empty()).then(|| step.does(Job::Jars(kinds)))
}
