//! The metastore snapshot: a plain pg_dump script, checked and rewritten as a stream.

mod rewrite;

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Serialize;

use super::source;
use crate::base::error::{Error, Result};
use crate::fetch::gzip::Gunzip;
use crate::tools::postgres::insert;
use crate::tools::postgres::reader::{Piece, Reader, Table, without_line_end};
pub use rewrite::{BUILD_FILESYSTEM, BUILD_USER, Rewrite};

const FIRST_COMMENT: &[u8] = b"-- PostgreSQL database dump";
const LAST_COMMENT: &[u8] = b"-- PostgreSQL database dump complete";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const METASTORE_TABLES: [&str; 2] = ["DBS", "TBLS"];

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

impl Dump {
    fn count<'a>(&mut self, table: &Table, mut fields: impl Iterator<Item = &'a [u8]>) {
        match table.name.as_str() {
            "DBS" => self.databases += 1,
            "TBLS" => self.tables += 1,
            "VERSION" => {
                let index = table.columns.iter().position(|it| it == "SCHEMA_VERSION");
                let version = index.and_then(|index| fields.nth(index));
                self.hive_schema = version.map(|it| String::from_utf8_lossy(it).into_owned());
            }
            _ => {}
        }
    }
}

/// The script in a dump's file: gunzipped if need be, and without a byte order mark.
pub fn script<'a>(mut file: impl BufRead + 'a) -> Result<impl BufRead + 'a> {
    let bytes: Box<dyn Read> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(Gunzip::new(file)),
        _ => Box::new(file),
    };
    // The buffer is outside the box, so that reading a line takes no indirect call.
    let mut script = BufReader::with_capacity(source::BUFFER, bytes);
    if script.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        script.consume(BYTE_ORDER_MARK.len());
    }
    Ok(script)
}

/// Whether a script that starts so is pg_dump's, and not an archive with a dump inside.
pub fn is_dump(start: &[u8]) -> bool {
    memchr::memmem::find(start, FIRST_COMMENT).is_some_and(|at| !start[..at].contains(&0))
}

/// Reads a script to its end, and refuses one that is cut short or is not a metastore's.
pub fn check(mut source: impl BufRead) -> Result<Dump> {
    check_format(source.fill_buf()?)?;
    let mut reader = Reader::new(source);
    let mut dump = Dump::default();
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
            Piece::Statement(_) => complete = false,
            Piece::Row(table, text) => {
                dump.count(table, without_line_end(text).split(|&b| b == b'\t'));
            }
            Piece::Insert(table, text, rows) => {
                complete = false;
                for row in rows {
                    let values = row.into_iter().map(|range| &text[range]);
                    dump.count(&table, values.map(|it| insert::text(it).unwrap_or(it)));
                }
            }
            Piece::EndOfRows(_) => {}
        }
    }
    if !complete {
        return Err(Error::failed(
            "it is cut short: pg_dump's closing comment is missing",
        ));
    }
    match METASTORE_TABLES.iter().find(|it| !reader.has_created(it)) {
        Some(table) => Err(Error::failed(format!(
            "it is not a dump of a Hive metastore: it creates no table \"{table}\""
        ))),
        None => Ok(dump),
    }
}

fn check_format(start: &[u8]) -> Result<()> {
    let problem = match start {
        [] => "it is empty",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "it is in UTF-16, as PowerShell writes: `iconv -f UTF-16 -t UTF-8` converts it"
        }
        [b'P', b'G', b'D', b'M', b'P', ..] => {
            "it is in pg_dump's custom format: `pg_restore --file` turns that into plain SQL"
        }
        _ if is_dump(start) => return Ok(()),
        _ if start.get(257..262) == Some(b"ustar") => {
            "it is a tar archive, like a warehouse snapshot: for pg_dump's tar format, \
             `pg_restore --file` writes plain SQL"
        }
        _ => "it is not pg_dump's output",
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
