//! The configure, build and package stages.

use std::path::PathBuf;

use super::{Facts, Graph, Skip, Step};
use crate::engine::event::Stage;
use crate::engine::process::Command;
use crate::impala::request::{Configure, Extent, Request};
use crate::impala::tree::Job;

/// Targets that run Maven. So does a make with no target.
const JAVA_TARGETS: [&str; 3] = ["java", "all", "notests_all_targets"];

/// The variables that buildall.sh exports for the scripts that it calls.
pub fn environment(graph: &mut Graph, configure: &Configure, facts: &Facts) {
    graph.env.insert("MAKE_CMD".into(), configure.make.clone());
    if !facts.tree.cdp_current {
        // Has Maven look again for artifacts that it once failed to find.
        let options = facts
            .checkout
            .var("IMPALA_MAVEN_OPTIONS")
            .unwrap_or_default();
        graph
            .env
            .insert("IMPALA_MAVEN_OPTIONS".into(), format!("{options} -U"));
    }
}

pub fn steps(graph: &mut Graph, request: &Request, facts: &Facts) {
    let configure = &request.configure;
    let forced = forced(facts).or(request.clean.then_some("the tree is cleaned first"));
    graph.then(configure_step(
        "configure",
        Stage::Configure,
        configure,
        forced,
        facts,
    ));
    match request.extent {
        Extent::Cmake => {}
        Extent::Frontend => {
            let make = make(configure).args(make_flags(facts)).arg("java");
            let step = Step::new("build", Stage::Build, "-fe_only").does(Job::Make(make));
            graph.then(step.does_all(record_cdp(facts)));
        }
        Extent::Everything => {
            let stamp = forced.or(configure.packages.then_some("a package has its build time"));
            let notests = |target| (!request.build_tests).then_some(target);
            graph.then(version_step("version", stamp, facts));
            let build = build_step("build", configure, notests("notests_all_targets"), facts);
            graph.then(build.does_all(record_cdp(facts)));

            if let Some(debug) = &request.then_debug {
                let debug = &Configure {
                    build_type: debug.clone(),
                    ..configure.clone()
                };
                let why = Some("-release_and_debug");
                graph.then(configure_step(
                    "configure-debug",
                    Stage::Build,
                    debug,
                    why,
                    facts,
                ));
                let drift = facts.tree.stamp_drift.as_deref();
                graph.then(version_step("version-debug", stamp.or(drift), facts));
                let target = notests("notests_regular_targets");
                graph.then(build_step("build-debug", debug, target, facts));
            }
            package_steps(graph, request, facts);
        }
    }
}

/// What `buildall build` was asked for.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// With no sources either, everything.
    pub targets: Vec<String>,
    pub sources: Vec<PathBuf>,
}

/// Builds `wanted` as the tree was last configured, after everything so far, and cleans nothing.
pub fn incremental(graph: &mut Graph, wanted: &Wanted, facts: &Facts) {
    let configure = &facts
        .tree
        .last
        .clone()
        .unwrap_or_else(|| Configure::without_flags(facts.checkout));
    // These two take long, and have nothing to do for what is already there.
    graph.retain(|step| match step.id.as_str() {
        "native-toolchain" => facts.force || !facts.tree.has_toolchain,
        id if id.starts_with("patch-hive") => facts.force || !facts.tree.has_hive,
        _ => true,
    });
    environment(graph, configure, facts);
    graph.then(configure_step(
        "configure",
        Stage::Configure,
        configure,
        forced(facts),
        facts,
    ));

    let make = parallel(configure, facts).args(make_flags(facts));
    let mut build = Step::new(
        "build",
        Stage::Build,
        format!("{} decides what is stale", configure.make),
    );
    build = build.does_all(wanted.sources.iter().map(|source| Job::Compile {
        make: make.clone(),
        source: source.clone(),
    }));
    if wanted.sources.is_empty() || !wanted.targets.is_empty() {
        graph.then(version_step("version", forced(facts), facts));
        let is_java = |target: &String| JAVA_TARGETS.contains(&target.as_str());
        let runs_maven = wanted.targets.is_empty() || wanted.targets.iter().any(is_java);
        build = build
            .does(Job::Make(make.args(&wanted.targets)))
            .does_all(record_cdp(facts).filter(|_| runs_maven));
    }
    graph.then(build);
}

