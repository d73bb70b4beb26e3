//! The Hive Metastore's database: dumping it, replacing it, and comparing it with Kudu.

mod database;
pub mod kudu;

pub use database::{Database, quoted_name};
