//! A file that is read with a progress bar, and no further after Ctrl-C.

use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::engine::task::{Meter, Task};

pub const BUFFER: usize = 256 << 10;

pub struct Metered<'a, R> {
    pub inner: R,
    pub meter: &'a Meter,
    pub task: &'a Task,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.task
            .cancel
            .check()
            .map_err(|error| io::Error::other(error.message))?;
        let count = self.inner.read(buffer)?;
        self.meter.add(count as u64);
        Ok(count)
    }
}

/// Gives `consume` the file's bytes. An interrupt is reported as one, not as a damaged file.
pub fn read<T>(
    task: &Task,
    path: &Path,
    consume: impl FnOnce(BufReader<Metered<fs_err::File>>) -> Result<T>,
) -> Result<T> {
    let file = fs_err::metadata(path)?;
    if !file.is_file() {
        return Err(Error::failed("it is not a regular file"));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let meter = task.meter(name, Some(file.len()));
    let source = Metered {
        inner: fs_err::File::open(path)?,
        meter: &meter,
        task,
    };
    let consumed = consume(BufReader::with_capacity(BUFFER, source));
    task.cancel.check()?;
    consumed
}
