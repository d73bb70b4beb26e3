//! The pipeline, through the binary: flags, plans, running, output and stages.

mod checkout;
mod completions;
mod failures;
mod flags;
mod fresh;
mod native;
mod output;
mod plans;
mod secrets;
mod settings;
mod signals;
mod stages;
#[path = "../support/mod.rs"]
mod support;
