//! The timeline of the last run, with its critical path, beside the run before.

use std::path::Path;

use serde::Serialize;

use super::page::{Cell, Section, Span, Table, Tone, duration};
use crate::engine::RunRecord;
use crate::engine::event::Status;

#[derive(Serialize)]
pub struct Run {
    #[serde(flatten)]
    latest: Timeline,
    previous: Option<Timeline>,
}

#[derive(Serialize)]
struct Timeline {
    command: String,
    started: String,
    status: Status,
    seconds: f64,
    /// Step ids, first to last.
    critical_path: Vec<String>,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    id: String,
    stage: String,
    needs: Vec<String>,
    status: Status,
    start: f64,
    seconds: f64,
}

impl Run {
    pub fn latest(state_dir: &Path) -> Option<Self> {
        let mut runs = RunRecord::recent(state_dir).map(Timeline::from);
        let latest = runs.next()?;
        // `cluster start` between two builds is nothing to compare with.
        let previous = runs.find(|run| {
            let shared = latest
                .steps
                .iter()
                .filter(|step| run.step(&step.id).is_some())
                .count();
            2 * shared > latest.steps.len()
        });
        Some(Self { latest, previous })
    }

    pub fn section(&self) -> Section {
        let Self { latest, previous } = self;
        let whole = latest
            .seconds
            .max(previous.as_ref().map_or(0.0, |run| run.seconds));
        let span = |step: &Step| Span::new(step.start, step.seconds, whole);
        let row = |step: &Step| {
            let before = previous
                .as_ref()
                .and_then(|run| run.step(&step.id))
                .filter(|step| step.ran());
            let failed = matches!(step.status, Status::Failed | Status::Interrupted);
            let tone = match latest.critical_path.contains(&step.id) {
                _ if failed => Tone::Failed,
                true => Tone::Critical,
                false => Tone::Plain,
            };
            let if_ran = |cell| if step.ran() { cell } else { Cell::Empty };
            vec![
                Cell::text(&step.id),
                (if failed { Cell::Alarm } else { Cell::Text })(word(step.status).to_owned()),
                if_ran(Cell::Seconds(step.seconds)),
                Cell::seconds(before.map(|step| step.seconds)),
                if_ran(before.map_or(Cell::Empty, |before| {
                    Cell::Change(step.seconds - before.seconds)
                })),
                if_ran(Cell::Bar {
                    span: span(step),
                    tone,
                    previous: before.map(span),
                }),
            ]
        };
        let mut figures = vec![
            ("command", latest.command.clone()),
            ("started", latest.started.clone()),
            ("status", word(latest.status).to_owned()),
            ("time", duration(latest.seconds)),
        ];
        figures.extend(
            previous
                .as_ref()
                .map(|run| ("previous", duration(run.seconds))),
        );
        let mut notes = Vec::new();
        if !latest.critical_path.is_empty() {
            notes.push(format!(
                "Critical path: {}",
                latest.critical_path.join(" > ")
            ));
        }
        notes.extend(
            previous
                .as_ref()
                .map(|run| format!("Previous run: {}, {}", run.command, run.started)),
        );
        let columns = ["step", "status", "time", "previous", "change", "timeline"];
        let tables = vec![Table::whole(
            "Steps",
            &columns,
            latest.steps.iter().map(row),
        )];
        Section {
            title: "Run",
            figures,
            notes,
            tables,
        }
    }
}

impl From<RunRecord> for Timeline {
    fn from(record: RunRecord) -> Self {
        let steps = record.steps.into_iter().map(|step| Step {
            id: step.id,
            stage: step.stage,
            needs: step.needs,
            status: step.status,
            start: step.start,
            seconds: step.seconds,
        });
        let mut steps: Vec<_> = steps.collect();
        let pending = |step: &Step| step.status == Status::Pending;
        steps.sort_by(|a, b| {
            pending(a)
                .cmp(&pending(b))
                .then(a.start.total_cmp(&b.start))
        });
        Self {
            command: record.invocation.title(),
            started: record.started,
            status: record.status,
            seconds: record.seconds,
            critical_path: critical_path(&steps),
            steps,
        }
    }
}

impl Timeline {
    fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }
}

impl Step {
    fn ran(&self) -> bool {
        !matches!(self.status, Status::Pending | Status::Skipped)
    }
}

/// From the step that ended last, back through the need that each waited for longest.
fn critical_path(steps: &[Step]) -> Vec<String> {
    let mut path: Vec<&Step> = Vec::new();
    loop {
        let waited_for = |step: &&Step| {
            step.status != Status::Pending
                && path
                    .last()
                    .is_none_or(|later| later.needs.contains(&step.id))
                && path.iter().all(|later| later.id != step.id)
        };
        let end = |step: &Step| step.start + step.seconds;
        match steps
            .iter()
            .filter(waited_for)
            .max_by(|a, b| end(a).total_cmp(&end(b)))
        {
            Some(step) => path.push(step),
            None => break,
        }
    }
    path.iter()
        .rev()
        .filter(|step| step.ran())
        .map(|step| step.id.clone())
        .collect()
}

fn word(status: Status) -> &'static str {
    match status {
        Status::Pending => "not started",
        Status::Running => "unfinished",
        Status::Done => "done",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Interrupted => "interrupted",
    }
}
