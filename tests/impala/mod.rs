//! The commands that know Impala.

mod changed;
mod data;
mod doctor;
mod pipeline;
mod suite;
