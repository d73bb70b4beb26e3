//! PostgreSQL: its databases, and the scripts that pg_dump writes.

mod database;
pub mod insert;
pub mod reader;

pub use database::{Database, Role, quoted_name};
