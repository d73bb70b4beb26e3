//! Working on many things at once, where one failure does not stop the rest.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::ScopedJoinHandle;

use crate::base::error::{Error, Kind, Result};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// `work` for each item, started in order on up to `threads` threads. The results are in order.
pub fn side_by_side<I: Sync, T: Send>(
    items: &[I],
    threads: usize,
    work: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let worker = || -> Vec<(usize, T)> {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .map_while(|index| Some((index, work(items.get(index)?))))
            .collect()
    };
    let mut results: Vec<(usize, T)> = std::thread::scope(|scope| {
        let count = threads.max(1).min(items.len());
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(join).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// [`side_by_side`] with a thread for each item, for work that mostly waits.
pub fn all_at_once<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    side_by_side(items, items.len(), work)
}

/// A thread's result. Its panic becomes the caller's.
pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Every value, or one error that lists every failure.
pub fn all_or_report<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let total = results.len();
    let (mut values, mut errors) = (Vec::new(), Vec::<Error>::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) if error.kind == Kind::Interrupted => return Err(error),
            Err(error) if errors.contains(&error) => {}
            Err(error) => errors.push(error),
        }
    }
    // Trouble on this machine has to be mended first, so it decides the exit status and the hint.
    errors.sort_by_key(|error| error.kind == Kind::Network);
    match &errors[..] {
        [] => Ok(values),
        [only] => Err(only.clone()),
        [first, ..] => {
            let missing = total - values.len();
            let mut report = Error::new(
                first.kind,
                format!("{missing} of {total} files are missing"),
            );
            report.hint.clone_from(&first.hint);
            for error in &errors {
                let details = error.evidence.iter().map(|line| format!("  {line}"));
                report = report.evidence([&error.message]).evidence(details);
            }
            Err(report)
        }
    }
}
