//! Reports as aligned text.

use console::{Alignment, measure_text_width, pad_str, style};

use super::{Cell, Section, Span, Table, Tone};

const TRACK: usize = 24;

pub fn render(sections: &[Section], top: usize) -> String {
    let mut lines = Vec::new();
    for section in sections {
        lines.push(style(section.title).bold().to_string());
        let figures: Vec<_> = section
            .figures
            .iter()
            .map(|(label, value)| format!("{label}: {}", printable(value)))
            .collect();
        if !figures.is_empty() {
            lines.push(figures.join("   "));
        }
        lines.extend(section.notes.iter().map(|note| printable(note)));
        for table in section.tables.iter().filter(|table| !table.rows.is_empty()) {
            lines.push(String::new());
            lines.push(style(printable(&table.title)).bold().to_string());
            lines.extend(table_lines(table, top));
        }
        lines.push(String::new());
    }
    lines.pop();
    lines.join("\n")
}

fn table_lines(table: &Table, top: usize) -> Vec<String> {
    let (rows, more) = table.first(top);
    let mut lines = vec![String::new(); rows.len() + 1];
    for (column, numeric) in table.used_columns() {
        let heading = style(table.columns[column]).dim().to_string();
        let cells = rows
            .iter()
            .map(|row| row.get(column).map(cell).unwrap_or_default());
        let cells: Vec<_> = std::iter::once(heading).chain(cells).collect();
        let width = cells
            .iter()
            .map(|cell| measure_text_width(cell))
            .max()
            .unwrap_or(0);
        let alignment = if numeric {
            Alignment::Right
        } else {
            Alignment::Left
        };
        for (line, cell) in lines.iter_mut().zip(&cells) {
            line.push_str("  ");
            line.push_str(&pad_str(cell, width, alignment, None));
        }
    }
    for line in &mut lines {
        line.truncate(line.trim_end().len());
    }
    if more > 0 {
        lines.push(format!("  and {more} more (--top N)"));
    }
    lines
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Bar { span, tone, .. } => bar(*span, *tone),
        Cell::Alarm(text) => style(printable(text)).red().to_string(),
        other => printable(&other.label()),
    }
}

fn bar(span: Span, tone: Tone) -> String {
    let cells = |share: f64| (share * TRACK as f64).round() as usize;
    let start = cells(span.start).min(TRACK - 1);
    let length = cells(span.length).clamp(1, TRACK - start);
    let bar = match tone {
        Tone::Plain => style("=".repeat(length)).blue(),
        Tone::Critical => style("#".repeat(length)).yellow(),
        Tone::Failed => style("x".repeat(length)).red(),
    };
    format!("{}{bar}", " ".repeat(start))
}

/// Names and messages come from files; they must not move the cursor or break a row.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
