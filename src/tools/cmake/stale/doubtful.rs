//! Repairs a tree of which there is no record, or none that can be trusted.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::included::Included;
use super::shadows::Shadows;
use super::{delete, for_each_object, is_linked, is_patch, other_commands, scan, source_files};
use crate::base::error::Result;
use crate::engine::scan::{FileScan, written};
use crate::engine::task::Task;
use crate::tools::cmake::{Build, SourceTree};

/// How long before its output was written a command is taken to have begun, where no log tells.
const LONGEST_COMMAND: Duration = Duration::from_secs(600);

/// Deletes each output unless all that it was made from was in place before its command began.
pub fn delete_doubtful<T: SourceTree>(tree: &T, task: &Task) -> Result<()> {
    let (root, _, state_dir) = tree.parts();
    let Ok(Some(build)) = Build::open(root, &state_dir) else {
        return Ok(());
    };
    let edges = build.edges().unwrap_or_default().into_iter();
    let seconds: HashMap<PathBuf, f64> = edges.map(|it| (it.output, it.seconds)).collect();
    let began = |output: &Path| {
        let logged = seconds
            .get(output)
            .and_then(|it| Duration::try_from_secs_f64(*it).ok());
        (output.metadata().ok()?.modified().ok()?).checked_sub(logged.unwrap_or(LONGEST_COMMAND))
    };
    let commands = other_commands(&build);
    let made: HashSet<&PathBuf> = commands.iter().flat_map(|it| &it.outputs).collect();
    let mut times: HashMap<PathBuf, Option<SystemTime>> = HashMap::new();
    let mut is_later = |input: &Path, began: Option<SystemTime>| {
        let placed = || {
            let name = build.name(input);
            placed(input).filter(|_| T::is_source(&name) && !made.contains(&PathBuf::from(&name)))
        };
        began.is_some() && *times.entry(input.to_owned()).or_insert_with(placed) >= began
    };
    let candidates = source_files(tree, &scan(tree, &FileScan::default(), [], []));
    let mut shadows = Shadows::new(&candidates);
    for_each_object(&build, |unit, inputs| {
        let began = began(&unit.object);
        let later = inputs.iter().copied().find(|it| is_later(it, began));
        match later.or_else(|| shadows.of(unit, inputs)) {
            Some(input) => delete(&unit.object, input, task),
            None => Ok(()),
        }
    })?;
    let mut included = Included::new::<T>(&build.root);
    for command in commands.iter().filter(|it| !is_patch(tree, it)) {
        let mut outputs = command.outputs.iter().map(|it| build.root.join(it));
        let began = outputs.clone().filter_map(|it| began(&it)).max();
        let inputs = command.inputs.iter().map(|it| build.root.join(it));
        let mut inputs = inputs.chain(included.by(command));
        if let Some(input) = inputs.find(|it| is_later(it, began)) {
            outputs.try_for_each(|it| delete(&it, &input, task))?;
        }
    }
    Ok(())
}

/// When the file got its content and its place. For a hard link, only its directory tells the second.
fn placed(file: &Path) -> Option<SystemTime> {
    let linked = is_linked(file).then(|| file.parent()?.metadata().ok()?.modified().ok());
    Some(written(&file.metadata().ok()?)).max(linked.flatten())
}
