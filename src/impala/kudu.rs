//! Finds the Kudu tables that the metastore and Kudu disagree about, and what would mend each.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::cluster::{self, ClusterTable};
use super::metastore;
use super::names::{IMPALA_KUDU_HOME, KUDU_MASTER_HOSTS};
use super::workspace::Workspace;
use crate::base::error::{Context, Error, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::tools::postgres::Database;

const KUDU_TABLES: &str = r#"SELECT d."NAME", t."TBL_NAME", n."PARAM_VALUE", m."PARAM_VALUE"
FROM "TBLS" t JOIN "DBS" d ON d."DB_ID" = t."DB_ID"
JOIN "TABLE_PARAMS" h ON h."TBL_ID" = t."TBL_ID" AND h."PARAM_KEY" = 'storage_handler'
LEFT JOIN "TABLE_PARAMS" n ON n."TBL_ID" = t."TBL_ID" AND n."PARAM_KEY" = 'kudu.table_name'
LEFT JOIN "TABLE_PARAMS" m ON m."TBL_ID" = t."TBL_ID" AND m."PARAM_KEY" = 'kudu.master_addresses'
WHERE h."PARAM_VALUE" LIKE '%.KuduStorageHandler' ORDER BY 1, 2"#;

const KUDU: &str = "kudu";
const DEFAULT_MASTER_PORT: &str = "7051";
const NAME_PREFIX: &str = "impala::";

/// The minicluster's Kudu master.
struct Master {
    /// The names that it goes by besides those of loopback.
    hosts: Vec<String>,
    port: u16,
}

impl Master {
    fn address(&self) -> String {
        format!(
            "{}:{}",
            self.hosts.first().map_or("localhost", String::as_str),
            self.port
        )
    }

    /// Whether `kudu.master_addresses` means this master. Left out, it does.
    fn is_among(&self, addresses: &str) -> bool {
        addresses.is_empty()
            || addresses.split(',').map(str::trim).any(|address| {
                let (host, port) = match address.rsplit_once(':') {
                    Some((host, port)) if !port.ends_with(']') => (host, port),
                    _ => (address, DEFAULT_MASTER_PORT),
                };
                let here = matches!(host, "localhost" | "127.0.0.1" | "[::1]")
                    || self.hosts.iter().any(|name| name == host);
                here && port == self.port.to_string()
            })
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// How many of the metastore's tables Kudu has.
    pub matching: usize,
    /// How many name another Kudu cluster, and were not compared.
    pub elsewhere: usize,
    pub only_in_metastore: Vec<Dangling>,
    pub only_in_kudu: Vec<Orphan>,
}

/// A table in the metastore whose Kudu table is gone.
#[derive(Debug, Serialize)]
pub struct Dangling {
    pub table: String,
    pub kudu_table: String,
    /// SQL for Impala.
    pub drop: String,
}

/// A Kudu table that no table in the metastore points at.
#[derive(Debug, Serialize)]
pub struct Orphan {
    pub kudu_table: String,
    /// SQL for Impala that keeps the data.
    pub adopt: String,
    /// A shell command that frees the name.
    pub delete: String,
}

impl Comparison {
    /// Of the running minicluster's metastore and Kudu.
    pub fn of_cluster(workspace: &Workspace) -> Result<Self> {
        let (checkout, table) = (&workspace.checkout, ClusterTable::of(workspace)?);
        cluster::require(&table, KUDU)?;
        let hosts = checkout.var(KUDU_MASTER_HOSTS).into_iter();
        let hosts = hosts.flat_map(|hosts| hosts.split(','));
        let port = table.port(KUDU, "rpc");
        let master = Master {
            hosts: hosts.chain([table.host.as_str()]).map(Into::into).collect(),
            port: port.ok_or_else(|| Error::usage("kudu has no port named `rpc`"))?,
        };
        let task = Task::unobserved(checkout.env.clone(), checkout.root.clone());
        let in_kudu =
            kudu_tables(checkout, &table, &master).context("cannot list Kudu's tables")?;
        let metastore = metastore::database(&checkout.env)?;
        Comparison::of(&task, &metastore, &master, &in_kudu)
    }

    /// Compares the metastore with `in_kudu`, the names of the tables that `master` has.
    fn of(
        task: &Task,
        metastore: &Database,
        master: &Master,
        in_kudu: &BTreeSet<String>,
    ) -> Result<Self> {
        let mut comparison = Self::default();
        let mut unclaimed = in_kudu.clone();
        for row in metastore.query(task, KUDU_TABLES)? {
            let [database, table, kudu_table, masters] = &row[..] else {
                continue;
            };
            if !master.is_among(masters) {
                comparison.elsewhere += 1;
                // It may be this master under a name that we do not know: never advise deleting it.
                unclaimed.remove(kudu_table);
                continue;
            }
            let kudu_table = match kudu_table.as_str() {
                "" => format!("{NAME_PREFIX}{database}.{table}"),
                name => name.to_owned(),
            };
            unclaimed.remove(&kudu_table);
            if in_kudu.contains(&kudu_table) {
                comparison.matching += 1;
            } else {
                comparison.only_in_metastore.push(Dangling {
                    table: format!("{database}.{table}"),
                    kudu_table,
                    drop: format!("DROP TABLE IF EXISTS {};", impala_name(database, table)),
                });
            }
        }
        unclaimed.retain(|name| !name.starts_with("kudu_system."));
        comparison.only_in_kudu = unclaimed
            .into_iter()
            .map(|name| Orphan::new(name, master))
            .collect();
        Ok(comparison)
    }

    pub fn differences(&self) -> usize {
        self.only_in_metastore.len() + self.only_in_kudu.len()
    }
}

impl Orphan {
    fn new(kudu_table: String, master: &Master) -> Self {
        let name = kudu_table.strip_prefix(NAME_PREFIX).unwrap_or(&kudu_table);
        let (database, table) = name.split_once('.').unwrap_or(("default", name));
        let literal = kudu_table.replace('\\', r"\\").replace('\'', r"\'");
        let adopt = format!(
            "CREATE EXTERNAL TABLE {} STORED AS KUDU TBLPROPERTIES ('kudu.table_name' = '{literal}');",
            impala_name(database, table)
        );
        let delete = Command::new("kudu").args(["table", "delete", &master.address(), &kudu_table]);
        Self {
            adopt,
            delete: delete.to_string(),
            kudu_table,
        }
    }
}

/// Kudu's own program is preferred, because the web page leaves out a table while it is altered.
fn kudu_tables(
    checkout: &Checkout,
    table: &ClusterTable,
    master: &Master,
) -> Result<BTreeSet<String>> {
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

/// Impala's names hold only letters, digits and underscores, even in backticks.
fn impala_name(database: &str, table: &str) -> String {
    let legal = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("`{}`.`{}`", legal(database), legal(table))
}
