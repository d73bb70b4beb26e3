//! Reports as one HTML page, which runs no script and fetches nothing.

use quick_xml::escape::escape;

use super::{Cell, Section, Span, Table, Tone};

const STYLE: &str = include_str!("page.css");
/// Rows beyond these are folded away until asked for.
const UNFOLDED: usize = 10;
const LEGEND: &str = "<p class=\"legend\"><i class=\"critical\"></i>critical path\
                      <i></i>beside it<i class=\"previous\"></i>previous run</p>";

pub fn render(checkout: &str, sections: &[Section], top: usize) -> String {
    let checkout = escape(checkout);
    let links: String = sections
        .iter()
        .map(|section| format!("<a href=\"#{0}\">{0}</a>", section.title))
        .collect();
    let body: String = sections.iter().map(|each| section(each, top)).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>buildall report: {checkout}</title>
<style>
{STYLE}</style>
<header><h1>buildall report</h1><code>{checkout}</code><nav>{links}</nav></header>
<main>
{body}</main>
</html>
"#
    )
}

fn section(section: &Section, top: usize) -> String {
    let mut html = format!("<section id=\"{0}\">\n<h2>{0}</h2>\n<dl>", section.title);
    for (label, value) in &section.figures {
        html += &format!("<div><dt>{label}</dt><dd>{}</dd></div>", escape(value));
    }
    html += "</dl>\n";
    for note in &section.notes {
        html += &format!("<p>{}</p>\n", escape(note));
    }
    for each in section.tables.iter().filter(|table| !table.rows.is_empty()) {
        html += &table(each, top);
    }
    html + "</section>\n"
}

fn table(table: &Table, top: usize) -> String {
    let (rows, more) = table.first(top);
    let columns = table.used_columns();
    let folded = table.ranked && rows.len() > UNFOLDED;
    let mut html = format!(
        "<h3>{}</h3>\n<div class=\"table{}\"><table>\n<thead><tr>",
        escape(&table.title),
        if folded { " folded" } else { "" }
    );
    for &(column, numeric) in &columns {
        let class = if numeric { " class=\"number\"" } else { "" };
        html += &format!("<th{class}>{}</th>", table.columns[column]);
    }
    html += "</tr></thead>\n<tbody>\n";
    for row in rows {
        html += "<tr>";
        html.extend(
            columns
                .iter()
                .map(|&(column, _)| cell(row.get(column).unwrap_or(&Cell::Empty))),
        );
        html += "</tr>\n";
    }
    html += "</tbody></table>\n";
    if rows.iter().flatten().any(|cell| {
        matches!(
            cell,
            Cell::Bar {
                tone: Tone::Critical,
                ..
            }
        )
    }) {
        html += LEGEND;
    }
    if folded {
        html += &format!(
            "<label><input type=\"checkbox\"> Show {} rows</label>",
            rows.len()
        );
    }
    if more > 0 {
        html += &format!("<p>{more} more rows are left out (--top N).</p>");
    }
    html + "</div>\n"
}

fn cell(cell: &Cell) -> String {
    let class = match cell {
        Cell::Bar {
            span,
            tone,
            previous,
        } => {
            let class = match tone {
                Tone::Plain => "plain",
                Tone::Critical => "critical",
                Tone::Failed => "failed",
            };
            let previous = previous
                .map(|span| bar(span, "previous"))
                .unwrap_or_default();
            return format!("<td class=\"track\">{}{previous}</td>", bar(*span, class));
        }
        Cell::Empty => return "<td></td>".to_owned(),
        Cell::Alarm(_) => "alarm",
        _ if cell.is_number() => "number",
        _ => "text",
    };
    format!("<td class=\"{class}\">{}</td>", escape(cell.label()))
}

fn bar(span: Span, class: &str) -> String {
    let (left, width) = (span.start * 100.0, span.length * 100.0);
    format!("<i class=\"{class}\" style=\"margin-left:{left:.2}%;width:{width:.2}%\"></i>")
}
