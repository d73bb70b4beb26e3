//! PostgreSQL: its databases, and the scripts that pg_dump writes.

pub mod insert;
pub mod reader;
