//! `[mirrors]` and `[archives]`.

pub use crate::fetch::mirrors::Mirrors;
pub use crate::fetch::settings::ArchiveRule;
