//! Finds the rows of an INSERT, which is how `pg_dump --inserts` writes them.

use std::ops::Range;

/// Where each value of each row is in `statement`, given where its first row opens.
pub fn rows(statement: &[u8], start: usize) -> Vec<Vec<Range<usize>>> {
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    let (mut depth, mut value_start, mut at) = (0_usize, start, start);
    while let Some(&byte) = statement.get(at) {
        match (byte, depth) {
            (b'\'', _) => at = string_end(statement, at),
            (b'(', 0) => (depth, value_start) = (1, at + 1),
            (b'(', _) => depth += 1,
            (b',' | b')', 1) => {
                let blanks = statement[value_start..at].iter();
                let blanks = blanks.take_while(|it| it.is_ascii_whitespace()).count();
                row.push(value_start + blanks..at);
                value_start = at + 1;
                if byte == b')' {
                    depth = 0;
                    rows.push(std::mem::take(&mut row));
                }
            }
            (b')', _) => depth = depth.saturating_sub(1),
            // The semicolon, or ON CONFLICT.
            (_, 0) if byte != b',' && !byte.is_ascii_whitespace() => break,
            _ => {}
        }
        at += 1;
    }
    rows
}

/// What stands between the quotes of a plain string, still escaped.
pub fn text(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"'")?.strip_suffix(b"'")
}

/// The place of the quote that closes the string which opens at `open`.
fn string_end(statement: &[u8], open: usize) -> usize {
    let has_escapes = statement[..open].ends_with(b"E");
    let mut at = open + 1;
    loop {
        match statement.get(at..).unwrap_or_default() {
            [b'\'', b'\'', ..] => at += 2,
            [b'\\', ..] if has_escapes => at += 2,
            [b'\'', ..] | [] => return at,
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_and_brackets_in_strings_end_nothing() {
        let statement = "(1, 'a''), (b', E'\\')', f(1, 2)),\n\t(NULL, '') ON CONFLICT (x);";
        let values = |row: Vec<_>| row.into_iter().map(|it| &statement[it]).collect::<Vec<_>>();
        let rows = super::rows(statement.as_bytes(), 0).into_iter().map(values);
        assert_eq!(
            rows.collect::<Vec<Vec<&str>>>(),
            [
                vec!["1", "'a''), (b'", "E'\\')'", "f(1, 2)"],
                vec!["NULL", "''"]
            ]
        );
    }
}
