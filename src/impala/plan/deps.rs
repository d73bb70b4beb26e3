//! The deps stage.

use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use super::{Graph, Step, native};
use crate::base::error::Result;
use crate::engine::task::Task;
use crate::engine::{self, StepId};
use crate::impala::deps::extras::{self, Purpose};
use crate::impala::deps::python::known::KnownSdists;
use crate::impala::deps::toolchain_file::ToolchainFile;
use crate::impala::deps::{self, DepsAction, Part, maven, toolchain};
use crate::impala::names::{
    BOOTSTRAP_TOOLCHAIN, DOWNLOAD_APACHE_COMPONENTS, DOWNLOAD_CDH_COMPONENTS,
    DOWNLOAD_REQUIREMENTS, HIVE_HOME, SKIP_PYTHON_DOWNLOAD, SKIP_TOOLCHAIN_BOOTSTRAP,
};
use crate::impala::stage::Stage;
use crate::impala::tree;
use crate::impala::workspace::Workspace;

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
    workspace: &Workspace,
) -> Result<Vec<StepId>> {
    let (cleans, cleaned) = (beside_clean.is_some(), graph.ends());
    let mut added = Vec::new();
    if !workspace.checkout.is_true(SKIP_PYTHON_DOWNLOAD) {
        let python = python("SKIP_PYTHON_DOWNLOAD is not true", false);
        added.push(graph.add(python.needs(cleaned.clone())));
    }
    let installed = toolchain(graph, beside_clean, cleaned.clone(), slow, true, workspace)?;
    added.extend(installed);
    // With no mirror and nothing to check, the scripts get these when they need them.
    let settings = &workspace.settings;
    let is_wanted = |purpose| match purpose {
        Purpose::Build => {
            settings.network.offline || settings.locked || !settings.mirrors.toolchain.is_empty()
        }
        Purpose::Configuration => settings.locked || !settings.mirrors.maven.is_empty(),
        Purpose::DataLoad | Purpose::Tests => false,
    };
    if let Some(jars) = extras("jars", is_wanted, Purpose::Build, cleans, workspace) {
        added.push(graph.add(jars.needs(cleaned)));
    }
    Ok(added)
}

/// A step that downloads, of a command that is about nothing else.
pub fn asked_for(name: &str) -> Step {
    Step::new(name, Stage::Deps, "it was asked for").needs_network()
}

/// `buildall deps`: after what is in `graph`, one part or all that a run downloads before it builds.
pub fn fetch(mut graph: Graph, part: Option<Part>, workspace: &Workspace) -> Result<Graph> {
    let before = graph.ends();
    if part == Some(Part::Python)
        || part.is_none() && !workspace.checkout.is_true(SKIP_PYTHON_DOWNLOAD)
    {
        graph.add(python("it was asked for", true));
    }
    let for_maven =
        part == Some(Part::Maven) && maven::missing_kudu_repository(workspace).is_some();
    if for_maven || part.is_none_or(|part| part == Part::Toolchain) {
        toolchain(&mut graph, None, before, Slow::Always, false, workspace)?;
    }
    if part == Some(Part::Maven) {
        graph.then(asked_for("maven").does(DepsAction::Maven));
    }
    if let Some(jars) = extras("jars", |_| part.is_none(), Purpose::Build, false, workspace) {
        graph.add(jars);
    }
    Ok(graph)
}

/// `buildall deps toolchain --refresh`.
pub fn refresh(names: Vec<String>, workspace: &Workspace) -> Result<Graph> {
    let (action, _) = engine::closure("install packages again", move |workspace, task| {
        toolchain::refresh(workspace, &names, task)
    });
    fetch(
        Graph::of(asked_for("refresh").does(action)),
        Some(Part::Toolchain),
        workspace,
    )
}

