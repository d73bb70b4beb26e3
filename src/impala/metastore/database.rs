//! The metastore's PostgreSQL database, reached through psql and pg_dump as Impala's scripts do.

use std::io::Write;

use sha2::{Digest, Sha256};

use crate::base::error::{Context, Error, Result};
use crate::base::host::Env;
use crate::engine::process::Command;
use crate::engine::task::Task;

const ROLE: &str = "hiveuser";
/// The database to be in while creating, renaming or dropping another.
const MAINTENANCE: &str = "postgres";
/// PostgreSQL cuts longer names short, silently.
const LONGEST_NAME: usize = 63;
const UNREACHABLE: &str = "PostgreSQL must be running and let hiveuser in (PGHOST, PGPORT and \
    PGPASSWORD are honoured); `buildall doctor` checks that";

#[derive(Debug, PartialEq)]
pub struct Database {
    name: String,
}

impl Database {
    /// The checkout's METASTORE_DB.
    pub fn of(env: &Env) -> Result<Self> {
        let name = env.get("METASTORE_DB").ok_or_else(|| {
            Error::usage("METASTORE_DB is not set").hint("bin/impala-config.sh should export it")
        })?;
        Ok(Self::named(name))
    }

    pub fn named(name: &str) -> Self {
        let fits = |&(at, c): &(usize, char)| at + c.len_utf8() <= LONGEST_NAME;
        Self {
            name: name
                .char_indices()
                .take_while(fits)
                .map(|(_, c)| c)
                .collect(),
        }
    }

    /// The rows of a query. NULL is the empty string.
    pub fn query(&self, task: &Task, select: &str) -> Result<Vec<Vec<String>>> {
        let copy = format!("COPY ({select}) TO STDOUT NULL ''");
        let rows = task.read(
            &self
                .psql()
                .arg("-c")
                .arg(copy)
                .env("PGCLIENTENCODING", "UTF8"),
        );
        let rows = rows.hint(UNREACHABLE)?;
        Ok(rows
            .lines()
            .map(|row| row.split('\t').map(unescape).collect())
            .collect())
    }

    pub fn exists(&self, task: &Task) -> Result<bool> {
        let name = quoted_text(&self.name);
        let select = format!("SELECT 1 FROM pg_database WHERE datname = {name}");
        Ok(!Self::named(MAINTENANCE).query(task, &select)?.is_empty())
    }

    /// Writes a plain dump that any user's `hiveuser` can restore.
    pub fn dump(&self, task: &Task, file: std::fs::File) -> Result<()> {
        let pg_dump = self
            .client("pg_dump")
            .args(["--no-owner", "--no-privileges"]);
        task.run_into(&pg_dump, file).hint(UNREACHABLE)
    }

    /// Runs the script that `write` makes in an empty database, then gives that one this one's name.
    /// Until that last transaction commits, this database is untouched, whatever fails or is killed.
    pub fn replace(
        &self,
        task: &Task,
        write: impl FnOnce(&mut dyn Write) -> Result<()> + Send,
    ) -> Result<()> {
        let (new, old) = (self.scratch("new"), self.scratch("old"));
        let exists = self.exists_and_is_idle(task)?;
        new.discard(task)?;
        old.discard(task)?;
        administer(task, &format!("CREATE DATABASE {}", new.quoted()))?;

        let mut swap = new.renamed_to(self);
        if exists {
            swap = format!("{}; {swap}", self.renamed_to(&old));
        }
        let script = new
            .psql()
            .args(["--single-transaction", "-o", "/dev/null", "-f", "-"]);
        let replaced = task
            .feed(&script, write, |_| {})
            .context(format!("{} was left as it was", self.name))
            .and_then(|()| administer(task, &format!("BEGIN; {swap}; COMMIT")));

        let spare = if replaced.is_ok() { old } else { new };
        if task.cancel.check().is_ok()
            && let Err(error) = spare.discard(task)
        {
            task.warn(format!(
                "the next restore will drop the database {}: {error}",
                spare.name
            ));
        }
        replaced
    }

    /// A hash, because a suffix on a long name would be cut off and leave the name itself.
    fn scratch(&self, purpose: &str) -> Self {
        let hash = hex::encode(&Sha256::digest(&self.name)[..8]);
        Self::named(&format!("buildall_{purpose}_{hash}"))
    }

    /// A database with sessions cannot be renamed; better to learn that before a long restore.
    fn exists_and_is_idle(&self, task: &Task) -> Result<bool> {
        let select = format!(
            "SELECT count(a.usename) FROM pg_database d LEFT JOIN pg_stat_activity a \
             ON a.datid = d.oid WHERE d.datname = {} GROUP BY d.oid",
            quoted_text(&self.name)
        );
        // The sessions of a service that has just been stopped take a moment to end.
        for _ in 0..10 {
            match Self::named(MAINTENANCE)
                .query(task, &select)?
                .concat()
                .first()
            {
                None => return Ok(false),
                Some(sessions) if sessions == "0" => return Ok(true),
                Some(_) => task.cancel.sleep(std::time::Duration::from_millis(200))?,
            }
        }
        Err(Error::failed(format!(
            "the database {} is in use, and was left as it was",
            self.name
        ))
        .hint("stop the metastore with `buildall cluster stop`, and close any psql on it"))
    }

    /// Drops a scratch database, in which the psql of a killed restore may still be at work.
    fn discard(&self, task: &Task) -> Result<()> {
        let end_sessions = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE datname = {} AND usename = current_user",
            quoted_text(&self.name)
        );
        administer(task, &end_sessions)?;
        administer(task, &format!("DROP DATABASE IF EXISTS {}", self.quoted()))
    }

    fn renamed_to(&self, other: &Self) -> String {
        format!(
            "ALTER DATABASE {} RENAME TO {}",
            self.quoted(),
            other.quoted()
        )
    }

    fn quoted(&self) -> String {
        quoted_name(&self.name)
    }

    fn psql(&self) -> Command {
        self.client("psql")
            .args(["-X", "-q", "-v", "ON_ERROR_STOP=1"])
    }

    fn client(&self, program: &str) -> Command {
        // A bare name with `=` in it would be read as connection settings.
        let name = self.name.replace('\\', r"\\").replace('\'', r"\'");
        Command::new(program)
            .args(["-w", "-U", ROLE, "-d"])
            .arg(format!("dbname='{name}'"))
    }
}

fn administer(task: &Task, sql: &str) -> Result<()> {
    task.read(&Database::named(MAINTENANCE).psql().args(["-c", sql]))
        .map(drop)
}

/// `name` as an SQL identifier.
pub fn quoted_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn quoted_text(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// Undoes the escapes of COPY's text format.
fn unescape(field: &str) -> String {
    let mut text = String::with_capacity(field.len());
    let mut chars = field.chars();
    while let Some(c) = chars.next() {
        text.push(match c {
            '\\' => match chars.next() {
                Some('b') => '\x08',
                Some('f') => '\x0c',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('v') => '\x0b',
                other => other.unwrap_or(c),
            },
            _ => c,
        });
    }
    text
}
