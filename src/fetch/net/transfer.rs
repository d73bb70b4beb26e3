//! One file from one source: resumed if that is safe, in parallel ranges if that is faster.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use url::Url;

use super::client::Client;
use super::response::{OPEN, Response, Version};
use super::slots::Slot;
use super::spans::Spans;
use super::spool::{ResumePoint, Spool};
use crate::base::cancel::POLL;
use crate::base::files::Stored;
use crate::base::parallel;
use crate::engine::task::{Meter, Task};
use crate::fetch::fault::Fault;

/// Many times the size of any real archive.
const MAX_SIZE: u64 = 64 << 30;
/// Smaller ranges waste round trips; larger ones keep the reader waiting for the first.
const RANGE_SIZE: Range<u64> = 1 << 20..8 << 20;
/// A connection that was cut after this many bytes is worth making again at once.
const PROGRESS: u64 = 16 << 10;
const SAVE_INTERVAL: Duration = Duration::from_millis(200);

pub struct Download<'a> {
    pub url: &'a Url,
    /// Where the bytes go. What is there from an earlier try is used.
    pub partial: &'a Path,
    /// The consumer checks a known checksum, which makes up for a server without validators.
    pub checksummed: bool,
    pub meter: &'a Meter,
    pub task: &'a Task,
}

impl Download<'_> {
    /// Gives `consume` the whole file as it arrives; a second time if the first had to be dropped.
    pub fn run<T>(
        &self,
        client: &Client,
        mut consume: impl FnMut(&mut (dyn Read + Send)) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let saved = ResumePoint::of(self.partial);
        let resumed = saved.is_some();
        let connections = client.0.network.connections_per_file.get();
        match self.attempt(client, saved, connections, &mut consume) {
            // One connection from the first byte cannot mix two versions, whatever the server does.
            Err(Fault::Changed) => self.attempt(client, None, 1, &mut consume),
            Err(Fault::Content(_)) if resumed => self.attempt(client, None, 1, &mut consume),
            outcome => outcome,
        }
    }

    fn attempt<T>(
        &self,
        client: &Client,
        saved: Option<ResumePoint>,
        connections: usize,
        consume: &mut impl FnMut(&mut (dyn Read + Send)) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let transfer = self.start(client, saved, connections)?;
        let spool = &transfer.spool;
        let had = spool.state().have.count();
        let mut reader = spool.reader();
        let (consumed, transferred) = std::thread::scope(|scope| {
            let supervisor = scope.spawn(|| {
                let outcome = self.supervise(&transfer);
                spool.close();
                outcome
            });
            let consumed = consume(&mut reader);
            spool.close();
            (consumed, parallel::join(supervisor))
        });
        let fault = match (consumed, transferred) {
            (Ok(value), _) => return Ok(value),
            (Err(_), Err(fault)) if reader.cut_off => fault,
            (Err(fault), _) => fault,
        };
        if !transfer.joinable || matches!(fault, Fault::Changed | Fault::Content(_)) {
            ResumePoint::discard(self.partial)?;
            return Err(fault);
        }
        self.save(&transfer);
        let progress = spool.state().have.count() - had >= 16 * PROGRESS;
        Err(if progress && fault.is_retryable() {
            Fault::Midway(fault.into())
        } else {
            fault
        })
    }

    /// Makes the first request, whose answer says whether what was saved still belongs to the file.
    fn start(
        &self,
        client: &Client,
        saved: Option<ResumePoint>,
        connections: usize,
    ) -> Result<Arc<Transfer>, Fault> {
        let (remote, have) = saved.map_or_else(Default::default, |it| (it.remote, it.have));
        let from = have.prefix();
        let first = if remote.size == Some(from) {
            None
        } else {
            let validator = remote.validator().map(str::to_owned);
            Some(
                client.exchange(self.url, self.task, move |client, url, slot| {
                    let response = match client.get(url, Some(from..OPEN), validator.as_deref()) {
                        // The file has shrunk, or is empty.
                        Err(Fault::Status { code: 416, .. }) => client.get(url, None, None)?,
                        other => other?,
                    };
                    Ok((response, slot))
                })?,
            )
        };
        let (remote, have, ranged) = match &first {
            None => (remote, have, true),
            Some((it, _)) if it.ranged && it.version == remote && it.unread.start == from => {
                (remote, have, true)
            }
            Some((it, _)) if it.unread.start == 0 => {
                ResumePoint::discard(self.partial)?;
                (it.version.clone(), Spans::default(), it.ranged)
            }
            Some(_) => return Err(Fault::Changed),
        };
        if let Some(size) = remote.size {
            refuse_above_limit(size)?;
            self.meter.set_total(size);
        }
        let joinable = remote.size.is_some() && (self.checksummed || remote.validator().is_some());
        let transfer = Arc::new(Transfer {
            client: client.clone(),
            url: self.url.clone(),
            spool: Spool::open(self.partial, have, remote.size)?,
            max_connections: if joinable && ranged && self.url.has_host() {
                connections
            } else {
                1
            },
            joinable,
            remote,
        });
        if let Some((response, slot)) = first {
            transfer.connect(Some(response), slot);
        }
        Ok(transfer)
    }

    /// Adds and replaces connections until the file is whole or the source has failed.
    fn supervise(&self, transfer: &Arc<Transfer>) -> Result<(), Fault> {
        let slots = &transfer.client.0.slots;
        let mut ceiling = transfer.max_connections;
        let (started, mut saved) = (Instant::now(), Instant::now());
        let mut at_last_start = transfer.spool.state().have.count();
        loop {
            let mut state = transfer.spool.watch(POLL);
            if state.closed || state.is_complete() {
                let done = state.have.count();
                drop(state);
                transfer
                    .client
                    .0
                    .health
                    .progress(self.url, done, done, self.task);
                return Ok(());
            }
            let (done, connections) = (state.have.count(), state.connections);
            let spare_ranges = state.unclaimed.count().div_ceil(RANGE_SIZE.start);
            let starved = std::mem::take(&mut state.starved);
            let faults = std::mem::take(&mut state.faults);
            drop(state);
            self.meter.set(done);
            let total = transfer.remote.size.unwrap_or(done);
            transfer
                .client
                .0
                .health
                .progress(self.url, done, total, self.task);
            self.task.cancel.check()?;

            let mut reconnect = transfer.joinable && done - at_last_start >= PROGRESS;
            let mut last = Fault::Cut("the server sent only a part".into());
            for fault in faults {
                match fault {
                    Fault::Changed | Fault::Local(_) | Fault::Content(_) => return Err(fault),
                    Fault::Slow(_) => reconnect = false,
                    _ => {}
                }
                // Many servers limit the connections of one client: make do with fewer.
                ceiling = (ceiling - 1).max(1);
                last = fault;
            }
            if connections == 0 {
                if !reconnect {
                    return Err(last);
                }
                at_last_start = done;
                transfer.connect(None, slots.take(self.url, &self.task.cancel)?);
            } else if starved && started.elapsed() >= 2 * POLL {
                // More connections help only if the network, not the consumer, is what is slow.
                let more = (connections..ceiling).zip(0..spare_ranges);
                for slot in more.map_while(|_| slots.try_take(self.url)) {
                    transfer.connect(None, slot);
                }
            }
            if transfer.joinable && saved.elapsed() >= SAVE_INTERVAL {
                self.save(transfer);
                saved = Instant::now();
            }
        }
    }

    fn save(&self, transfer: &Transfer) {
        let point = ResumePoint {
            remote: transfer.remote.clone(),
            have: transfer.spool.state().have.clone(),
        };
        // Without it the next run downloads more, nothing worse.
        let _ = point.save(&ResumePoint::path(self.partial));
    }
}

