//! The stack of a crash, from a minidump, a core file or a JVM's hs_err file.

mod core_file;
mod find;
mod hs_err;
mod minidump;

use std::fmt;
use std::path::{Path, PathBuf};

use find::{CrashDump, Kind};
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;

/// How many earlier dumps are named. One crash can leave a file of each kind.
const OTHERS: usize = 5;

#[derive(Serialize)]
pub struct Crash {
    #[serde(flatten)]
    dump: CrashDump,
    /// The cause, and the frames of the thread that crashed.
    stack: Vec<String>,
    notes: Vec<String>,
    others: Vec<CrashDump>,
}

impl Crash {
    /// The crash in `file`, or else the checkout's newest. `task` has the checkout's environment.
    pub fn read(checkout: &Checkout, file: Option<PathBuf>, task: &Task) -> Result<Crash> {
        let mut dumps = match file {
            Some(file) => vec![CrashDump::named(&file)?],
            None => find::newest_first(checkout),
        }
        .into_iter();
        let dump = dumps.next().ok_or_else(nothing_found)?;
        let others: Vec<CrashDump> = dumps.take(OTHERS).collect();
        let mut notes = Vec::new();
        let stack = match dump.kind {
            Kind::Core => core_file::stack(&dump.file, task, &mut notes),
            Kind::HsErr => hs_err::stack(&dump.file),
            Kind::Minidump => minidump::stack(&dump.file, checkout, task, &mut notes),
        };
        let stack = stack.map_err(|error| {
            (error.context(format!("cannot read the stack in {}", dump.file.display())))
                .evidence(others.iter().map(|other| format!("earlier: {other}")))
        })?;
        Ok(Crash {
            dump,
            stack,
            notes,
            others,
        })
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\n{}", self.dump, self.stack.join("\n"))?;
        if !self.notes.is_empty() {
            write!(f, "\n\n{}", self.notes.join("\n"))?;
        }
        if !self.others.is_empty() {
            write!(f, "\n\nEarlier, for `buildall report crash FILE`:")?;
        }
        (self.others.iter()).try_for_each(|other| write!(f, "\n  {other}"))
    }
}

fn nothing_found() -> Error {
    let pattern = crate::base::files::read_lossy(Path::new("/proc/sys/kernel/core_pattern"));
    let hint = match pattern.starts_with(['|', '/']) {
        true => format!(
            "this machine sends core files to `{}`; name one with `buildall report crash FILE`",
            pattern.trim()
        ),
        false => {
            "a core file needs `ulimit -c unlimited` in the shell that starts the program".into()
        }
    };
    Error::failed("there is no minidump, core file or hs_err file in this checkout or its logs")
        .hint(hint)
}
