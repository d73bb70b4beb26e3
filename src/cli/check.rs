//! `buildall cluster check`.

use super::{App, Output};
use crate::base::error::{Error, Result};
use crate::driver::Caller;
use crate::impala::kudu::Comparison;

/// List the Kudu tables that only the metastore or only Kudu has, and what would mend each.
///
/// It changes nothing, and exits with 1 if it finds any.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(app: &App) -> Result<Output> {
    let comparison = Comparison::of_cluster(&app.workspace()?)?;
    let count = comparison.differences();
    let failure = (count > 0).then(|| {
        Error::failed(format!(
            "Kudu and the metastore disagree about {count} of the tables"
        ))
        .hint(
            "a table that is being created right now shows here too; \
             `buildall cluster sql -q SQL` runs a statement",
        )
    });
    Ok(Output::new(&comparison, describe(&comparison)).failure(failure))
}

fn describe(comparison: &Comparison) -> Vec<String> {
    let mut lines = Vec::new();
    if !comparison.only_in_metastore.is_empty() {
        lines.push("In the metastore, but not in Kudu:".into());
    }
    for table in &comparison.only_in_metastore {
        lines.push(format!("  {} ({})", table.table, table.kudu_table));
        lines.push(format!("    forget it:  {}", table.drop));
    }
    if !comparison.only_in_kudu.is_empty() {
        lines.push("In Kudu, but not in the metastore:".into());
    }
    for table in &comparison.only_in_kudu {
        lines.push(format!("  {}", table.kudu_table));
        lines.push(format!("    keep it:    {}", table.adopt));
        lines.push(format!("    delete it:  {}", table.delete));
    }
    lines.push(format!("In both: {}", comparison.matching));
    if comparison.elsewhere > 0 {
        lines.push(format!(
            "Not compared, because they name another master: {}",
            comparison.elsewhere
        ));
    }
    lines
}
