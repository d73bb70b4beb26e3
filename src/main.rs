//! buildall: a faster, safer replacement for Apache Impala's `buildall.sh`.

mod batch;
mod cancel;
mod checkout;
mod cli;
mod cluster;
mod config;
mod demo;
mod deps;
mod distribution;
mod doctor;
mod error;
mod event;
mod files;
mod host;
mod metastore;
mod mirror;
mod net;
mod paths;
mod plan;
mod process;
mod report;
mod request;
mod run;
mod secret;
mod snapshot;
mod store;
mod suite;
mod task;
mod tree;
mod ui;
mod workspace;

fn main() -> std::process::ExitCode {
    cli::main()
}
