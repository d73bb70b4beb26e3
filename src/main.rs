//! buildall: a faster, safer replacement for Apache Impala's `buildall.sh`.

mod base;
mod cli;
mod demo;
mod driver;
mod engine;
mod fetch;
mod impala;
mod mirror;
mod report;
mod services;
mod tools;
mod ui;

fn main() -> std::process::ExitCode {
    cli::main()
}
