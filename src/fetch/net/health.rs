//! Telling the user early, and once, that a server cannot be reached or would take hours.
//!
//! The first requests of the downloads themselves are the probe, so a good server costs nothing.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use url::Url;

use super::slots::server_of;
use crate::engine::task::Task;

/// How long a server has to show what it can do.
pub const TRIAL: Duration = Duration::from_secs(10);
const TOO_LONG: Duration = Duration::from_secs(3600);
/// Between two notes of retries at one server.
const NOTE_INTERVAL: Duration = Duration::from_secs(2);

/// What helps when this address is out of reach.
pub type Advice = Box<dyn Fn(&Url) -> String + Send + Sync>;

/// Without advice it reports nothing, for callers that report for themselves.
#[derive(Default)]
pub(super) struct Health {
    pub advice: Option<Advice>,
    servers: Mutex<HashMap<String, Server>>,
}

#[derive(Default)]
struct Server {
    has_answered: bool,
    is_reported: bool,
    first_byte: Option<Instant>,
    files: HashMap<Url, Progress>,
    last_note: Option<Instant>,
}

/// Bytes of one file.
struct Progress {
    at_first: u64,
    now: u64,
    total: u64,
}

impl Health {
    pub fn answered(&self, url: &Url) {
        self.with(url, |server| server.has_answered = true);
    }

    /// A request got no answer, for the reason `why`. That is news only if none ever has.
    pub fn silent(&self, url: &Url, why: &str, task: &Task) {
        if !self.with(url, |server| server.has_answered) {
            self.report(url, &format!("cannot be reached: {why}"), task);
        }
    }

    pub fn progress(&self, url: &Url, now: u64, total: u64, task: &Task) {
        let trouble = self.with(url, |server| {
            let first = Progress {
                at_first: now,
                now,
                total,
            };
            let file = server.files.entry(url.clone()).or_insert(first);
            (file.now, file.total) = (now, total);
            let elapsed = server.first_byte.get_or_insert_with(Instant::now).elapsed();
            let files = || server.files.values();
            let got: u64 = files().map(|it| it.now.saturating_sub(it.at_first)).sum();
            let left: u64 = files().map(|it| it.total.saturating_sub(it.now)).sum();
            let speed = (got as f64 / elapsed.as_secs_f64()).max(1.0);
            let hours = left as f64 / speed / 3600.0;
            (elapsed >= TRIAL && left as f64 / speed >= TOO_LONG.as_secs_f64()).then(|| {
                let (speed, left) = (ByteSize(speed as u64), ByteSize(left));
                format!(
                    "sends {speed} a second: the first {left} alone would take {hours:.1} hours"
                )
            })
        });
        if let Some(trouble) = trouble {
            self.report(url, &trouble, task);
        }
    }

    /// Whether a retry at this server is worth a line now. Fifty files may fail together.
    pub fn is_note_due(&self, url: &Url) -> bool {
        self.with(url, |server| {
            let is_due = server
                .last_note
                .is_none_or(|at| at.elapsed() >= NOTE_INTERVAL);
            if is_due {
                server.last_note = Some(Instant::now());
            }
            is_due
        })
    }

    fn report(&self, url: &Url, trouble: &str, task: &Task) {
        if let Some(advice) = self.advice.as_ref().filter(|_| url.has_host())
            && !self.with(url, |server| {
                std::mem::replace(&mut server.is_reported, true)
            })
        {
            task.warn(format!("{} {trouble}\n  {}", server_of(url), advice(url)));
        }
    }

    fn with<T>(&self, url: &Url, work: impl FnOnce(&mut Server) -> T) -> T {
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        work(servers.entry(server_of(url)).or_default())
    }
}
