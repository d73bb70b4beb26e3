//! A set of byte offsets, kept as ranges.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Sorted, and no two touch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Spans(Vec<Range<u64>>);

impl Spans {
    pub fn insert(&mut self, mut new: Range<u64>) {
        if new.is_empty() {
            return;
        }
        let first = self.0.partition_point(|span| span.end < new.start);
        let after = self.0.partition_point(|span| span.start <= new.end);
        for span in self.0.drain(first..after.max(first)) {
            new = new.start.min(span.start)..new.end.max(span.end);
        }
        self.0.insert(first, new);
    }

    /// Removes and returns the lowest offsets, at most `length` of them and all in one span.
    pub fn take_first(&mut self, length: u64) -> Option<Range<u64>> {
        let first = self.0.first_mut()?;
        let taken = first.start..first.end.min(first.start.saturating_add(length));
        first.start = taken.end;
        if first.is_empty() {
            self.0.remove(0);
        }
        Some(taken)
    }

    /// The offsets below `end` that are not in the set.
    pub fn gaps(&self, end: u64) -> Spans {
        let (mut gaps, mut at) = (Spans::default(), 0);
        for span in &self.0 {
            gaps.insert(at..span.start.min(end));
            at = span.end;
        }
        gaps.insert(at..end);
        gaps
    }

    /// The lowest offset that is not in the set.
    pub fn prefix(&self) -> u64 {
        let first = self.0.first().filter(|span| span.start == 0);
        first.map_or(0, |span| span.end)
    }

    pub fn end(&self) -> u64 {
        self.0.last().map_or(0, |span| span.end)
    }

    pub fn count(&self) -> u64 {
        let lengths = self
            .0
            .iter()
            .map(|span| span.end.saturating_sub(span.start));
        lengths.fold(0, u64::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Spans;

    #[test]
    fn agrees_with_a_set_of_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (mut spans, mut numbers) = (Spans::default(), BTreeSet::new());
            for _ in 0..random.usize(..12) {
                let start = random.u64(..50);
                let range = start..start + random.u64(..10);
                numbers.extend(range.clone());
                spans.insert(range);
            }
            let absent: Vec<u64> = (0..64).filter(|n| !numbers.contains(n)).collect();
            assert_eq!(spans.count(), numbers.len() as u64);
            assert_eq!(spans.prefix(), absent[0]);
            let mut gaps = spans.gaps(64);
            let taken = std::iter::from_fn(|| gaps.take_first(3)).flatten();
            assert_eq!(taken.collect::<Vec<_>>(), absent);
        }
    }
}
