//! Which servers have failed in this run.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use url::Url;

use super::slots::server_of;

/// How long a server stays doubtful. It doubles whenever the server fails its next chance.
const FIRST_DOUBT: Duration = Duration::from_secs(30);

/// What this run has learnt about servers, so that fifty files do not each wait for a dead one.
#[derive(Default)]
pub(super) struct Reputation(Mutex<HashMap<String, Verdict>>);

struct Verdict {
    standing: Standing,
    since: Instant,
    term: Duration,
}

impl Verdict {
    fn has_lapsed(&self, now: Instant) -> bool {
        self.standing == Standing::Doubtful && now.duration_since(self.since) >= self.term
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    #[default]
    Good,
    /// Tried after the others, for a while.
    Doubtful,
    /// Unreachable through all the retries of one file: tried last, and once.
    Dead,
}

impl Reputation {
    pub fn of(&self, url: &Url, now: Instant) -> Standing {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let verdict = known.get(&server_of(url)).filter(|it| !it.has_lapsed(now));
        verdict.map(|it| it.standing).unwrap_or_default()
    }

    pub fn set(&self, url: &Url, standing: Standing, now: Instant) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let server = server_of(url);
        let term = match known.get(&server) {
            Some(last) if last.has_lapsed(now) => last.term.saturating_mul(2),
            Some(last) if last.standing == Standing::Doubtful => last.term,
            _ => FIRST_DOUBT,
        };
        let since = now;
        known.insert(
            server,
            Verdict {
                standing,
                since,
                term,
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::{Dead, Doubtful, Good};
    use super::*;

    #[test]
    fn doubt_lapses_and_lasts_longer_for_a_server_that_fails_again() {
        let (known, start) = (Reputation::default(), Instant::now());
        let url = &Url::parse("http://mirror.invalid/a").unwrap();
        let at = |seconds| start + Duration::from_secs(seconds);
        let standings = |times: [u64; 2]| times.map(|time| known.of(url, at(time)));
        // Files that fail together count once.
        known.set(url, Doubtful, at(0));
        known.set(url, Doubtful, at(1));
        assert_eq!(standings([30, 31]), [Doubtful, Good]);
        known.set(url, Doubtful, at(40));
        assert_eq!(standings([99, 100]), [Doubtful, Good]);
        known.set(url, Good, at(100));
        known.set(url, Doubtful, at(200));
        assert_eq!(standings([229, 230]), [Doubtful, Good]);
        known.set(url, Dead, at(300));
        assert_eq!(standings([300, 9000]), [Dead, Dead]);
    }
}
