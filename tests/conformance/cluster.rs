//! The launchers of the plan exist in real checkouts.