fn forced(facts: &Facts) -> Option<&'static str> {
    facts.force.then_some("--force")
}

fn configure_step(
    id: &str,
    stage: Stage,
    configure: &Configure,
    forced: Option<&str>,
    facts: &Facts,
) -> Step {
    let cmake = cmake(configure, facts);
    let why = forced
        .map(str::to_owned)
        .or_else(|| match &facts.tree.configured {
            Ok(last) if *last == cmake.words() => None,
            Ok(_) => Some("cmake's arguments changed".into()),
            Err(drift) => Some(drift.clone()),
        });
    let step = match why {
        Some(why) => Step::new(id, stage, why),
        None => Step::new(id, stage, "nothing that cmake reads has changed")
            .skipped(Skip::WhileConfigured(cmake.words())),
    };
    step.does(Job::Configure(cmake))
}

fn cmake(configure: &Configure, facts: &Facts) -> Command {
    let checkout = facts.checkout;
    let compiler = if configure.build_type.needs_clang() {
        "clang_"
    } else {
        ""
    };
    let toolchain = checkout.path(format!("cmake_modules/{compiler}toolchain.cmake"));
    let measured = facts.tree.cache_line.to_string();
    let cache_line = checkout.var("CACHELINESIZE_AARCH64").unwrap_or(&measured);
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
}

fn version_step(id: &str, forced: Option<&str>, facts: &Facts) -> Step {
    let step = match forced.or(facts.tree.stamp_drift.as_deref()) {
        Some(why) => Step::new(id, Stage::Build, why),
        None => Step::new(
            id,
            Stage::Build,
            "the commit and the version have not changed",
        )
        .skipped(Skip::WhileStamped),
    };
    step.does(facts.checkout.script("bin/gen_build_version.py"))
}

fn build_step(id: &str, configure: &Configure, target: Option<&str>, facts: &Facts) -> Step {
    let make = parallel(configure, facts)
        .args(make_flags(facts))
        .args(target);
    Step::new(
        id,
        Stage::Build,
        format!("{} decides what is stale", configure.make),
    )
    .does(Job::Make(make))
    .does_all(configure.build_type.coverage_dir().map(Job::SaveCoverage))
}

fn package_steps(graph: &mut Graph, request: &Request, facts: &Facts) {
    if request.configure.packages {
        let make = parallel(&request.configure, facts).arg("package");
        graph.then(Step::new("package", Stage::Package, "-package").does(Job::Make(make)));
    }
    if request.udf_package {
        let script = facts.checkout.script("bin/make-impala-udf-devel-rpm.sh");
        graph.then(Step::new("udf-package", Stage::Package, "-udf_devel_package").does(script));
    }
}

fn make(configure: &Configure) -> Command {
    Command::default().args(configure.make.split_whitespace())
}

fn parallel(configure: &Configure, facts: &Facts) -> Command {
    let threads = facts.checkout.var("IMPALA_BUILD_THREADS").unwrap_or("4");
    make(configure).arg(format!("-j{threads}"))
}

fn make_flags<'a>(facts: &'a Facts) -> impl Iterator<Item = &'a str> {
    facts
        .checkout
        .var("IMPALA_MAKE_FLAGS")
        .unwrap_or_default()
        .split_whitespace()
}

/// Only once Maven has succeeded, so that it keeps its `-U` until then.
fn record_cdp(facts: &Facts) -> Option<Job> {
    (!facts.tree.cdp_current).then_some(Job::RecordCdp)
}
