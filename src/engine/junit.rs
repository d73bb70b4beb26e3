//! A run as JUnit XML: one file for its steps, and one for each failure where Impala's CI looks.

use std::fmt::Write;
use std::path::Path;

use super::journal::{Record, StepRecord};
use crate::base::error::Result;
use crate::base::files;
use crate::engine::event::Status;

/// How Impala's generate_junitxml.py names the suites and files of buildall.sh.
const IMPALA_CLASS: &str = "generate_junitxml.buildall";

pub fn write(record: &Record, run_dir: &Path, copy: Option<&Path>, logs_dir: &Path) -> Result<()> {
    let steps = document("buildall", record, &record.steps, |step| {
        format!("buildall.{}", step.stage)
    });
    for path in [run_dir.join("junit.xml").as_path()]
        .into_iter()
        .chain(copy)
    {
        files::write_atomic(path, &steps)?;
    }
    let time = record
        .started
        .replace(['-', 'Z'], "")
        .replace(['T', ':'], "_");
    for step in record
        .steps
        .iter()
        .filter(|step| step.status == Status::Failed)
    {
        let name = format!("{IMPALA_CLASS}.{}", step.id);
        let xml = document(&name, record, std::slice::from_ref(step), |_| {
            IMPALA_CLASS.into()
        });
        files::write_atomic(
            &logs_dir.join(format!("extra_junit_xml_logs/{name}.{time}.xml")),
            xml,
        )?;
    }
    Ok(())
}

fn document(
    name: &str,
    record: &Record,
    steps: &[StepRecord],
    class: impl Fn(&StepRecord) -> String,
) -> String {
    let errors = steps.iter().filter(|step| step.error.is_some()).count();
    let skipped = steps.iter().filter(|step| was_left_out(step)).count();
    let counts = format!(
        r#"tests="{}" failures="0" errors="{errors}" time="{:.3}""#,
        steps.len(),
        record.seconds
    );
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  \
         <testsuite name=\"{}\" {counts} skipped=\"{skipped}\" timestamp=\"{}\">\n",
        escape(name),
        record.started.trim_end_matches('Z')
    );
    for step in steps {
        let _ = writeln!(
            xml,
            r#"    <testcase classname="{}" name="{}" time="{:.3}">{}</testcase>"#,
            class(step),
            escape(&step.id),
            step.seconds,
            verdict(step)
        );
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

fn was_left_out(step: &StepRecord) -> bool {
    matches!(step.status, Status::Skipped | Status::Pending)
}

fn verdict(step: &StepRecord) -> String {
    match &step.error {
        Some(error) => format!(
            r#"<error type="error" message="{}">{}</error>"#,
            escape(&error.message),
            escape(&error.details().join("\n"))
        ),
        None if was_left_out(step) => {
            let why = step
                .why_skipped
                .as_deref()
                .unwrap_or("the run ended before it");
            format!(r#"<skipped message="{}"/>"#, escape(why))
        }
        None => String::new(),
    }
}

/// XML has no way to write most control characters, not even escaped.
fn escape(text: &str) -> String {
    let allowed = |c: &char| matches!(c, '\n' | '\t' | ' '..='\u{fffd}' | '\u{10000}'..);
    quick_xml::escape::escape(text.chars().filter(allowed).collect::<String>()).into_owned()
}
