//! Maven: its poms, its settings, its errors and its daemon.

pub mod mirrors;
pub mod mvnd;
pub mod reactor;
pub mod settings;
pub mod unresolved;
