//! Child processes: described as data, run in sessions of their own, stopped with their children.

mod capture;
mod child;
mod command;
mod pipes;
mod suspend;
pub mod table;
pub mod workers;

pub use capture::{Output, last_lines};
pub use child::{Child, Streams};
pub use command::{Command, quote};
pub use suspend::share_ctrl_z;
