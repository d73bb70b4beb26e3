//! `buildall report`, on real builds and on files made for the purpose.

mod compiler;
mod page;
mod run;
mod scale;
#[path = "../support/mod.rs"]
mod support;
