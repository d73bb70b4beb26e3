//! Settings that come in layers of TOML: files, variables and flags.

pub mod edit;
mod layers;
mod syntax;

pub use layers::{Layer, Layers};
pub use syntax::parse_toml;
