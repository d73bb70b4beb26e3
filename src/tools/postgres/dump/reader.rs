//! Splits a plain pg_dump script into comments, statements and rows, one piece in memory at a time.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, regex};

use super::insert;
use crate::base::error::{Error, Result};

/// Bounds memory on a file without line ends. The metastore's largest values are a few megabytes.
const LONGEST_PIECE: usize = 32 << 20;

static COPY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^COPY\s+(\S+)\s*(?:\(([^)]*)\))?\s*FROM stdin;\s*$")
        .expect("a valid pattern")
});
static INSERT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^INSERT INTO (\S+) (?:\(([^)]*)\) )?(?:OVERRIDING SYSTEM VALUE )?VALUES")
        .expect("a valid pattern")
});

/// The table that a COPY or an INSERT fills. Names are without schema and quotes.
#[derive(Debug)]
pub struct SqlTable {
    pub name: String,
    pub columns: Vec<String>,
}

impl SqlTable {
    /// From the two groups of [`COPY`] or [`INSERT`].
    fn named_in(found: &Captures) -> SqlTable {
        let columns = (found.get(2)).map(|list| list.as_bytes().split(|&b| b == b','));
        SqlTable {
            name: bare_name(&found[1]),
            columns: columns.into_iter().flatten().map(bare_name).collect(),
        }
    }
}

/// A piece of a dump, with its line ends.
#[derive(Debug)]
pub enum Piece<'a> {
    /// A comment or a blank line.
    Comment(&'a [u8]),
    /// A line such as `\connect`, which psql itself carries out.
    PsqlCommand(&'a [u8]),
    Statement(&'a [u8]),
    Row(&'a SqlTable, &'a [u8]),
    /// An INSERT, and where each value of each of its rows is.
    Insert(SqlTable, &'a [u8], Vec<Vec<Range<usize>>>),
    /// The `\.` after a table's last row.
    EndOfRows(&'a [u8]),
}

pub struct Reader<R> {
    source: R,
    text: Vec<u8>,
    lines: u64,
    copying: Option<SqlTable>,
    /// The columns of the tables so far, which an INSERT need not name.
    created: HashMap<String, Vec<String>>,
}

impl<R: BufRead> Reader<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            text: Vec::new(),
            lines: 0,
            copying: None,
            created: HashMap::new(),
        }
    }

    /// The number of the last line that was read.
    pub fn line(&self) -> u64 {
        self.lines
    }

    pub fn has_created(&self, table: &str) -> bool {
        self.created.contains_key(table)
    }

    /// Inlined, because a dump has millions of rows and a piece is slow to hand back through memory.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Piece<'_>>> {
        self.text.clear();
        if !self.read_line()? {
            return match &self.copying {
                Some(table) => Err(Error::failed(format!(
                    "it is cut short: it ends among the rows of {}",
                    table.name
                ))),
                None => Ok(None),
            };
        }
        if self.copying.is_some() && without_line_end(&self.text) == br"\." {
            self.copying = None;
            return Ok(Some(Piece::EndOfRows(&self.text)));
        }
        if self.copying.is_some() {
            return Ok(self
                .copying
                .as_ref()
                .map(|table| Piece::Row(table, &self.text)));
        }
        match self.text.trim_ascii() {
            [] | [b'-', b'-', ..] => Ok(Some(Piece::Comment(&self.text))),
            [b'\\', ..] => Ok(Some(Piece::PsqlCommand(&self.text))),
            _ => {
                self.finish_statement()?;
                Ok(self.statement())
            }
        }
    }

    fn statement(&mut self) -> Option<Piece<'_>> {
        let text = &self.text[..];
        if let Some(found) = INSERT.captures(text) {
            let mut table = SqlTable::named_in(&found);
            if table.columns.is_empty() {
                table.columns = self.created.get(&table.name).cloned().unwrap_or_default();
            }
            return Some(Piece::Insert(
                table,
                text,
                insert::rows(text, found[0].len()),
            ));
        }
        if let Some(found) = regex!(r"(?-u)^CREATE TABLE ([^\s(]+)").captures(text) {
            // pg_dump gives each column a line.
            let column = regex!(r"(?m-u)^    (\S+) ");
            let columns = column.captures_iter(text).map(|it| bare_name(&it[1]));
            self.created.insert(bare_name(&found[1]), columns.collect());
        }
        self.copying = COPY.captures(text).map(|found| SqlTable::named_in(&found));
        Some(Piece::Statement(text))
    }

    /// Appends a line to the piece; false at the end of the file.
    fn read_line(&mut self) -> Result<bool> {
        let room = (LONGEST_PIECE - self.text.len()) as u64;
        let read = self
            .source
            .by_ref()
            .take(room)
            .read_until(b'\n', &mut self.text)?;
        if self.text.len() == LONGEST_PIECE {
            return Err(Error::failed(format!(
                "the row or statement at line {} is longer than {} MiB",
                self.lines + 1,
                LONGEST_PIECE >> 20
            )));
        }
        self.lines += u64::from(read > 0);
        Ok(read > 0)
    }

    fn finish_statement(&mut self) -> Result<()> {
        let first_line = self.lines;
        let mut lexer = Lexer::default();
        let mut scanned = 0;
        loop {
            match lexer.scan(&self.text[scanned..]) {
                Scan::Complete => return Ok(()),
                Scan::Open => scanned = self.text.len(),
                Scan::Backslash => {
                    return Err(Error::failed(format!(
                        "the statement that starts at line {first_line} is broken: \
                         line {} has a backslash outside quotes",
                        self.lines
                    )));
                }
            }
            if !self.read_line()? {
                return Err(Error::failed(format!(
                    "it is cut short or broken: the statement at line {first_line} never ends"
                )));
            }
        }
    }
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// `public."TBLS"` as `TBLS`.
fn bare_name(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    name.rsplit('.')
        .next()
        .unwrap_or_default()
        .trim()
        .trim_matches('"')
        .to_owned()
}

