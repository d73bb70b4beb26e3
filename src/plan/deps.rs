//! The deps stage.

use super::{Facts, Graph, Step};
use crate::deps::Job;
use crate::error::Result;
use crate::event::Stage;

/// The graph ends with clean, if there is one. A step that may overlap it needs only `checks`.
pub fn steps(graph: &mut Graph, checks: &[String], facts: &Facts) -> Result<()> {
    let checkout = facts.checkout;
    let cleaned = graph.ends();
    if !checkout.is_true("SKIP_PYTHON_DOWNLOAD") {
        let python = Step::new("python", Stage::Deps, "SKIP_PYTHON_DOWNLOAD is not true");
        let python = python.replaces("infra/python/deps/download_requirements");
        graph.add(python.does(Job::Python).needs(&cleaned));
    }

    let mut last = cleaned;
    if let Some(native) = super::native::own_toolchain(facts)? {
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
        let toolchain = Step::new("toolchain", Stage::Deps, "the build needs it");
        let toolchain = toolchain.replaces("bin/bootstrap_toolchain.py");
        last = vec![graph.add(toolchain.does(Job::Toolchain).needs(last))];
    }
    for step in super::native::adjustments(facts)? {
        last = vec![graph.add(step.needs(last))];
    }
    Ok(())
}
