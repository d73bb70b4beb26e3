//! `buildall cluster check`.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::App;
use crate::base::error::{Context, Error, Result};
use crate::base::files::Versioned;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::cluster::{self, Table};
use crate::impala::metastore;
use crate::impala::metastore::kudu::{Comparison, Master};
use crate::impala::names::{IMPALA_KUDU_HOME, KUDU_MASTER_HOSTS};
use crate::ui;

const KUDU: &str = "kudu";

/// List the Kudu tables that only the metastore or only Kudu has, and what would mend each.
///
/// It changes nothing, and exits with 1 if it finds any.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(app: &App, _args: Args) -> Result<()> {
    let workspace = app.workspace()?;
    let checkout = &workspace.checkout;
    let table = Table::of(&workspace)?;
    cluster::require(&table, KUDU)?;
    let port = table.port(KUDU, "rpc");
    let hosts = checkout
        .var(KUDU_MASTER_HOSTS)
        .into_iter()
        .flat_map(|hosts| hosts.split(','));
    let master = Master {
        hosts: hosts.chain([table.host.as_str()]).map(Into::into).collect(),
        port: port.ok_or_else(|| Error::usage("kudu has no port named `rpc`"))?,
    };

    let task = Task::unobserved(checkout.env.clone(), checkout.root.clone());
    let in_kudu = kudu_tables(checkout, &table, &master).context("cannot list Kudu's tables")?;
    let comparison = Comparison::of(
        &task,
        &metastore::database(&checkout.env)?,
        &master,
        &in_kudu,
    )?;
    if app.globals.json {
        ui::out_json(&Versioned {
            version: 1,
            body: &comparison,
        })?;
    } else {
        show(&comparison);
    }
    match comparison.differences() {
        0 => Ok(()),
        count => Err(Error::failed(format!(
            "Kudu and the metastore disagree about {count} of the tables"
        ))
        .hint(
            "a table that is being created right now shows here too; \
                   `buildall cluster sql -q SQL` runs a statement",
        )),
    }
}

/// Kudu's own program is preferred, because the web page leaves out a table while it is altered.
fn kudu_tables(checkout: &Checkout, table: &Table, master: &Master) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Entities {
        tables: Vec<Entity>,
    }
    #[derive(Deserialize)]
    struct Entity {
        table_name: String,
    }

    let program = checkout
        .env
        .path(IMPALA_KUDU_HOME)
        .map(|home| home.join("release/bin/kudu"));
    if let Some(program) = program.filter(|program| program.is_file()) {
        let list = Command::new(program).args(["table", "list", &master.address()]);
        let names = list.read(&checkout.env)?;
        return Ok(names
            .lines()
            .filter(|name| !name.is_empty())
            .map(Into::into)
            .collect());
    }
    let page = cluster::http_get(table, KUDU, "/dump-entities")?;
    let entities: Entities = serde_json::from_slice(&page)?;
    Ok(entities
        .tables
        .into_iter()
        .map(|table| table.table_name)
        .collect())
}

fn show(comparison: &Comparison) {
    if !comparison.only_in_metastore.is_empty() {
        ui::out("In the metastore, but not in Kudu:");
    }
    for table in &comparison.only_in_metastore {
        ui::out(format!("  {} ({})", table.table, table.kudu_table));
        ui::out(format!("    forget it:  {}", table.drop));
    }
    if !comparison.only_in_kudu.is_empty() {
        ui::out("In Kudu, but not in the metastore:");
    }
    for table in &comparison.only_in_kudu {
        ui::out(format!("  {}", table.kudu_table));
        ui::out(format!("    keep it:    {}", table.adopt));
        ui::out(format!("    delete it:  {}", table.delete));
    }
    ui::out(format!("In both: {}", comparison.matching));
    if comparison.elsewhere > 0 {
        ui::out(format!(
            "Not compared, because they name another master: {}",
            comparison.elsewhere
        ));
    }
}
