//! Reports as aligned text.

use console::style;

use super::{Cell, Section, Span, Table, Tone};
use crate::ui;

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
    let used = table.used_columns();
    let heading = |&(column, _): &(usize, bool)| style(table.columns[column]).dim().to_string();
    let mut cells: Vec<Vec<String>> = vec![used.iter().map(heading).collect()];
    for row in rows {
        let text = |&(column, _): &(usize, bool)| row.get(column).map(cell).unwrap_or_default();
        cells.push(used.iter().map(text).collect());
    }
    let lines = ui::columns(&cells, |at| used[at].1);
    let mut lines: Vec<String> = lines.iter().map(|line| format!("  {line}")).collect();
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
