//! Whether the checkout has a toolchain for this distribution, and the row that gives it one.

use regex::Regex;

use crate::base::error::Result;
use crate::engine::process::Command;
use crate::impala::deps::toolchain::platform;
use crate::impala::doctor::change::User;
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::subject::Subject;
use crate::impala::names::{BOOTSTRAP_TOOLCHAIN, BOOTSTRAP_VIRTUALENV};

const TABLE: &str = "OS_MAPPING = [\n";

struct Row<'a> {
    release: &'a str,
    label: &'a str,
    /// Older tables have a third column, for components that are no longer downloaded.
    wide: bool,
}

pub fn check(subject: &Subject) -> Result<Finding> {
    // Read as text, since this must work where Python or impala-config.sh does not.
    let source = subject.source(BOOTSTRAP_TOOLCHAIN);
    let pattern = Regex::new(r#"(?m)^\s*OsMapping\(\s*["']([^"']+)["'],\s*["']([^"']+)["'](,)?"#)?;
    let rows: Vec<_> = (pattern.captures_iter(&source))
        .filter_map(|row| {
            Some(Row {
                release: row.get(1)?.as_str(),
                label: row.get(2)?.as_str(),
                wide: row.get(3).is_some(),
            })
        })
        .collect();
    if rows.is_empty() {
        return asked(subject);
    }
    let mut labels: Vec<String> = rows.iter().map(|row| row.label.to_owned()).collect();
    labels.sort();
    labels.dedup();
    let known = format!("this checkout knows {}", labels.join(", "));

    let by_lsb = source.contains("\"lsb_release\"");
    let release = if !by_lsb {
        subject.machine.distribution.release()
    } else if subject.has("lsb_release") {
        subject
            .read(Command::new("lsb_release").arg("-irs"))?
            .to_lowercase()
            .split_whitespace()
            .collect()
    } else {
        return Ok(Finding::problem(format!(
            "{BOOTSTRAP_TOOLCHAIN} calls lsb_release, which is not installed"
        ))
        .changes(subject.install("lsb-release", "redhat-lsb-core")));
    };
    let listed = rows
        .iter()
        .find(|row| row.release == release || (by_lsb && release.contains(row.release)));

    let chosen = subject.settings.platform.as_deref();
    if let Some(label) = chosen.filter(|label| labels.iter().all(|each| each != label)) {
        return Ok(Finding::problem(format!(
            "the `platform` setting is {label}, for which there is no toolchain"
        ))
        .evidence([known])
        .advice(format!(
            "choose one with `{} LABEL`",
            platform::SET_PLATFORM
        )));
    }
    // The virtualenv's bootstrap looks in the table by itself.
    let needs_row = subject
        .source(BOOTSTRAP_VIRTUALENV)
        .contains("from bootstrap_toolchain import");
    let (label, finding) = match (listed, chosen) {
        (Some(row), None) => return Ok(Finding::ok(format!("{release} uses {}", row.label))),
        (_, Some(label)) if listed.is_some() || !needs_row => {
            return Ok(Finding::ok(format!(
                "{release} uses {label}, by the `platform` setting"
            )));
        }
        (_, Some(label)) => {
            let message = format!(
                "buildall uses {label}, but {BOOTSTRAP_TOOLCHAIN} does not list {release}, so without buildall \
                 ./buildall.sh and bin/impala-python fail"
            );
            (Some(label.to_owned()), Finding::warning(message))
        }
        (None, None) => {
            let label = platform::suggestion(&subject.machine.distribution, &labels);
            let advice = platform::advice(label.as_deref());
            (
                label,
                Finding::problem(format!("this checkout has no toolchain for {release}"))
                    .evidence([known])
                    .advice(advice),
            )
        }
    };
    let Some(label) = label.filter(|_| needs_row && !release.contains(['"', '\\'])) else {
        return Ok(finding);
    };
    let third = if rows[0].wide { ", None" } else { "" };
    let row = format!("{TABLE}  OsMapping(\"{release}\", \"{label}\"{third}),\n");
    Ok(finding.changes(
        User::Me.edits(&subject.root.join(BOOTSTRAP_TOOLCHAIN), |text| {
            text.replacen(TABLE, &row, 1)
        })?,
    ))
}

/// For a script whose table is computed, which only running it can tell.
fn asked(subject: &Subject) -> Result<Finding> {
    let Some(workspace) = subject.workspace.ok().filter(|_| subject.has("python3")) else {
        return Ok(Finding::skipped(format!(
            "{BOOTSTRAP_TOOLCHAIN} cannot be asked yet"
        )));
    };
    Ok(match platform::label(workspace)? {
        Some(label) => Finding::ok(format!(
            "{} uses {label}",
            subject.machine.distribution.release()
        )),
        None => Finding::skipped("the checkout wants no native package"),
    })
}
