//! Mirrors of our own: writing, serving and testing them.

pub mod serve;
