//! Reads a core file with gdb.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::engine::process::{Command, last_lines};
use crate::engine::task::Task;

/// Runaway recursion leaves tens of thousands of frames.
const BACKTRACE: &str = "backtrace 200";

pub fn stack(core: &Path, task: &Task, notes: &mut Vec<String>) -> Result<Vec<String>> {
    // Without a server to ask for symbols, which can take minutes.
    let gdb = Command::new("gdb").env_remove("DEBUGINFOD_URLS");
    let gdb = gdb.args(["-nx", "-batch", "-c"]).arg(core);
    let layout = gdb
        .clone()
        .args(["-ex", "info auxv", "-ex", "info proc mappings"]);
    let layout = task.capture(&layout)?;
    let Some(program) = program(&layout.text()) else {
        return Err(Error::failed("gdb cannot tell which program it is of")
            .evidence(last_lines(&layout.stderr, 5))
            .hint("it may have been cut short by `ulimit -c` or a full disk"));
    };
    let written = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    let name = program.display();
    match written(&program) {
        None => notes.push(format!("{name} is gone, so its frames have no names.")),
        built if built > written(core) => notes.push(format!(
            "{name} was built again after the crash, so the names may be wrong."
        )),
        _ => {}
    }
    let whole = Command::new("gdb").arg(&program).arg(core);
    notes.push(format!("For the other threads: {whole}"));

    let backtrace = gdb.args(["-ex", BACKTRACE]);
    let output = task.capture(&backtrace.arg_if(program.exists(), &program))?;
    let text = output.text();
    let lines: Vec<&str> = text.lines().collect();
    // Gdb also prints the first frame as it loads the file.
    let Some(first) = lines.iter().rposition(|line| line.starts_with("#0 ")) else {
        return Err(Error::failed("gdb found no frame").evidence(last_lines(&output.stderr, 5)));
    };
    let is_cause = |line: &&&str| line.starts_with("Core was") || line.starts_with("Program term");
    let stack = lines[..first]
        .iter()
        .filter(is_cause)
        .chain(&lines[first..]);
    Ok(stack.map(|line| line.to_string()).collect())
}

/// The file that is mapped at the entry point. The command line in a core file is no help: it is
/// cut at 80 characters, and may be relative.
fn program(layout: &str) -> Option<PathBuf> {
    let address = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let entry = layout.lines().find(|line| line.contains("AT_ENTRY"))?;
    let entry = address(entry.split_whitespace().last()?)?;
    layout.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let mapped = address(words.next()?)?..address(words.next()?)?;
        let file = line[line.find('/')?..].trim_end();
        let file = file.strip_suffix(" (deleted)").unwrap_or(file);
        mapped.contains(&entry).then(|| file.into())
    })
}
