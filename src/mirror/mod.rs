//! Mirrors of our own: choosing, testing, writing and serving them.

pub mod probe;
pub mod serve;
pub mod sync;