/// What the connections of one download share.
struct Transfer {
    client: Client,
    url: Url,
    remote: Version,
    spool: Spool,
    /// Whether bytes from two answers can be known to belong to one file.
    joinable: bool,
    max_connections: usize,
}

impl Transfer {
    /// The thread is not joined: when a download is given up, it may be blocked in a read.
    fn connect(self: &Arc<Self>, response: Option<Response>, slot: Slot) {
        self.spool.state().connections += 1;
        // Claimed here, so that an answer in hand gets the range that it begins with.
        let mut claim = self.claim().unwrap_or_default();
        let transfer = Arc::clone(self);
        std::thread::spawn(move || {
            let outcome = transfer.fetch_ranges(response, &mut claim);
            drop(slot);
            transfer.spool.leave(claim, outcome.err());
        });
    }

    /// The lowest bytes that nobody is fetching; fewer towards the end, so that all finish together.
    fn claim(&self) -> Option<Range<u64>> {
        let mut state = self.spool.state();
        let length = match self.max_connections as u64 {
            1 => OPEN,
            many => (state.unclaimed.count() / (2 * many)).clamp(RANGE_SIZE.start, RANGE_SIZE.end),
        };
        let open = !state.closed;
        open.then(|| state.unclaimed.take_first(length)).flatten()
    }

    /// On return `claim` holds what is left of the last range.
    fn fetch_ranges(
        &self,
        mut open: Option<Response>,
        claim: &mut Range<u64>,
    ) -> Result<(), Fault> {
        let mut buffer = vec![0; 256 << 10];
        while !claim.is_empty() {
            // The first answer runs to the end of the file, and is kept for as long as it is next.
            let usable = |it: &Response| it.unread.start == claim.start && !it.unread.is_empty();
            let response = match open.take().filter(usable) {
                Some(response) => open.insert(response),
                None if self.joinable => open.insert(self.request(claim)?),
                None => return Ok(()),
            };
            while !claim.is_empty() && !response.unread.is_empty() {
                let room = (claim.end - claim.start).min(buffer.len() as u64) as usize;
                let count = response.read(&mut buffer[..room])?;
                if count == 0 {
                    self.spool.set_size(claim.start);
                    return Ok(());
                }
                refuse_above_limit(claim.start)?;
                self.spool.write(claim.start, &buffer[..count])?;
                claim.start += count as u64;
            }
            if claim.is_empty() {
                *claim = self.claim().unwrap_or_default();
            }
        }
        Ok(())
    }

    /// The versions are compared here as well, for servers that ignore `If-Range`.
    fn request(&self, range: &Range<u64>) -> Result<Response, Fault> {
        match (self.client).get(&self.url, Some(range.clone()), self.remote.validator()) {
            Ok(it) if it.version == self.remote && it.unread.start == range.start => Ok(it),
            Ok(_) | Err(Fault::Status { code: 416, .. }) => Err(Fault::Changed),
            Err(fault) => Err(fault),
        }
    }
}

fn refuse_above_limit(size: u64) -> Result<(), Fault> {
    if size > MAX_SIZE {
        let limit = MAX_SIZE >> 30;
        return Err(Fault::Content(format!(
            "larger than the limit of {limit} GiB"
        )));
    }
    Ok(())
}
