//! Findings and changes as text.

use console::style;

use super::finding::{Finding, Status};

const NAME_WIDTH: usize = 12;

pub fn findings(findings: &[Finding]) -> String {
    let indent = " ".repeat(NAME_WIDTH + 10);
    let mut lines = Vec::new();
    for finding in findings {
        let status = match finding.status {
            Status::Skipped => style("skipped").dim(),
            Status::Ok => style("ok     ").green(),
            Status::Warning => style("warning").yellow().bold(),
            Status::Problem => style("problem").red().bold(),
        };
        let changes = finding
            .changes
            .iter()
            .map(|change| format!("--fix: {change}"));
        let details = (finding.evidence.iter().cloned())
            .chain(
                finding
                    .advice
                    .iter()
                    .map(|advice| format!("hint: {advice}")),
            )
            .chain(changes);
        let text: Vec<_> = std::iter::once(finding.message.clone())
            .chain(details)
            .collect();
        let text = text.join("\n").replace('\n', &format!("\n{indent}"));
        lines.push(format!("{status} {:NAME_WIDTH$}  {text}", finding.check));
    }
    lines.join("\n")
}

pub fn changes(findings: &[Finding]) -> String {
    let mut lines = Vec::new();
    for finding in findings {
        lines.push(format!("{}: {}", finding.check, finding.message));
        let changes = finding
            .changes
            .iter()
            .map(|change| change.to_string().replace('\n', "\n    "));
        lines.extend(changes.map(|change| format!("    {change}")));
    }
    lines.join("\n")
}
