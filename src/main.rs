//! buildall: a faster, safer replacement for Apache Impala's `buildall.sh`.

mod cancel;
mod error;
mod event;
mod files;
mod host;
mod process;
mod secret;
mod task;

fn main() {}
