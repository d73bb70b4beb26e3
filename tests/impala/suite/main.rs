//! `buildall test`, through the binary.

mod services;
mod suites;
#[path = "../../support/mod.rs"]
mod support;
