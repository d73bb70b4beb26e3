//! What has to be true, or done, before one of Impala's launchers runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::table::ClusterTable;
use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::metastore::HIVE_USER;
use crate::impala::names::SET_JAVA_OPTIONS;
use crate::services::script;
use crate::services::service::Service;

/// impala-python and impala-python3 each build their virtualenv when they are first used.
const PYTHON: &str = "impala-python";

/// The command that launches `service`, once it can succeed in the time that it is given.
pub fn prepare(table: &ClusterTable, service: &Service, task: &Task) -> Result<Command> {
    check_database(table, service, task)?;
    build_virtualenvs(&table.root, service, task)?;
    let command = table.command(&service.start);
    let script = table.root.join(SET_JAVA_OPTIONS);
    if !service.java_options || !script.is_file() {
        return Ok(command);
    }
    // As run-mini-dfs.sh does before it calls `admin`.
    let print = r#". "$0" >&2 && echo "$IMPALA_JAVA_TOOL_OPTIONS ${JAVA_TOOL_OPTIONS-}""#;
    let options = task.read(&Command::new("bash").args(["-c", print]).arg(script))?;
    Ok(command.env("JAVA_TOOL_OPTIONS", options))
}

/// Without its database, the metastore retries for a minute before it dies.
fn check_database(table: &ClusterTable, service: &Service, task: &Task) -> Result<()> {
    let (Some(name), Some(config)) = (&service.database, service.config.first()) else {
        return Ok(());
    };
    // It can be set up for MySQL, or for another machine.
    let config = files::read_lossy(&table.site.config_dir.join(config));
    let is_used = |line: &str| line.contains("jdbc:postgresql://localhost") && line.contains(name);
    // If psql cannot tell, the service may still get in.
    if config.lines().any(is_used) && HIVE_USER.database(name).exists(task) == Ok(false) {
        let error = Error::failed(format!(
            "{} has no database: {name} does not exist",
            service.name
        ));
        return Err(error.hint(
            "`buildall -noclean -notests -format_metastore` creates an empty one, and \
             `buildall snapshot load DIR` one with tables",
        ));
    }
    Ok(())
}

/// That takes minutes, which must not count against the service, and two launchers must not do it
/// at once.
fn build_virtualenvs(root: &Path, service: &Service, task: &Task) -> Result<()> {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    for python in service
        .start
        .iter()
        .take(1)
        .flat_map(|it| pythons_of(root, it))
    {
        let mut built = BUILT.lock()?;
        if built.contains(&python) {
            continue;
        }
        let mut is_announced = false;
        let command = Command::new(root.join("bin").join(&python)).args(["-c", ""]);
        let announce = |line: &str| {
            if line.contains("virtualenv") && !std::mem::replace(&mut is_announced, true) {
                task.note(format!(
                    "building the virtualenv of {python} first, which takes minutes"
                ));
            }
        };
        (task.watch(&command, announce))
            .context(format!("the launcher of {} needs {python}", service.name))?;
        built.insert(python);
    }
    Ok(())
}

/// The interpreters of a launcher, and of the Python scripts beside it that it mentions.
fn pythons_of(root: &Path, launcher: &str) -> BTreeSet<String> {
    let (code, path) = (script::code(root, launcher), root.join(launcher));
    let words = code.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    let called = words.filter(|word| word.ends_with(".py"));
    let scripts = called
        .map(|name| path.with_file_name(name))
        .chain([path.clone()]);
    let interpreter = |script: PathBuf| {
        let text = files::read_lossy(&script);
        let name = text.lines().next()?.strip_prefix("#!/usr/bin/env ")?.trim();
        name.starts_with(PYTHON).then(|| name.to_owned())
    };
    scripts.filter_map(interpreter).collect()
}
