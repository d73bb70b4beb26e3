//! The demo, and real builds of the sample checkout.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod demo;
#[cfg(target_arch = "x86_64")]
mod extras;
mod scripts;
