//! Looks inside a running process, with gdb and with jstack.

use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Signal;

use super::daemons::{entry, mapped_files};
use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::base::secret::scrub;
use crate::engine::process::table::Process;
use crate::engine::process::{Command, last_lines};
use crate::engine::task::Task;

/// gdb first reads the symbols, which can run to gigabytes.
const GDB_TIMEOUT: Duration = Duration::from_secs(600);
const JSTACK_TIMEOUT: Duration = Duration::from_secs(60);

/// The stacks of all threads, under a heading for each tool. It fails only if no tool gave any.
pub fn take(process: &Process, task: &Task) -> Result<String> {
    if !process.is_alive() {
        return Err(Error::failed(format!("pid {} has ended", process.pid)));
    }
    let mut results = Vec::new();
    if runs_jvm(process) {
        results.push(("jstack", java_stacks(process, task)));
    }
    // Of a plain JVM, gdb shows only the interpreter. That is better than nothing.
    let is_java = process.exe().is_some_and(|exe| exe.ends_with("java"));
    if !is_java || results.iter().all(|(_, result)| result.is_err()) {
        results.push(("gdb", native_stacks(process, task)));
    }
    task.cancel.check()?;
    if let [(_, Err(error))] | [(_, Err(error)), (_, Err(_))] = &results[..] {
        return Err(error.clone());
    }
    let sections = results.into_iter().map(|(tool, result)| match result {
        Ok(text) => format!("--- {tool} ---\n{}\n", scrub(text.trim())),
        Err(error) => format!("--- {tool} gave nothing: {error} ---\n"),
    });
    Ok(sections.collect())
}

/// gdb, attached to `process`.
pub fn debugger(process: &Process, env: &Env) -> Result<Command> {
    let gdb = env.which("gdb").ok_or_else(|| {
        Error::failed("gdb is not on the PATH").hint("install your distribution's package `gdb`")
    })?;
    let command = Command::new(gdb).args(["-q", "-p", &process.pid.to_string()]);
    // A JVM raises SIGSEGV as a matter of course, and handles it.
    let for_jvm = ["-ex", "handle SIGSEGV nostop noprint pass"];
    Ok(command.args(runs_jvm(process).then_some(for_jvm).into_iter().flatten()))
}

fn native_stacks(process: &Process, task: &Task) -> Result<String> {
    let command = debugger(process, &task.env)?
        .args(["--batch", "-ex", "thread apply all backtrace"])
        // The process stands still while gdb would download symbols.
        .env_remove("DEBUGINFOD_URLS")
        .timeout(GDB_TIMEOUT);
    let output = task.capture(&command)?;
    // gdb's exit status is that of its last command, which succeeds even with no process.
    let text = output.text();
    let first = text.find("\nThread ").filter(|_| text.contains("\n#0 "));
    first.map(|at| text[at..].to_owned()).ok_or_else(|| {
        Error::failed(format!("gdb cannot attach to pid {}", process.pid))
            .evidence(last_lines(&output.stderr, 5))
            .hint(
                "another debugger may hold it; otherwise run `sudo sysctl \
                 kernel.yama.ptrace_scope=0`, or give the container --cap-add=SYS_PTRACE",
            )
    })
}

fn java_stacks(process: &Process, task: &Task) -> Result<String> {
    // The JVM's own JDK has a jstack of the right version.
    let library = jvm_library(process).unwrap_or_default();
    let own = library.ancestors().map(|dir| dir.join("bin/jstack"));
    let mut places = own.chain(task.env.which("jstack"));
    let jstack = places.find(|place| place.is_file()).ok_or_else(|| {
        Error::failed("there is no jstack").hint("install a whole JDK; a JRE lacks it")
    })?;
    let command = Command::new(jstack)
        .args(["-l", &process.pid.to_string()])
        // The options may open a debug port, which the daemon holds.
        .env_remove("JAVA_TOOL_OPTIONS")
        .timeout(JSTACK_TIMEOUT);
    task.read(&command)
}

/// jstack sends SIGQUIT, which would kill a program that links the JVM but has not started it.
fn runs_jvm(process: &Process) -> bool {
    let status = entry(process).and_then(|it| it.status().ok());
    let quit = 1 << (Signal::QUIT.as_raw() - 1);
    status.is_some_and(|it| it.sigcgt & quit != 0) && jvm_library(process).is_some()
}

fn jvm_library(process: &Process) -> Option<PathBuf> {
    let mut files = mapped_files(process).into_iter();
    files.find(|file| file.ends_with("libjvm.so"))
}
