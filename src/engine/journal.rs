//! The record of each run, in `.buildall/runs/<id>/` beside its logs.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files::{self, Stored};
use crate::base::secret::{scrub, scrubbed_json};
use crate::engine::event::{Event, Listener, Stage, Status};
use crate::engine::process::Command;

/// How many runs keep their logs.
const KEPT: usize = 20;

/// How buildall was called.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// A run of the pipeline, which `--resume` can go on with.
    pub pipeline: bool,
    /// The steps that had finished when this run resumed an earlier one.
    pub carried: Vec<String>,
}

impl Invocation {
    pub fn title(&self) -> String {
        Command::new("buildall").args(&self.args).to_string()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub invocation: Invocation,
    /// In RFC 3339, UTC.
    pub started: String,
    pub seconds: f64,
    /// Still `Running` if buildall was killed outright.
    pub status: Status,
    pub steps: Vec<StepRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepRecord {
    pub id: String,
    pub stage: Stage,
    pub needs: Vec<String>,
    pub status: Status,
    /// Seconds after the start of the run.
    pub start: f64,
    pub seconds: f64,
    pub log: Option<PathBuf>,
    pub why_skipped: Option<String>,
    pub error: Option<Error>,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

impl Record {
    /// The runs that are kept, newest first. A damaged record is passed over.
    pub fn recent(state_dir: &Path) -> impl Iterator<Item = Record> + use<> {
        run_dirs(state_dir)
            .into_iter()
            .filter_map(|(_, dir)| load(&dir))
    }

    /// Including those of the runs that it resumed, unless it has tried them again and failed.
    pub fn finished_steps(&self) -> Vec<String> {
        let mut finished = self.invocation.carried.clone();
        for step in self
            .steps
            .iter()
            .filter(|step| step.status != Status::Pending)
        {
            finished.retain(|id| *id != step.id);
            if matches!(step.status, Status::Done | Status::Skipped) {
                finished.push(step.id.clone());
            }
        }
        finished
    }
}

fn load(dir: &Path) -> Option<Record> {
    Record::load(&dir.join("run.json")).ok()?
}

/// Runs are numbered, so that their order does not depend on the clock. Newest first.
fn run_dirs(state_dir: &Path) -> Vec<(u64, PathBuf)> {
    let entries = std::fs::read_dir(state_dir.join("runs"))
        .into_iter()
        .flatten()
        .flatten();
    let mut dirs: Vec<(u64, PathBuf)> = entries
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
        .collect();
    dirs.sort_by(|a, b| b.cmp(a));
    dirs
}

/// Folds events into a [`Record`], and saves it at each change so that a kill loses nothing.
pub struct Journal {
    dir: PathBuf,
    started: Instant,
    record: Record,
}

impl Journal {
    pub fn begin(state_dir: &Path, mut invocation: Invocation) -> Result<Journal> {
        let earlier = run_dirs(state_dir);
        let number = earlier
            .first()
            .map_or(1, |(number, _)| number + 1)
            .to_string();
        let dir = state_dir.join("runs").join(&number);
        fs_err::create_dir_all(&dir)?;
        let latest = dir.with_file_name("latest");
        files::remove(&latest)?;
        fs_err::os::unix::fs::symlink(number, latest)?;

        if earlier.len() >= KEPT {
            let is_pipeline = |dir: &Path| load(dir).is_some_and(|run| run.invocation.pipeline);
            let resumable = earlier.iter().find(|(_, dir)| is_pipeline(dir));
            for run in earlier
                .iter()
                .skip(KEPT - 1)
                .filter(|run| Some(*run) != resumable)
            {
                files::remove(&run.1)?;
            }
        }
        invocation.args = invocation
            .args
            .iter()
            .map(|arg| scrub(arg).into_owned())
            .collect();
        Ok(Journal {
            dir,
            started: Instant::now(),
            record: Record {
                invocation,
                started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
                seconds: 0.0,
                status: Status::Running,
                steps: Vec::new(),
            },
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    fn update(&mut self, id: &str, change: impl FnOnce(&mut StepRecord)) {
        self.record
            .steps
            .iter_mut()
            .find(|step| step.id == id)
            .map(change);
    }
}

impl Listener for Journal {
    fn event(&mut self, event: &Event) {
        let now = self.started.elapsed().as_secs_f64();
        match event {
            Event::RunStarted { steps } => {
                self.record
                    .steps
                    .extend(steps.iter().map(|step| StepRecord {
                        id: step.id.clone(),
                        stage: step.stage,
                        needs: step.needs.clone(),
                        status: Status::Pending,
                        start: 0.0,
                        seconds: 0.0,
                        log: None,
                        why_skipped: None,
                        error: None,
                    }));
            }
            Event::StepStarted { step, log } => self.update(step, |step| {
                (step.status, step.start, step.log) = (Status::Running, now, log.clone());
            }),
            Event::StepSkipped { step, why } => self.update(step, |step| {
                (step.status, step.start) = (Status::Skipped, now);
                step.why_skipped = Some(why.clone());
            }),
            Event::StepFinished {
                step,
                status,
                seconds,
                error,
            } => self.update(step, |step| {
                (step.status, step.seconds) = (*status, *seconds);
                let scrubbed = scrubbed_json(error).and_then(serde_json::from_value);
                step.error = scrubbed.unwrap_or_default();
            }),
            Event::RunFinished { status, .. } => self.record.status = *status,
            _ => return,
        }
        self.record.seconds = now;
        // On a full disk the step's own failure is the better message.
        let _ = self.record.save(&self.dir.join("run.json"));
    }
}
