//! Rows of cells as aligned lines.

use console::{Alignment, measure_text_width, pad_str};
use itertools::Itertools;

/// A line for each row. The columns for which `is_numeric` holds are aligned to the right.
pub fn columns<R: AsRef<[String]>>(rows: &[R], is_numeric: impl Fn(usize) -> bool) -> Vec<String> {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.as_ref().get(column));
        cells.map(|cell| measure_text_width(cell)).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let pad = |(column, cell): (usize, &String)| {
        let alignment = match is_numeric(column) {
            true => Alignment::Right,
            false => Alignment::Left,
        };
        pad_str(cell, widths[column], alignment, None).into_owned()
    };
    let line = |row: &R| row.as_ref().iter().enumerate().map(pad).join("  ");
    rows.iter().map(|row| line(row).trim_end().into()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn wide_letters_and_colours_keep_the_columns_straight() {
        let rows = [["镜像", "7", "a"], ["\x1b[1mb\x1b[0m", "100", ""]];
        let rows = rows.map(|row| row.map(String::from));
        let lines = super::columns(&rows, |column| column == 1);
        assert_eq!(lines, ["镜像    7  a", "\x1b[1mb\x1b[0m     100"]);
    }
}
