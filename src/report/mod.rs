//! Where the time goes, in a run, the compiler, headers and tests; and what to know of a failure.

mod bundle;
mod compile;
mod crash;
mod headers;
pub mod measure;
pub mod page;
mod run;
mod tests;

use std::path::Path;

pub use bundle::Bundle;
pub use compile::Compile;
pub use crash::Crash;
pub use headers::Headers;
use measure::Measurements;
use page::Section;
pub use run::Run;
use serde::Serialize;
pub use tests::Tests;

use crate::base::error::Result;
use crate::impala::checkout::state_dir;
use crate::tools::cmake::Build;

/// The reports that were asked for and have data.
#[derive(Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compile: Option<Compile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Headers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Tests>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.run.is_none()
            && self.compile.is_none()
            && self.headers.is_none()
            && self.tests.is_none()
    }

    pub fn sections(&self) -> Vec<Section> {
        let sections = [
            self.run.as_ref().map(Run::section),
            self.compile.as_ref().map(Compile::section),
            self.headers.as_ref().map(Headers::section),
            self.tests.as_ref().map(Tests::section),
        ];
        sections.into_iter().flatten().collect()
    }
}

/// Ninja's times and the measurements that are still current; `None` if there are neither.
pub fn compile(build: &Build) -> Result<Option<Compile>> {
    let measured = Measurements::current(&state_dir(&build.root), build)?;
    let report = Compile::new(build, &build.edges()?, measured.into_rows());
    Ok((!report.is_empty()).then_some(report))
}

/// `None` if nothing has been compiled.
pub fn headers(build: &Build, focus: Option<&Path>) -> Result<Option<Headers>> {
    let logged = build
        .edges()?
        .into_iter()
        .map(|edge| (edge.output, edge.seconds));
    // A measurement comes last and so wins: ninja's time may be that of a ccache hit.
    let measured = Measurements::current(&state_dir(&build.root), build)?.by_object(build);
    let includes = build.includes()?;
    if includes.units.is_empty() {
        return Ok(None);
    }
    let mut report = Headers::new(build, &includes, &logged.chain(measured).collect());
    if let Some(path) = focus {
        report.focus(build, &includes, path)?;
    }
    Ok(Some(report))
}
