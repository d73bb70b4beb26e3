//! The pipeline, through the binary: flags, plans and stages.

mod checkout;
mod completions;
mod defaults;
mod flags;
mod fresh;
mod native;
mod plans;
mod settings;
mod stages;
