//! The configure, build and package stages.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::deps::{self, Slow};
use super::make::{self, BUILD};
use super::{Graph, Step};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::engine::process::Command;
use crate::engine::{Finished, StepId};
use crate::impala::milestone::Milestone;
use crate::impala::names::{
    ALL_BUT_TESTS, BACKEND_BUT_TESTS, BUILD_FARM, CACHELINESIZE_AARCH64, CMAKE_MODULES,
    GEN_BUILD_VERSION, IMPALA_BUILD_THREADS, IMPALA_MAKE_FLAGS, IMPALA_MAVEN_OPTIONS, JAVA_TARGET,
    MAKE_CMD, MAKE_UDF_PACKAGE,
};
use crate::impala::request::{BuildType, Configure, Extent, Flag, Request};
use crate::impala::stage::Stage;
use crate::impala::tree::custom_targets::{Build, WholeBuild};
use crate::impala::tree::{self, TreeAction, paths};
use crate::impala::workspace::Workspace;
use crate::tools::cmake::unity;

/// Targets that run Maven. So does a make with no target.
const JAVA_TARGETS: [&str; 3] = [JAVA_TARGET, "all", ALL_BUT_TESTS];

/// The variables that buildall.sh exports for the scripts that it calls.
pub fn environment(graph: &mut Graph, configure: &Configure, workspace: &Workspace) {
    graph.env.insert(MAKE_CMD.into(), configure.make.clone());
    if !tree::is_cdp_current(&workspace.checkout) {
        // Has Maven look again for artifacts that it once failed to find.
        let options = workspace
            .checkout
            .var(IMPALA_MAVEN_OPTIONS)
            .unwrap_or_default();
        graph
            .env
            .insert(IMPALA_MAVEN_OPTIONS.into(), format!("{options} -U"));
    }
}

/// The build relies on `downloads`.
pub fn steps(
    graph: &mut Graph,
    request: &Request,
    downloads: &[StepId],
    finished: &Finished,
    workspace: &Workspace,
) {
    let configure = &request.configure;
    let forced = forced(workspace).or(request.clean.then_some("the tree is cleaned first"));
    let cmake = configure_step("configure", Stage::Configure, configure, forced, workspace);
    let mut prepared = downloads.to_vec();
    prepared.push(graph.then(cmake.relies_on(prepared.clone())));
    // Maven has to look again for its artifacts when CDP_BUILD_NUMBER is new.
    let is_whole = forced.is_some() || !tree::is_cdp_current(&workspace.checkout);
    match request.extent {
        Extent::Cmake => {}
        Extent::Frontend => {
            let make = make(configure).args(make_flags(workspace));
            let build = Build::new(make, vec![JAVA_TARGET.into()], false);
            let finish = |step: Step| step.does_all(record_cdp(workspace));
            make::steps(graph, build, is_whole, prepared, finish, workspace);
        }
        Extent::Everything => {
            prepared.extend(batches_step("batches", configure, workspace).map(|it| graph.then(it)));
            let forced = forced.or(configure.packages.then_some("a package has its build time"));
            let notests = |target| (!request.build_tests).then_some(target);
            let version = version_step("version", forced, workspace);
            let why_version = version.skip.is_none().then(|| version.why.clone());
            prepared.push(graph.then(version));
            let build = build(configure, notests(ALL_BUT_TESTS), workspace);
            let is_whole = is_whole
                || configure.packages
                || request.then_debug.is_some()
                // In parts, a build that has finished would have new steps.
                || finished.has(Milestone::BuiltWhole);
            let finish = |step: Step| {
                step.does_all(save_coverage(configure))
                    .does_all(record_cdp(workspace))
            };
            make::steps(graph, build, is_whole, prepared, finish, workspace);

            if let Some(debug) = &request.then_debug {
                let debug = &Configure {
                    build_type: debug.clone(),
                    ..configure.clone()
                };
                let why = Some("-release_and_debug");
                let prepared = [
                    Some(configure_step(
                        "configure-debug",
                        Stage::Build,
                        debug,
                        why,
                        workspace,
                    )),
                    batches_step("batches-debug", debug, workspace),
                    Some(version_step(
                        "version-debug",
                        why_version.as_deref(),
                        workspace,
                    )),
                ];
                let prepared = prepared.into_iter().flatten().map(|step| graph.then(step));
                let prepared: Vec<StepId> = prepared.collect();
                let build = self::build(debug, notests(BACKEND_BUT_TESTS), workspace);
                let step = Step::new("build-debug", Stage::Build, make::why(&build));
                let step = step
                    .does(WholeBuild(Arc::new(build)))
                    .does_all(save_coverage(debug));
                graph.then(step.relies_on(prepared));
            }
            package_steps(graph, request, workspace);
        }
    }
}

