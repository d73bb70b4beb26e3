//! How long-running work learns that it should stop: a signal or a deadline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::base::error::{Error, Result};

/// How often waiting code looks at its [`Cancel`].
pub const POLL: Duration = Duration::from_millis(40);

/// The default value is never cancelled.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    signalled: Arc<AtomicBool>,
    /// When the time ran out, and how long that was.
    deadline: Option<(Instant, Duration)>,
    /// The switch of each [`Cancel::child`] that this descends from, its own last.
    switches: Vec<Arc<AtomicBool>>,
}

impl Cancel {
    /// Turns Ctrl-C, SIGTERM and a lost terminal into cancellation, for the rest of the process.
    pub fn on_signals() -> Result<Self> {
        let cancel = Cancel::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // A handler would undo `nohup`.
            if signal == SIGHUP && is_ignored(signal) {
                continue;
            }
            signal_hook::flag::register(signal, Arc::clone(&cancel.signalled))?;
        }
        Ok(cancel)
    }

    /// Also cancelled once `limit` has passed.
    pub fn within(&self, limit: Duration) -> Self {
        let ours = Instant::now().checked_add(limit).map(|at| (at, limit));
        Cancel {
            deadline: self.deadline.into_iter().chain(ours).min(),
            ..self.clone()
        }
    }

    /// Also cancelled by its own [`Cancel::stop`], which leaves `self` alone.
    pub fn child(&self) -> Self {
        let mut child = self.clone();
        child.switches.push(Arc::default());
        child
    }

    /// Cancels a [`Cancel::child`] and its clones.
    pub fn stop(&self) {
        if let Some(switch) = self.switches.last() {
            switch.store(true, Ordering::Relaxed);
        }
    }

    pub fn signalled(&self) -> bool {
        self.signalled.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        let stopped = self
            .switches
            .iter()
            .any(|switch| switch.load(Ordering::Relaxed));
        match self.deadline {
            _ if stopped || self.signalled() => Err(Error::interrupted()),
            Some((at, limit)) if Instant::now() >= at => Err(Error::failed(format!(
                "timed out after {}",
                humantime::format_duration(limit)
            ))),
            _ => Ok(()),
        }
    }

    /// Sleeps, but fails as soon as it is cancelled.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        loop {
            self.check()?;
            match duration.checked_sub(start.elapsed()) {
                Some(left) if !left.is_zero() => std::thread::sleep(left.min(POLL)),
                _ => return Ok(()),
            }
        }
    }
}

/// Whether whoever started us has turned `signal` off.
pub fn is_ignored(signal: i32) -> bool {
    let status = procfs::process::Process::myself().and_then(|us| us.status());
    status.is_ok_and(|status| status.sigign & (1 << (signal - 1)) != 0)
}
