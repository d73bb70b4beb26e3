//! The daily loop and CI's separate jobs, on the sample, with real compilers.

mod distcc;
mod jobs;
mod rebuilds;
#[path = "../support/mod.rs"]
mod support;
