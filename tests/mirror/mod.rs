//! Python packages, Maven's settings, loose jars, and mirrors of our own.

#[path = "../support/mod.rs"]
mod support;

mod air_gap;
mod children;
mod choosing;
mod config;
mod extras;
mod fixture;
mod jars;
mod maven;
mod nginx;
mod publish;
mod python;
mod serve;
mod sync;
