//! The demo, and real builds of the sample checkout.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod demo;
mod scripts;
