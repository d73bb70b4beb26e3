//! The downloads of real checkouts.
