//! Reads a Breakpad minidump with the checkout's resolver, or else with the toolchain's stack walker.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    IMPALA_BREAKPAD_VERSION, IMPALA_TOOLCHAIN_PACKAGES_HOME, RESOLVE_MINIDUMPS,
};

/// In the state directory.
const ALL_THREADS: &str = "minidump.txt";

pub fn stack(
    dump: &Path,
    checkout: &Checkout,
    task: &Task,
    notes: &mut Vec<String>,
) -> Result<Vec<String>> {
    let all_threads = checkout.create_state_dir()?.join(ALL_THREADS);
    // An earlier dump's stacks must not pass for this one's.
    files::remove(&all_threads)?;
    if checkout.path(RESOLVE_MINIDUMPS).exists() {
        let resolver = checkout
            .script(RESOLVE_MINIDUMPS)
            .arg("--minidump_file")
            .arg(dump);
        task.run(&resolver.arg("--output_file").arg(&all_threads))?;
    } else {
        let breakpad = format!("breakpad-{}", checkout.require(IMPALA_BREAKPAD_VERSION)?);
        let breakpad = Path::new(checkout.require(IMPALA_TOOLCHAIN_PACKAGES_HOME)?).join(breakpad);
        let walker = Command::new(breakpad.join("bin/minidump_stackwalk")).arg(dump);
        files::write_atomic(&all_threads, task.read(&walker)?)?;
        notes.push(format!(
            "This checkout has no {RESOLVE_MINIDUMPS}, so the frames have addresses and no names."
        ));
    }
    notes.push(format!(
        "The other threads are in {}",
        all_threads.display()
    ));

    // The thread that crashed comes first. Registers are indented further than frames.
    let (text, mut threads) = (files::read_lossy(&all_threads), 0);
    let lines = text.lines().take_while(|line| {
        threads += usize::from(line.starts_with("Thread "));
        threads < 2 && !line.starts_with("Loaded modules")
    });
    let lines = lines.filter(|line| !line.starts_with("    ") && !line.is_empty());
    let stack: Vec<String> = lines.map(Into::into).collect();
    if threads == 0 {
        return Err(Error::failed("Breakpad found no thread in it").evidence(stack));
    }
    Ok(stack)
}
