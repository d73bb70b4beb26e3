//! Trying every source of a file before backing off.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use url::Url;

use super::slots::server_of;
use super::{Client, Fault};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::secret::SafeUrl;

const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Rounds that make headway are not counted as retries, but they too must end.
const MAX_ROUNDS: u32 = 100;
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
enum Standing {
    #[default]
    Good,
    /// Tried after the others, for a while.
    Doubtful,
    /// Unreachable through all the retries of one file: tried last, and once.
    Dead,
}

impl Reputation {
    fn of(&self, url: &Url, now: Instant) -> Standing {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let verdict = known.get(&server_of(url)).filter(|it| !it.has_lapsed(now));
        verdict.map(|it| it.standing).unwrap_or_default()
    }

    fn set(&self, url: &Url, standing: Standing, now: Instant) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let server = server_of(url);
        let term = match known.get(&server) {
            Some(last) if last.has_lapsed(now) => last.term.saturating_mul(2),
            Some(last) if last.standing == Standing::Doubtful => last.term,
            _ => FIRST_DOUBT,
        };
        known.insert(
            server,
            Verdict {
                standing,
                since: now,
                term,
            },
        );
    }
}

impl Client {
    /// Tries each URL in order, then pauses and goes round those whose fault may pass.
    pub fn first_of<T>(
        &self,
        what: &str,
        urls: &[Url],
        cancel: &Cancel,
        mut attempt: impl FnMut(&Url) -> Result<T, Fault>,
    ) -> Result<T> {
        let reputation = &self.0.reputation;
        let mut faults: Vec<Option<Fault>> = vec![None; urls.len()];
        let mut hopeful: Vec<usize> = (0..urls.len()).collect();
        hopeful.sort_by_cached_key(|&index| reputation.of(&urls[index], Instant::now()));
        let mut retries = 0;
        for _ in 0..MAX_ROUNDS {
            let mut asked_for = Duration::ZERO;
            for index in std::mem::take(&mut hopeful) {
                cancel.check()?;
                let url = &urls[index];
                let fault = match attempt(url) {
                    Ok(value) => {
                        reputation.set(url, Standing::Good, Instant::now());
                        return Ok(value);
                    }
                    Err(Fault::Local(error)) => return Err(error),
                    Err(fault) => fault,
                };
                let dead = reputation.of(url, Instant::now()) == Standing::Dead;
                match fault {
                    Fault::Unreachable(_) if dead => {}
                    Fault::Unreachable(_) if retries == self.0.network.retries => {
                        reputation.set(url, Standing::Dead, Instant::now());
                    }
                    Fault::Unreachable(_) | Fault::Slow(_) => {
                        reputation.set(url, Standing::Doubtful, Instant::now())
                    }
                    Fault::Status { retry_after, .. } if fault.may_pass() => {
                        asked_for = asked_for.max(retry_after.unwrap_or_default());
                    }
                    Fault::Midway(_) => retries = 0,
                    _ => {}
                }
                if fault.may_pass() && !(dead && matches!(fault, Fault::Unreachable(_))) {
                    hopeful.push(index);
                }
                faults[index] = Some(fault);
            }
            if hopeful.is_empty() || retries == self.0.network.retries {
                break;
            }
            let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retries));
            cancel.sleep(pause.max(asked_for).min(LONGEST_PAUSE))?;
            retries += 1;
        }
        let faults: Vec<Fault> = faults.into_iter().flatten().collect();
        Err(self.give_up(what, urls, &faults))
    }

    fn give_up(&self, what: &str, urls: &[Url], faults: &[Fault]) -> Error {
        let unauthorized = |fault: &Fault| fault.status() == Some(401);
        let (message, hint) = if self.is_offline() {
            (
                format!("{what} is not in the cache, and --offline is set"),
                "run once without --offline, or use a file:// mirror written by `buildall mirror sync`",
            )
        } else if urls.is_empty() {
            (
                format!("there is nowhere to download {what} from"),
                "add a mirror for it under [mirrors], or set `origin = true` there",
            )
        } else if faults.iter().any(unauthorized) {
            (
                format!("cannot download {what}"),
                "put the host's credentials in ~/.netrc or under [network.credentials]",
            )
        } else {
            (
                format!("cannot download {what}"),
                "`buildall mirror test` shows which mirrors answer; they are set under [mirrors]",
            )
        };
        let answers = urls.iter().zip(faults);
        Error::network(message)
            .evidence(answers.map(|(url, fault)| format!("{}: {fault}", SafeUrl(url))))
            .hint(hint)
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
