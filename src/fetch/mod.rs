//! Getting files: sources, retries, the cache and unpacking.

pub mod mirrors;
pub mod net;
pub mod settings;
pub mod store;
