//! What every layer uses: the machine, errors, secrets, files, cancelling and layered settings.

pub mod cancel;
pub mod copy;
pub mod distribution;
pub mod error;
pub mod files;
pub mod host;
pub mod memory;
pub mod parallel;
pub mod paths;
pub mod secret;
pub mod settings;
pub mod tree;
pub mod xml;
