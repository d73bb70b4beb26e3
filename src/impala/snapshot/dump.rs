//! The metastore snapshot: a plain pg_dump script of Hive's tables.

use std::io::BufRead;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::tools::postgres;

const METASTORE_TABLES: [&str; 2] = ["DBS", "TBLS"];

/// What a whole dump holds.
#[derive(Debug, Default, Serialize)]
pub struct Dump {
    pub databases: u64,
    pub tables: u64,
    pub hive_schema: Option<String>,
}

/// Reads a script to its end, and refuses one that is cut short or is not a metastore's.
pub fn check(script: impl BufRead) -> Result<Dump> {
    let mut dump = Dump::default();
    let reader = postgres::dump::check(script, |table, fields| match table.name.as_str() {
        "DBS" => dump.databases += 1,
        "TBLS" => dump.tables += 1,
        "VERSION" => {
            let index = table.columns.iter().position(|it| it == "SCHEMA_VERSION");
            let version = index.and_then(|index| fields.nth(index));
            dump.hive_schema = version.map(|it| String::from_utf8_lossy(it).into_owned());
        }
        _ => {}
    })?;
    match METASTORE_TABLES.iter().find(|it| !reader.has_created(it)) {
        Some(table) => Err(Error::failed(format!(
            "it is not a dump of a Hive metastore: it creates no table \"{table}\""
        ))),
        None => Ok(dump),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "--\n-- PostgreSQL database dump\n--\n\\restrict key\n\
        CREATE TABLE public.\"DBS\" (\n  \"NAME\" text\n);\nCREATE TABLE \"TBLS\" ();\n\
        COPY public.\"DBS\" (\"NAME\") FROM stdin;\ndefault\n-- PostgreSQL database dump complete\n\\.\n\
        --\n-- PostgreSQL database dump complete";

    #[test]
    fn a_dump_that_is_cut_at_any_byte_is_refused() {
        assert_eq!(check(WHOLE.as_bytes()).unwrap().databases, 2);
        for length in 0..WHOLE.len() {
            assert!(
                check(&WHOLE.as_bytes()[..length]).is_err(),
                "cut at {length}"
            );
        }
    }

    #[test]
    fn windows_line_ends_change_nothing() {
        assert_eq!(
            check(WHOLE.replace('\n', "\r\n").as_bytes())
                .unwrap()
                .databases,
            2
        );
    }
}
