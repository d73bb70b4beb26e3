//! The deps stage.

use super::{Facts, Graph, Step, native};
use crate::base::error::Result;
use crate::engine::StepId;
use crate::impala::deps::extras::Purpose;
use crate::impala::deps::{Job, Part};
use crate::impala::names::{
    BOOTSTRAP_TOOLCHAIN, DOWNLOAD_APACHE_COMPONENTS, DOWNLOAD_CDH_COMPONENTS,
    DOWNLOAD_REQUIREMENTS, SKIP_PYTHON_DOWNLOAD, SKIP_TOOLCHAIN_BOOTSTRAP,
};
use crate::impala::stage::Stage;

/// When to run the steps that take long even with nothing to do: a toolchain's own build, and the
/// patches to Hive.
#[derive(Clone, Copy, PartialEq)]
pub enum Slow {
    Always,
    IfMissing,
}

/// If the graph ends with clean, `beside_clean` is what a step needs that may overlap it. Returns
/// the steps that are cheap to run again.
pub fn steps(
    graph: &mut Graph,
    beside_clean: Option<Vec<StepId>>,
    slow: Slow,
    facts: &Facts,
) -> Result<Vec<StepId>> {
    let (cleans, cleaned) = (beside_clean.is_some(), graph.ends());
    let mut added = Vec::new();
    if !facts.checkout.is_true(SKIP_PYTHON_DOWNLOAD) {
        added.push(
            graph.add(python("SKIP_PYTHON_DOWNLOAD is not true", false).needs(cleaned.clone())),
        );
    }
    added.extend(toolchain(
        graph,
        beside_clean,
        cleaned.clone(),
        slow,
        true,
        facts,
    )?);
    // With no mirror and nothing to check, the scripts get these when they need them.
    let settings = facts.settings;
    let is_wanted = |purpose| match purpose {
        Purpose::Build => {
            settings.network.offline || settings.locked || !settings.mirrors.toolchain.is_empty()
        }
        Purpose::Configuration => settings.locked || !settings.mirrors.maven.is_empty(),
        Purpose::DataLoad | Purpose::Tests => false,
    };
    if let Some(jars) = extras("jars", is_wanted, Purpose::Build, cleans, facts) {
        added.push(graph.add(jars.needs(cleaned)));
    }
    Ok(added)
}

/// A step that downloads, of a command that is about nothing else.
pub fn asked_for(name: &str) -> Step {
    Step::new(name, Stage::Deps, "it was asked for").needs_network()
}

/// `buildall deps`: after what is in `graph`, one part or all that a run downloads before it builds.
pub fn alone(mut graph: Graph, part: Option<Part>, facts: &Facts) -> Result<Graph> {
    let before = graph.ends();
    if part == Some(Part::Python) || part.is_none() && !facts.checkout.is_true(SKIP_PYTHON_DOWNLOAD)
    {
        graph.add(python("it was asked for", true));
    }
    let for_maven = part == Some(Part::Maven) && facts.deps.lacks_kudu_repository;
    if for_maven || part.is_none_or(|part| part == Part::Toolchain) {
        toolchain(&mut graph, None, before, Slow::Always, false, facts)?;
    }
    if part == Some(Part::Maven) {
        graph.then(asked_for("maven").does(Job::Maven));
    }
    if let Some(jars) = extras("jars", |_| part.is_none(), Purpose::Build, false, facts) {
        graph.add(jars);
    }
    Ok(graph)
}

fn python(why: &str, required: bool) -> Step {
    Step::new("python", Stage::Deps, why)
        .replaces(DOWNLOAD_REQUIREMENTS)
        .does(Job::Python { required })
        .needs_network()
}

fn toolchain(
    graph: &mut Graph,
    beside_clean: Option<Vec<StepId>>,
    mut last: Vec<StepId>,
    slow: Slow,
    with_maven: bool,
    facts: &Facts,
) -> Result<Vec<StepId>> {
    let checkout = facts.checkout;
    let runs = |is_there: bool| slow == Slow::Always || facts.force || !is_there;
    if let Some(native) = native::own_toolchain(facts)?.filter(|_| runs(facts.tree.has_toolchain)) {
        last = vec![graph.add(native.needs(last))];
    }
    let before = graph.ids();
    let components = [DOWNLOAD_CDH_COMPONENTS, DOWNLOAD_APACHE_COMPONENTS];
    if !checkout.is_true(SKIP_TOOLCHAIN_BOOTSTRAP)
        || components.iter().any(|name| checkout.is_true(name))
    {
        if let Some(checks) = beside_clean {
            let prefetch = Step::new("download", Stage::Deps, "it can overlap clean");
            last.push(graph.add(prefetch.does(Job::Prefetch).needs_network().needs(checks)));
        }
        let toolchain = Step::new("toolchain", Stage::Deps, "the build needs it")
            .replaces(BOOTSTRAP_TOOLCHAIN)
            .does(Job::Toolchain { with_maven })
            .needs_network();
        last = vec![graph.add(toolchain.needs(last))];
    }
    let patches = native::hive_patches(facts).filter(|_| runs(facts.tree.has_hive));
    for step in native::arm_libraries(facts)?.into_iter().chain(patches) {
        last = vec![graph.add(step.needs(last))];
    }
    Ok(graph.ids().split_off(before.len()))
}

/// The step that gets what create-load-data.sh would wget. It guards the data stage, so that a
/// run which cannot have the file fails before it destroys anything.
pub fn for_data_load(facts: &Facts) -> Option<Step> {
    let is_wanted = |purpose| purpose == Purpose::DataLoad;
    let step = extras("jdbc-driver", is_wanted, Purpose::DataLoad, false, facts)?;
    Some(step.guards(&[Stage::Data]))
}

fn extras(
    name: &str,
    is_wanted: impl Fn(Purpose) -> bool,
    needed: Purpose,
    cleans: bool,
    facts: &Facts,
) -> Option<Step> {
    let mut purposes = Vec::new();
    for extra in facts.deps.extras.iter().filter(|it| is_wanted(it.purpose)) {
        // Under --locked, none counts as in place until the step has checked it.
        let is_missing = facts.settings.locked || !extra.is_in_place();
        let is_due = match extra.purpose {
            Purpose::Build => is_missing && !facts.checkout.is_true(SKIP_TOOLCHAIN_BOOTSTRAP),
            // The driver lies in fe/target, which clean removes.
            Purpose::Configuration => is_missing || cleans,
            Purpose::DataLoad | Purpose::Tests => true,
        };
        purposes.extend(is_due.then_some(extra.purpose));
    }
    let step = Step::new(
        name,
        Stage::Deps,
        "wget would pass by the mirrors and the cache",
    );
    (!purposes.is_empty()).then(|| step.does(Job::Extras(purposes, needed)).needs_network())
}
