//! Compiling a target's sources in batches, so that their headers are read once.
//!
//! CMake's own unity files include their sources by absolute paths, so two trees could not share
//! them through ccache. These files are ours, and a hook swaps them in.

mod batch;
mod failure;
mod grouping;
mod programs;
mod survey;
mod tree;

pub use batch::{Batch, SUFFIX};
pub use failure::Failure;
pub use survey::{Edits, Survey};
pub use tree::{HOOK_VARIABLE, Tree, hook};

/// The first CMake that can run our hook after the project's own files.
pub const OLDEST_CMAKE: (u32, u32) = (3, 19);

/// What the compiler may need for the largest batch.
pub const BYTES_PER_JOB: u64 = 3 << 30;
