//! The download cache.
