//! The Python pins of real checkouts.
