//! Loads a part of the test data, and says which part a failing test lacks.

mod daemon_flags;
mod dataset;
mod definition;
mod format;
mod load;
mod loader;
mod missing;
mod selection;
mod sources;
mod workload;

pub use daemon_flags::daemon_flags;
pub use load::Load;
pub use missing::load_command;
