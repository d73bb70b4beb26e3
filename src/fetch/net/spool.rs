//! A file that connections fill in any order while one reader follows its finished beginning.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::response::{OPEN, Version};
use super::spans::Spans;
use crate::base::files::{self, Stored};
use crate::fetch::fault::Fault;

/// Which bytes of which version a partial file holds. It is saved after they are written.
#[derive(Serialize, Deserialize)]
pub(super) struct ResumePoint {
    pub remote: Version,
    pub have: Spans,
}

impl Stored for ResumePoint {
    const VERSION: u32 = 1;
}

impl ResumePoint {
    pub fn path(partial: &Path) -> PathBuf {
        partial.with_extension("json")
    }

    /// `None` if there is nothing to trust: the download then starts again.
    pub fn of(partial: &Path) -> Option<ResumePoint> {
        let saved = ResumePoint::load(&ResumePoint::path(partial)).ok()??;
        let length = partial.metadata().ok()?.len();
        (saved.have.end() <= length && length <= saved.remote.size?).then_some(saved)
    }

    pub fn discard(partial: &Path) -> Result<(), Fault> {
        files::remove(&ResumePoint::path(partial))?;
        Ok(files::remove(partial)?)
    }
}

pub(super) struct Spool {
    path: PathBuf,
    file: File,
    /// Held while writing, so that no abandoned connection writes after [`Spool::close`].
    open: RwLock<bool>,
    state: Mutex<State>,
    /// Wakes the reader.
    grown: Condvar,
    /// Wakes the supervisor.
    settled: Condvar,
}

pub(super) struct State {
    pub have: Spans,
    /// Neither written nor being fetched.
    pub unclaimed: Spans,
    /// [`OPEN`] until it is known.
    pub size: u64,
    pub connections: usize,
    /// Of connections that have ended, since the supervisor last looked.
    pub faults: Vec<Fault>,
    /// Whether the reader has had to wait, since the supervisor last looked.
    pub starved: bool,
    pub closed: bool,
}

impl State {
    pub fn is_complete(&self) -> bool {
        self.have.prefix() >= self.size
    }
}

impl Spool {
    pub fn open(path: &Path, have: Spans, size: Option<u64>) -> Result<Spool, Fault> {
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).open(path);
        let size = size.unwrap_or(OPEN);
        Ok(Spool {
            path: path.to_owned(),
            file: file.map_err(|error| Fault::disk(path, error))?,
            open: RwLock::new(true),
            state: Mutex::new(State {
                unclaimed: have.gaps(size),
                have,
                size,
                connections: 0,
                faults: Vec::new(),
                starved: false,
                closed: false,
            }),
            grown: Condvar::new(),
            settled: Condvar::new(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Fault> {
        let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
        if !*open {
            return Err(Fault::Cut("abandoned".into()));
        }
        let written = self.file.write_all_at(bytes, offset);
        written.map_err(|error| Fault::disk(&self.path, error))?;
        let mut state = self.state();
        let at_front = state.have.prefix() == offset;
        state.have.insert(offset..offset + bytes.len() as u64);
        drop(state);
        if at_front {
            self.grown.notify_one();
        }
        Ok(())
    }

    /// A body of unknown length has ended.
    pub fn set_size(&self, size: u64) {
        self.state().size = size;
        self.grown.notify_one();
    }

    /// A connection has ended, leaving `unfinished` of what it had claimed.
    pub fn leave(&self, unfinished: Range<u64>, fault: Option<Fault>) {
        let mut state = self.state();
        let size = state.size;
        state
            .unclaimed
            .insert(unfinished.start..unfinished.end.min(size));
        state.connections -= 1;
        state.faults.extend(fault);
        self.settled.notify_one();
    }

    /// Waits until there is something to decide, or `limit` has passed.
    pub fn watch(&self, limit: Duration) -> MutexGuard<'_, State> {
        let busy =
            |state: &mut State| state.connections > 0 && state.faults.is_empty() && !state.closed;
        let woken = self.settled.wait_timeout_while(self.state(), limit, busy);
        woken.unwrap_or_else(PoisonError::into_inner).0
    }

    pub fn close(&self) {
        *self.open.write().unwrap_or_else(PoisonError::into_inner) = false;
        self.state().closed = true;
        self.grown.notify_one();
        self.settled.notify_one();
    }

    pub fn reader(&self) -> Follower<'_> {
        Follower {
            spool: self,
            at: 0,
            cut_off: false,
        }
    }
}

pub(super) struct Follower<'a> {
    spool: &'a Spool,
    at: u64,
    /// Whether it was refused bytes, so that its consumer's failure says nothing about the file.
    pub cut_off: bool,
}

impl Read for Follower<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.spool.state();
        while state.have.prefix() <= self.at {
            if state.is_complete() {
                return Ok(0);
            }
            if state.closed {
                self.cut_off = true;
                return Err(io::Error::other("the download failed"));
            }
            state.starved = true;
            let woken = self.spool.grown.wait(state);
            state = woken.unwrap_or_else(PoisonError::into_inner);
        }
        let ready = (state.have.prefix() - self.at).min(buffer.len() as u64);
        drop(state);
        let count = (self.spool.file).read_at(&mut buffer[..ready as usize], self.at)?;
        self.at += count as u64;
        Ok(count)
    }
}
