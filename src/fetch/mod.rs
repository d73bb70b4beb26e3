//! Getting files: sources, retries, the cache, unpacking and package indexes.

pub mod address;
pub mod cache;
pub mod checksum;
pub mod download;
pub mod fault;
pub mod gzip;
pub mod install;
mod lock;
pub mod net;
pub mod pypi;
pub mod settings;
pub mod split;
mod tree;
mod unpack;

/// Old paths, until their users have moved.
#[allow(unused_imports)]
pub mod store {
    pub use super::checksum::sha256_of;
    pub use crate::fetch::gzip::Gunzip;
}