/// What `buildall build` was asked for.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// With no sources either, everything.
    pub targets: Vec<String>,
    pub sources: Vec<PathBuf>,
    /// The type to switch the tree to.
    pub build_type: Option<BuildType>,
    /// Of Maven's modules, only the frontend and what it uses are needed.
    pub frontend_only: bool,
}

impl Wanted {
    /// What the words after `buildall build` name.
    pub fn named(names: &[String], workspace: &Workspace) -> Result<Wanted> {
        let checkout = &workspace.checkout;
        let mut wanted = Wanted::default();
        for name in names {
            let path = Path::new(name);
            let places = [workspace.host.absolute(path), checkout.path(path)];
            let found = places.into_iter().find(|place| place.exists());
            let is_source =
                (path.extension()).is_some_and(|it| it == "cc" || it == "cpp" || it == "c");
            match (name.as_str(), found) {
                ("fe" | JAVA_TARGET, _) => wanted.targets.push(JAVA_TARGET.into()),
                ("be", _) => wanted.targets.push(BACKEND_BUT_TESTS.into()),
                (_, Some(file)) if is_source => wanted.sources.push(file),
                (_, None) if is_source => {
                    return Err(Error::usage(format!("there is no file {name}"))
                        .hint("give its path from here or from the top of the checkout"));
                }
                (_, Some(path)) if !paths::is_target(checkout, name) => {
                    wanted.targets.extend(paths::goals(checkout, &path)?);
                }
                _ => wanted.targets.push(name.clone()),
            }
        }
        wanted.targets = wanted.targets.into_iter().unique().collect();
        Ok(wanted)
    }
}

/// `buildall build`.
pub fn only(wanted: &Wanted, restarts: bool, workspace: &Workspace) -> Result<Graph> {
    let mut graph = super::with_log_dirs();
    incremental(&mut graph, wanted, workspace)?;
    if restarts {
        super::cluster::restart_impala_if_changed(&mut graph, workspace)?;
    }
    Ok(graph)
}

/// After everything so far, gets what is missing and builds `wanted` as the tree was last configured.
pub fn incremental(graph: &mut Graph, wanted: &Wanted, workspace: &Workspace) -> Result<()> {
    let mut configure = match tree::configure::last(&workspace.checkout) {
        Some(last) => last,
        None => Configure::by_default(&workspace.settings.build.flags, &workspace.checkout)?,
    };
    if let Some(new) = (wanted.build_type.as_ref())
        .filter(|new| !new.0.eq_ignore_ascii_case(&configure.build_type.0))
    {
        let old = std::mem::replace(&mut configure.build_type, new.clone());
        graph
            .warnings
            .extend(tree::has_cache(&workspace.checkout).then(|| overwrites(&old, new)));
    }
    let configure = &configure;
    graph.env.extend(
        configure
            .build_type
            .export()
            .map(|name| (name.into(), "1".into())),
    );
    deps::steps(graph, None, Slow::IfMissing, workspace)?;
    environment(graph, configure, workspace);
    graph.then(configure_step(
        "configure",
        Stage::Configure,
        configure,
        forced(workspace),
        workspace,
    ));

    let is_only_java = wanted.sources.is_empty() && wanted.targets == [JAVA_TARGET];
    if let Some(step) = batches_step("batches", configure, workspace).filter(|_| !is_only_java) {
        graph.then(step);
    }

    let make = parallel(configure, workspace).args(make_flags(workspace));
    let compiles = wanted.sources.iter().map(|source| TreeAction::Compile {
        make: make.clone(),
        source: source.clone(),
    });
    let build = Build::new(make.clone(), wanted.targets.clone(), wanted.frontend_only);
    if wanted.targets.is_empty() && !wanted.sources.is_empty() {
        let step = Step::new(BUILD, Stage::Build, make::why(&build)).does_all(compiles);
        graph.then(step.relies_on(graph.ids()));
        return Ok(());
    }
    graph.then(version_step("version", forced(workspace), workspace));
    let is_java = |target: &String| JAVA_TARGETS.contains(&target.as_str());
    let runs_maven = wanted.targets.is_empty() || wanted.targets.iter().any(is_java);
    let cdp = record_cdp(workspace).filter(|_| runs_maven);
    let is_whole = workspace.force || cdp.is_some() || !wanted.sources.is_empty();
    let finish = |step: Step| step.does_all(compiles).does_all(cdp);
    make::steps(graph, build, is_whole, graph.ids(), finish, workspace);
    Ok(())
}

/// All types keep their objects in the same places, and some their programs too.
fn overwrites(old: &BuildType, new: &BuildType) -> String {
    let programs = match old.output_dir() {
        dir if dir == new.output_dir() => format!(" and its programs in be/build/{dir}"),
        _ => String::new(),
    };
    let [old, new] = [old, new].map(|it| it.0.to_uppercase());
    format!("switching from {old} to {new} overwrites the {old} build's objects{programs}")
}

