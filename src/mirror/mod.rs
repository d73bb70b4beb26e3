//! Mirrors of our own: writing and serving them.

pub mod directory;
pub mod serve;
pub mod sync;