enum Scan {
    Open,
    Complete,
    Backslash,
}

/// Follows SQL's quoting from line to line, to find the semicolon that ends a statement.
#[derive(Default)]
struct Lexer {
    /// What closes the string, name or comment that is open.
    closer: Option<Vec<u8>>,
    /// Inside `E'…'`, where a backslash hides the next character.
    escapes: bool,
}

impl Lexer {
    fn scan(&mut self, line: &[u8]) -> Scan {
        let mut complete = false;
        let mut at = 0;
        while at < line.len() {
            let rest = &line[at..];
            if let Some(closer) = &self.closer {
                if self.escapes && (rest[0] == b'\\' || rest.starts_with(b"''")) {
                    at += 2;
                } else if rest.starts_with(closer) {
                    at += closer.len();
                    *self = Self::default();
                } else {
                    at += 1;
                }
                continue;
            }
            let (width, closer): (usize, Option<&[u8]>) = match rest {
                [b'-', b'-', ..] => break,
                [b'\\', ..] => return Scan::Backslash,
                [b'/', b'*', ..] => (2, Some(b"*/")),
                [b'E' | b'e', b'\'', ..] => {
                    self.escapes = true;
                    (2, Some(b"'"))
                }
                [b'\'' | b'"', ..] => (1, Some(&rest[..1])),
                [b'$', ..] => regex!(r"(?-u)^\$(?:[A-Za-z_]\w*)?\$")
                    .find(rest)
                    .map_or((1, None), |tag| (tag.len(), Some(tag.as_bytes()))),
                _ => (
                    rest.iter().take_while(|&&b| in_word(b)).count().max(1),
                    None,
                ),
            };
            if !rest[0].is_ascii_whitespace() {
                complete = rest[0] == b';';
            }
            self.closer = closer.map(<[u8]>::to_vec);
            at += width;
        }
        if complete { Scan::Complete } else { Scan::Open }
    }
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statements(dump: &str) -> Result<Vec<String>> {
        let mut reader = Reader::new(dump.as_bytes());
        let mut found = Vec::new();
        while let Some(piece) = reader.next()? {
            if let Piece::Statement(text) = piece {
                found.push(String::from_utf8_lossy(text).into_owned());
            }
        }
        Ok(found)
    }

    #[test]
    fn a_quoted_semicolon_does_not_end_a_statement() {
        for statement in [
            "SELECT 'a;\nb''s;\n';\n",
            "SELECT E'it\\'s;\n''\\\\';\n",
            "SELECT date'\\';\n",
            "CREATE TABLE \"a;\n\" (); -- it's done\n",
            "DO $body$ BEGIN;\n$$;\n\\ $body$;\n",
            "SELECT a$b$ /* it's;\n */ -- ;\n;\n",
        ] {
            let found = statements(&format!("{statement}SELECT 1;\n")).unwrap();
            assert_eq!(found, [statement, "SELECT 1;\n"]);
        }
    }

    #[test]
    fn rows_are_not_read_as_sql() {
        let copy = "COPY public.\"T\" (\"A\", b) FROM stdin;\n";
        let found = statements(&format!("{copy}it's\t\\N\n-- x\ty;\n\\.\nSELECT 1;\n")).unwrap();
        assert_eq!(found, [copy, "SELECT 1;\n"]);
    }

    #[test]
    fn a_file_without_line_ends_is_not_read_whole() {
        let mut reader = Reader::new(std::io::BufReader::new(std::io::repeat(b'x')));
        assert!(
            reader
                .next()
                .unwrap_err()
                .to_string()
                .contains("longer than 32 MiB")
        );
    }
}
