//! All that knows Impala.

pub mod checkout;
pub mod cluster;
pub mod deps;
pub mod doctor;
pub mod metastore;
pub mod plan;
pub mod request;
pub mod settings;
pub mod snapshot;
pub mod suite;
pub mod tree;
pub mod workspace;