fn forced(workspace: &Workspace) -> Option<&'static str> {
    workspace.force.then_some("--force")
}

fn configure_step(
    name: &str,
    stage: Stage,
    configure: &Configure,
    forced: Option<&str>,
    workspace: &Workspace,
) -> Step {
    Step::new(name, stage, "nothing that cmake reads has changed")
        .does(TreeAction::Configure(cmake(configure, workspace)))
        .skipped_if_unchanged(workspace, forced)
}

fn cmake(configure: &Configure, workspace: &Workspace) -> Command {
    let checkout = &workspace.checkout;
    let compiler = if configure.build_type.needs_clang() {
        "clang_"
    } else {
        ""
    };
    let toolchain = checkout
        .path(CMAKE_MODULES)
        .join(format!("{compiler}toolchain.cmake"));
    let measured = tree::cache_line().to_string();
    let cache_line = checkout.var(CACHELINESIZE_AARCH64).unwrap_or(&measured);
    let hook = unity::hook(&checkout.state_dir());
    Command::new("cmake")
        .arg(".")
        .arg(format!("-DCMAKE_BUILD_TYPE={}", configure.build_type.0))
        .arg_if(configure.shared_libs, "-DBUILD_SHARED_LIBS=ON")
        .arg_if(configure.without_tests, "-DBUILD_WITH_NO_TESTS=ON")
        .arg_if(configure.make == "ninja", "-GNinja")
        .arg(format!("-DCMAKE_TOOLCHAIN_FILE={}", toolchain.display()))
        .arg_if(
            checkout.arch == "aarch64",
            format!("-DCACHELINESIZE_AARCH64={cache_line}"),
        )
        .arg_if(configure.packages, "-DBUILD_PACKAGES=ON")
        .arg_if(
            configure.unity,
            format!("-D{}={}", unity::HOOK_VARIABLE, hook.display()),
        )
}

fn batches_step(name: &str, configure: &Configure, workspace: &Workspace) -> Option<Step> {
    configure.unity.then(|| {
        let make = parallel(configure, workspace).args(make_flags(workspace));
        Step::new(name, Stage::Build, "no C++ file has changed")
            .does(TreeAction::ChooseBatches(make))
            .skipped_if_unchanged(workspace, forced(workspace))
    })
}

fn version_step(name: &str, forced: Option<&str>, workspace: &Workspace) -> Step {
    let script = workspace.checkout.script(GEN_BUILD_VERSION);
    Step::new(
        name,
        Stage::Build,
        "the commit and the version have not changed",
    )
    .does(TreeAction::WriteVersion(script))
    .skipped_if_unchanged(workspace, forced)
}

fn build(configure: &Configure, target: Option<&str>, workspace: &Workspace) -> Build {
    let make = parallel(configure, workspace).args(make_flags(workspace));
    Build::new(make, target.into_iter().map(String::from).collect(), false)
}

fn save_coverage(configure: &Configure) -> Option<TreeAction> {
    configure
        .build_type
        .coverage_dir()
        .map(TreeAction::SaveCoverage)
}

fn package_steps(graph: &mut Graph, request: &Request, workspace: &Workspace) {
    if request.configure.packages {
        let make = parallel(&request.configure, workspace).arg("package");
        graph.then(Step::new("package", Stage::Package, "-package").does(TreeAction::Make(make)));
    }
    if request.flags.has(Flag::UdfDevelPackage) {
        let script = workspace.checkout.script(MAKE_UDF_PACKAGE);
        graph.then(Step::new("udf-package", Stage::Package, "-udf_devel_package").does(script));
    }
}

fn make(configure: &Configure) -> Command {
    Command::default().args(configure.make.split_whitespace())
}

fn parallel(configure: &Configure, workspace: &Workspace) -> Command {
    let threads = workspace.checkout.var(IMPALA_BUILD_THREADS).unwrap_or("4");
    let is_local = workspace.checkout.var(BUILD_FARM).is_none();
    let memory = memory::total(Path::new("/")).filter(|_| configure.unity && is_local);
    let fitting = memory.map(|bytes| bytes.div_ceil(unity::BYTES_PER_JOB));
    let jobs = match (threads.parse::<u64>(), fitting) {
        (Ok(threads), Some(fitting)) => threads.min(fitting).to_string(),
        _ => threads.to_owned(),
    };
    make(configure).arg(format!("-j{jobs}"))
}

fn make_flags<'a>(workspace: &'a Workspace) -> impl Iterator<Item = &'a str> {
    workspace
        .checkout
        .var(IMPALA_MAKE_FLAGS)
        .unwrap_or_default()
        .split_whitespace()
}

/// Only once Maven has succeeded, so that it keeps its `-U` until then.
fn record_cdp(workspace: &Workspace) -> Option<TreeAction> {
    (!tree::is_cdp_current(&workspace.checkout)).then_some(TreeAction::RecordCdp)
}
