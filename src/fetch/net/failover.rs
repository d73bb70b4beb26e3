//! Trying every source of a file before backing off.

use std::time::{Duration, Instant};

use url::Url;

use super::client::Client;
use super::reputation::Standing;
use crate::base::error::{Error, Result};
use crate::base::secret::SafeUrl;
use crate::engine::task::Task;
use crate::fetch::fault::Fault;

const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Rounds that make progress are not counted as retries, but they too must end.
const MAX_ROUNDS: u32 = 100;

impl Client {
    /// Tries each URL in order, then pauses and goes round those whose fault is retryable.
    pub fn first_of<T>(
        &self,
        what: &str,
        urls: &[Url],
        task: &Task,
        mut attempt: impl FnMut(&Url) -> Result<T, Fault>,
    ) -> Result<T> {
        let reputation = &self.0.reputation;
        let mut faults: Vec<Option<Fault>> = vec![None; urls.len()];
        let mut remaining: Vec<usize> = (0..urls.len()).collect();
        remaining.sort_by_cached_key(|&index| reputation.of(&urls[index], Instant::now()));
        let mut retries = 0;
        for _ in 0..MAX_ROUNDS {
            let mut asked_for = Duration::ZERO;
            let round = std::mem::take(&mut remaining);
            for &index in &round {
                task.cancel.check()?;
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
                    Fault::Status { retry_after, .. } if fault.is_retryable() => {
                        asked_for = asked_for.max(retry_after.unwrap_or_default());
                    }
                    Fault::Midway(_) => retries = 0,
                    _ => {}
                }
                if fault.is_retryable() && !(dead && matches!(fault, Fault::Unreachable(_))) {
                    remaining.push(index);
                    if round.last() != Some(&index) && self.0.health.is_note_due(url) {
                        task.note(format!("{}: {fault}; trying the next source", SafeUrl(url)));
                    }
                }
                faults[index] = Some(fault);
            }
            if remaining.is_empty() || retries == self.0.network.retries {
                break;
            }
            let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retries));
            let pause = pause.max(asked_for).min(LONGEST_PAUSE);
            retries += 1;
            let last = remaining[remaining.len() - 1];
            if let Some(fault) = faults[last]
                .as_ref()
                .filter(|_| self.0.health.is_note_due(&urls[last]))
            {
                let (url, most) = (SafeUrl(&urls[last]), self.0.network.retries);
                let seconds = pause.as_secs_f64();
                task.note(format!(
                    "{url}: {fault}; retry {retries} of {most} in {seconds:.1} s"
                ));
            }
            task.cancel.sleep(pause)?;
        }
        let faults: Vec<Fault> = faults.into_iter().flatten().collect();
        Err(self.give_up(what, urls, &faults))
    }

    fn give_up(&self, what: &str, urls: &[Url], faults: &[Fault]) -> Error {
        let unauthorized = |fault: &Fault| fault.status() == Some(401);
        let is_bad_link = |fault: &Fault| matches!(fault, Fault::Unreachable(_) | Fault::Slow(_));
        let unreachable = urls
            .iter()
            .zip(faults)
            .find(|(_, fault)| is_bad_link(fault));
        let advice =
            (self.0.health.advice.as_ref().zip(unreachable)).map(|(advice, (url, _))| advice(url));
        let is_refused = |fault: &Fault| matches!(fault, Fault::Content(_));
        let (message, hint) = if self.is_offline() && faults.iter().any(is_refused) {
            (
                format!("the local copy of {what} cannot be used, and --offline is set"),
                "replace that copy, or run once without --offline",
            )
        } else if self.is_offline() {
            (
                format!("{what} is not in the cache, and --offline is set"),
                "run once without --offline, or take the files from a folder with `buildall cache import DIR`",
            )
        } else if urls.is_empty() {
            (
                format!("there is nowhere to download {what} from"),
                "choose a mirror with `buildall mirror use`, or run `buildall config set mirrors.origin true`",
            )
        } else if faults.iter().any(unauthorized) {
            (
                format!("cannot download {what}"),
                "put the host's login in ~/.netrc: `machine HOST login NAME password SECRET`",
            )
        } else {
            (
                format!("cannot download {what}"),
                advice
                    .as_deref()
                    .unwrap_or("`buildall mirror test` shows which mirrors answer"),
            )
        };
        let answers = urls.iter().zip(faults);
        Error::network(message)
            .evidence(answers.map(|(url, fault)| format!("{}: {fault}", SafeUrl(url))))
            .hint(hint)
    }
}
