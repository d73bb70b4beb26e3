//! Times single compiles with the build's own commands, writing nothing into the build.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files::{self, FileState, Stored};
use crate::engine::event;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::tools::cmake::Build;
use crate::tools::cmake::compile_commands::Unit;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub file: String,
    pub preprocess_seconds: f64,
    /// The whole compile, preprocessing included.
    pub compile_seconds: f64,
    /// Lines of the source, and of its expansion, that are not blank.
    pub lines: usize,
    pub expanded_lines: usize,
    pub expanded_bytes: u64,
    /// Where `-save-temps` left its files.
    pub temps: Option<String>,
}

/// Measurements by source. They are kept because make has no times of its own to weigh headers by.
#[derive(Default, Serialize, Deserialize)]
pub struct Measurements {
    sources: BTreeMap<String, (Option<FileState>, Measurement)>,
}

impl Stored for Measurements {
    const VERSION: u32 = 1;
}

impl Measurements {
    /// Those whose source has not changed since.
    pub fn current(state_dir: &Path, build: &Build) -> Result<Self> {
        let mut all = Self::load(&state_dir.join("measured.json"))?.unwrap_or_default();
        all.sources
            .retain(|file, (stamp, _)| FileState::of(&build.root.join(file)) == *stamp);
        Ok(all)
    }

    pub fn into_rows(self) -> Vec<Measurement> {
        self.sources.into_values().map(|(_, row)| row).collect()
    }

    pub fn by_object(&self, build: &Build) -> HashMap<PathBuf, f64> {
        let time = |unit: &Unit| {
            Some(
                self.sources
                    .get(&build.name(&unit.source))?
                    .1
                    .compile_seconds,
            )
        };
        build
            .sources
            .iter()
            .filter_map(|unit| Some((unit.object.clone(), time(unit)?)))
            .collect()
    }
}

/// The units that `paths` name: sources, or directories of them.
pub fn select<'a>(build: &'a Build, paths: &[PathBuf]) -> Result<Vec<&'a Unit>> {
    let mut chosen = BTreeMap::new();
    for path in paths {
        let units: Vec<_> = build
            .sources
            .iter()
            .filter(|unit| unit.source.starts_with(path))
            .collect();
        if units.is_empty() {
            let name = build.name(path);
            let known: Vec<_> = build
                .sources
                .iter()
                .map(|unit| build.name(&unit.source))
                .collect();
            return Err(
                Error::usage(format!("{name} is not in compile_commands.json"))
                    .hint("name a source that the build compiles, or a directory of them")
                    .suggest(&name, known.iter().map(String::as_str)),
            );
        }
        for unit in units {
            chosen.entry(&unit.source).or_insert(unit);
        }
    }
    Ok(chosen.into_values().collect())
}

/// One at a time, so that they do not slow each other. Each result is stored as it comes.
pub fn measure(
    build: &Build,
    units: &[&Unit],
    state_dir: &Path,
    save_temps: bool,
    task: &Task,
) -> Result<Vec<Measurement>> {
    let mut stored = Measurements::current(state_dir, build)?;
    let progress = task.progress(Some(units.len() as u64), event::Unit::Items);
    let mut rows = Vec::new();
    for unit in units {
        let stamp = FileState::of(&unit.source);
        let row = measure_one(build, unit, state_dir, save_temps, task)?;
        stored.sources.insert(
            row.file.clone(),
            (
                stamp,
                Measurement {
                    temps: None,
                    ..row.clone()
                },
            ),
        );
        stored.save(&state_dir.join("measured.json"))?;
        rows.push(row);
        progress.add(1);
    }
    Ok(rows)
}

fn measure_one(
    build: &Build,
    unit: &Unit,
    state_dir: &Path,
    save_temps: bool,
    task: &Task,
) -> Result<Measurement> {
    let file = build.name(&unit.source);
    let scratch = tempfile::tempdir()?;
    let compiler = Command::default()
        .args(unit.argv_without_outputs())
        .dir(&unit.directory)
        .env("CCACHE_DISABLE", "1");
    let time = |flags: &[&str], output: &Path| -> Result<f64> {
        let started = Instant::now();
        task.run(&compiler.clone().args(flags).arg("-o").arg(output))?;
        Ok(started.elapsed().as_millis() as f64 / 1000.0)
    };
    let expanded = scratch.path().join("expanded");
    let preprocess_seconds = time(&["-E", "-P"], &expanded)?;
    let compile_seconds = time(&["-c"], &scratch.path().join("object.o"))?;

    // A compile of its own, since writing the files would distort the time.
    let temps = save_temps.then(|| state_dir.join("temps").join(file.trim_start_matches('/')));
    if let Some(dir) = &temps {
        files::remove(dir)?;
        fs_err::create_dir_all(dir)?;
        let object = dir
            .join(unit.source.file_name().unwrap_or_default())
            .with_extension("o");
        time(&["-c", "-save-temps=obj"], &object)?;
    }
    Ok(Measurement {
        file,
        preprocess_seconds,
        compile_seconds,
        lines: count_lines(&unit.source)?,
        expanded_lines: count_lines(&expanded)?,
        expanded_bytes: fs_err::metadata(&expanded)?.len(),
        temps: temps.map(|dir| build.name(&dir)),
    })
}

fn count_lines(path: &Path) -> Result<usize> {
    let mut count = 0;
    for line in BufReader::new(fs_err::File::open(path)?).split(b'\n') {
        count += usize::from(!line?.trim_ascii().is_empty());
    }
    Ok(count)
}
