//! The cap on connections to one host.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use url::Url;

use crate::base::cancel::{Cancel, POLL};
use crate::base::error::Result;

/// Mirrors ban download accelerators, but do not mind many small requests.
const RANGES_CAP: usize = 16;

pub(super) struct Slots {
    cap: usize,
    taken: Mutex<HashMap<String, usize>>,
    freed: Condvar,
}

/// The right to one connection, given back when dropped.
pub(super) struct Slot {
    slots: Arc<Slots>,
    server: String,
}

/// Scheme, host and port.
pub(super) fn server_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Slots {
    pub fn new(cap: usize) -> Arc<Slots> {
        Arc::new(Slots {
            cap,
            taken: Mutex::default(),
            freed: Condvar::new(),
        })
    }

    /// A connection for one more range of a file, if the host is not busy.
    pub fn try_take(self: &Arc<Self>, url: &Url) -> Option<Slot> {
        self.take_from(&mut self.lock(), url, self.cap.min(RANGES_CAP))
    }

    pub fn take(self: &Arc<Self>, url: &Url, cancel: &Cancel) -> Result<Slot> {
        let mut taken = self.lock();
        loop {
            cancel.check()?;
            if let Some(slot) = self.take_from(&mut taken, url, self.cap) {
                return Ok(slot);
            }
            let woken = self.freed.wait_timeout(taken, POLL);
            taken = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn take_from(
        self: &Arc<Self>,
        taken: &mut HashMap<String, usize>,
        url: &Url,
        cap: usize,
    ) -> Option<Slot> {
        let server = server_of(url);
        let count = taken.entry(server.clone()).or_default();
        (*count < cap).then(|| {
            *count += 1;
            let slots = Arc::clone(self);
            Slot { slots, server }
        })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(count) = self.slots.lock().get_mut(&self.server) {
            *count -= 1;
        }
        self.slots.freed.notify_all();
    }
}
