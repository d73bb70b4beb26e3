//! The demo, and real builds of the sample checkout.

mod builds;
mod command;
#[cfg(target_arch = "x86_64")]
mod extras;
mod scripts;