/// `buildall deps lock`. It yields the file of pins, and how many it has.
pub fn lock(platforms: Vec<String>) -> (Graph, Receiver<(PathBuf, usize)>) {
    let pin = move |workspace: &Workspace, task: &Task| {
        let mut pins = toolchain::checksums(workspace, &platforms, task)?;
        pins.extend(deps::checksums(workspace, task)?);
        let paths = KnownSdists::of(&deps::cache::open(workspace)?).paths;
        let file = ToolchainFile::pin(&workspace.checkout.root, &pins, &paths)?;
        Ok((file, pins.len()))
    };
    let (action, pinned) = engine::closure("pin every download's checksum", pin);
    (Graph::of(asked_for("lock").does(action)), pinned)
}

fn python(why: &str, required: bool) -> Step {
    Step::new("python", Stage::Deps, why)
        .replaces(DOWNLOAD_REQUIREMENTS)
        .does(DepsAction::Python { required })
        .needs_network()
}

fn toolchain(
    graph: &mut Graph,
    beside_clean: Option<Vec<StepId>>,
    mut last: Vec<StepId>,
    slow: Slow,
    with_maven: bool,
    workspace: &Workspace,
) -> Result<Vec<StepId>> {
    let checkout = &workspace.checkout;
    let runs = |is_there: bool| slow == Slow::Always || workspace.force || !is_there;
    if let Some(native) =
        native::own_toolchain(workspace)?.filter(|_| runs(tree::has_toolchain(checkout)))
    {
        last = vec![graph.add(native.needs(last))];
    }
    let before = graph.ids();
    let components = [DOWNLOAD_CDH_COMPONENTS, DOWNLOAD_APACHE_COMPONENTS];
    if !checkout.is_true(SKIP_TOOLCHAIN_BOOTSTRAP)
        || components.iter().any(|name| checkout.is_true(name))
    {
        if let Some(checks) = beside_clean {
            let prefetch = Step::new("download", Stage::Deps, "it can overlap clean");
            last.push(
                graph.add(
                    prefetch
                        .does(DepsAction::Prefetch)
                        .needs_network()
                        .needs(checks),
                ),
            );
        }
        let toolchain = Step::new("toolchain", Stage::Deps, "the build needs it")
            .replaces(BOOTSTRAP_TOOLCHAIN)
            .does(DepsAction::Toolchain { with_maven })
            .needs_network();
        last = vec![graph.add(toolchain.needs(last))];
    }
    let has_hive = (checkout.env.path(HIVE_HOME)).is_some_and(|dir| dir.is_dir());
    let patches = native::hive_patches(workspace).filter(|_| runs(has_hive));
    for step in native::arm_libraries(workspace)?.into_iter().chain(patches) {
        last = vec![graph.add(step.needs(last))];
    }
    Ok(graph.ids().split_off(before.len()))
}

/// The step that gets what create-load-data.sh would wget. It guards the data stage, so that a
/// run which cannot have the file fails before it destroys anything.
pub fn for_data_load(workspace: &Workspace) -> Option<Step> {
    let is_wanted = |purpose| purpose == Purpose::DataLoad;
    let step = extras(
        "jdbc-driver",
        is_wanted,
        Purpose::DataLoad,
        false,
        workspace,
    )?;
    Some(step.guards(&[Stage::Data]))
}

fn extras(
    name: &str,
    is_wanted: impl Fn(Purpose) -> bool,
    needed: Purpose,
    cleans: bool,
    workspace: &Workspace,
) -> Option<Step> {
    let mut purposes = Vec::new();
    for extra in extras::list(workspace)
        .iter()
        .filter(|it| is_wanted(it.purpose))
    {
        // Under --locked, none counts as in place until the step has checked it.
        let is_missing = workspace.settings.locked || !extra.is_in_place();
        let is_due = match extra.purpose {
            Purpose::Build => is_missing && !workspace.checkout.is_true(SKIP_TOOLCHAIN_BOOTSTRAP),
            // The driver lies in fe/target, which clean removes.
            Purpose::Configuration => is_missing || cleans,
            Purpose::DataLoad | Purpose::Tests => true,
        };
        purposes.extend(is_due.then_some(extra.purpose));
    }
    let why = "wget would pass by the mirrors and the cache";
    let step = Step::new(name, Stage::Deps, why);
    (!purposes.is_empty()).then(|| {
        step.does(DepsAction::Extras(purposes, needed))
            .needs_network()
    })
}
