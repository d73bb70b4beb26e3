//! PostgreSQL: its databases, and the scripts that pg_dump writes.

mod database;
pub mod dump;

pub use database::{Database, Role, quoted_name};
