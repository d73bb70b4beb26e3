//! The metastore snapshot: a plain pg_dump script, checked and rewritten as a stream.

mod reader;
mod rewrite;

use std::io::BufRead;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Serialize;

use crate::base::error::{Error, Result};
use reader::{Piece, Reader, bare_name, without_line_end};
pub use rewrite::{BUILD_FILESYSTEM, BUILD_USER, Rewrite};

const FIRST_COMMENT: &[u8] = b"-- PostgreSQL database dump";
const LAST_COMMENT: &[u8] = b"-- PostgreSQL database dump complete";
const METASTORE_TABLES: [&str; 2] = ["DBS", "TBLS"];

static CREATE_TABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^CREATE TABLE ([^\s(]+)").expect("a valid pattern"));
static ON_A_DATABASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^\s*(CREATE|ALTER|DROP)\s+DATABASE\b").expect("a valid pattern")
});

/// What a whole dump holds.
#[derive(Debug, Default, Serialize)]
pub struct Dump {
    pub databases: u64,
    pub tables: u64,
    pub hive_schema: Option<String>,
}

/// Reads a dump to its end, and refuses one that is cut short or is not a metastore's.
pub fn check(mut source: impl BufRead) -> Result<Dump> {
    check_format(source.fill_buf()?)?;
    let mut reader = Reader::new(source);
    let mut dump = Dump::default();
    let mut missing = METASTORE_TABLES.to_vec();
    let mut complete = false;
    loop {
        let line = reader.line() + 1;
        let Some(piece) = reader.next()? else { break };
        match piece {
            Piece::Comment(text) => complete |= text.trim_ascii() == LAST_COMMENT,
            Piece::PsqlCommand(text) => {
                if !text.starts_with(br"\restrict ") && !text.starts_with(br"\unrestrict ") {
                    return Err(reaches_outside(line, text));
                }
            }
            Piece::Statement(text) if ON_A_DATABASE.is_match(text) => {
                return Err(reaches_outside(line, text));
            }
            Piece::Statement(text) => {
                complete = false;
                if let Some(found) = CREATE_TABLE.captures(text) {
                    let created = bare_name(&found[1]);
                    missing.retain(|table| *table != created);
                }
            }
            Piece::Row(table, text) => match table.name.as_str() {
                "DBS" => dump.databases += 1,
                "TBLS" => dump.tables += 1,
                "VERSION" => dump.hive_schema = field(&table.columns, text, "SCHEMA_VERSION"),
                _ => {}
            },
            Piece::EndOfRows(_) => {}
        }
    }
    if !complete {
        return Err(Error::failed(
            "it is cut short: pg_dump's closing comment is missing",
        ));
    }
    match missing.first() {
        Some(table) => Err(Error::failed(format!(
            "it is not a dump of a Hive metastore: it creates no table \"{table}\""
        ))),
        None => Ok(dump),
    }
}

fn check_format(start: &[u8]) -> Result<()> {
    let problem = match start {
        [] => "it is empty",
        [0x1f, 0x8b, ..] => "it is compressed: this is a warehouse snapshot, or it needs gunzip",
        [b'P', b'G', b'D', b'M', b'P', ..] => {
            "it is in pg_dump's custom format: `pg_restore --file` turns that into plain SQL"
        }
        _ if memchr::memmem::find(start, FIRST_COMMENT).is_none() => "it is not pg_dump's output",
        _ => return Ok(()),
    };
    Err(Error::failed(problem))
}

/// A restore must stay inside its scratch database.
fn reaches_outside(line: u64, text: &[u8]) -> Error {
    let text: String = String::from_utf8_lossy(text.trim_ascii())
        .chars()
        .take(60)
        .collect();
    Error::failed(format!(
        "line {line} (`{text}`) reaches outside the database that is being restored: \
         dump one database with pg_dump, without --create"
    ))
}

fn field(columns: &[String], row: &[u8], column: &str) -> Option<String> {
    let index = columns.iter().position(|name| name == column)?;
    let field = without_line_end(row).split(|&b| b == b'\t').nth(index)?;
    Some(String::from_utf8_lossy(field).into_owned())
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
