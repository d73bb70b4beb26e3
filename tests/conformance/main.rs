//! buildall against real Impala checkouts. Opt-in:
//! `BUILDALL_IMPALA_TREES=/src/impala-4.5:/src/impala cargo test --test conformance`.

mod build;
mod calls;
mod cluster;
mod doctor;
mod loaders;
mod minicluster;
mod python;
mod suites;
#[allow(dead_code, unused_imports, reason = "these tests use a part of it")]
#[path = "../support/mod.rs"]
mod support;
mod toolchain;
