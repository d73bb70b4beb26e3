//! The Hive Metastore's database: dumping it, replacing it, and comparing it with Kudu.

mod database;
pub mod kudu;

pub use database::{Database, quoted_name};

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::engine::Action;
use crate::engine::process::Command;
use crate::engine::task::Task;

/// Runs the command that creates the metastore's database, unless there is one.
pub struct CreateIfMissing(pub Command);

impl<P> Action<P> for CreateIfMissing {
    fn describe(&self) -> String {
        "only if the metastore has no database".into()
    }

    fn commands(&self) -> Vec<Command> {
        vec![self.0.clone()]
    }

    fn perform(&self, _: &P, task: &Task) -> Result<()> {
        match Database::of(&task.env)?.exists(task)? {
            true => Ok(()),
            false => task.run(&self.0),
        }
    }
}

/// 0 for a database that is no metastore.
pub fn count_tables(task: &Task, database: &Database) -> u64 {
    let rows = database.query(task, r#"SELECT count(*) FROM "TBLS""#);
    rows.unwrap_or_default()
        .concat()
        .concat()
        .parse()
        .unwrap_or(0)
}

/// Each as `database.table`. Views are among them.
pub fn table_names(task: &Task, database: &Database) -> Result<BTreeSet<String>> {
    let select = r#"SELECT "NAME", "TBL_NAME" FROM "TBLS" JOIN "DBS" USING ("DB_ID")"#;
    let rows = database.query(task, select)?;
    Ok(rows.iter().map(|row| row.join(".")).collect())
}
