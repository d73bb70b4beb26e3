//! Daemons from a table: starting, stopping, probing, and whose they are.

pub mod daemons;
pub mod deaths;
pub mod excerpts;
pub mod guard;
pub mod live;
pub mod logs;
pub mod probe;
mod protocols;
pub mod script;
pub mod service;
pub mod settings;
mod sockets;
pub mod stacks;
pub mod start;
pub mod status;
pub mod stop;
pub mod table;
mod watch;
pub mod wire;
