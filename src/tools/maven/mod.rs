//! Maven: its poms, its settings and its errors.

pub mod reactor;
pub mod unresolved;
pub mod xml;
