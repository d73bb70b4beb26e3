//! Loads a part of the test data, and says which part a failing test lacks.

mod dataset;
mod format;
mod load;
mod missing;
mod workload;

pub use load::Load;
pub use missing::load_command;
