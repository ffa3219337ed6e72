//! Remembers which containers were lately started here, so that no token is used twice.
//!
//! Ids are kept as ranges, which makes a run of consecutive containers cost no more than one.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{ContainerId, Now, Timestamp};

use crate::saving::Changes;
use crate::{Subject, UsedRange};

/// How long after its end a container can still be told from one that never ran.
const MEMORY_OF_ENDS: Duration = Duration::from_secs(600);

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(crate) struct UsedIds {
    /// By the first id of each range.
    ranges: BTreeMap<ContainerId, Range>,
    next_sweep: Timestamp,
    pub(crate) changes: Changes,
}

#[derive(Clone, Copy, Debug)]
struct Range {
    last: i64,
    /// On the calendar, as the expiry of tokens is.
    keep_until: Timestamp,
}

impl UsedIds {
    pub(crate) fn contains(&self, id: ContainerId) -> bool {
        self.range_from(id).is_some_and(|(_, range)| id.number <= range.last)
    }

    pub(crate) fn insert(&mut self, id: ContainerId, keep_until: Timestamp) {
        let (mut first, mut merged) = (id, Range { last: id.number, keep_until });
        let mut absorb = |range: Range| {
            merged.last = merged.last.max(range.last);
            merged.keep_until = merged.keep_until.max(range.keep_until);
        };
        if let Some((start, below)) = self.range_from(id)
            && id.number <= below.last.saturating_add(1)
        {
            first = start;
            absorb(below);
        }
        let successor = id.number.checked_add(1).map(|number| id.attempt.container(number));
        if let Some((start, above)) = successor.and_then(|next| self.ranges.remove_entry(&next)) {
            self.changes.of(Subject::UsedIds(start));
            absorb(above);
        }
        self.changes.of(Subject::UsedIds(first));
        self.ranges.insert(first, merged);
    }

    pub(crate) fn firsts(&self) -> impl Iterator<Item = ContainerId> {
        self.ranges.keys().copied()
    }

    pub(crate) fn record(&self, first: ContainerId) -> Option<UsedRange> {
        let &Range { last, keep_until } = self.ranges.get(&first)?;
        Some(UsedRange { first, last, keep_until })
    }

    pub(crate) fn restore(&mut self, UsedRange { first, last, keep_until }: UsedRange) {
        self.ranges.insert(first, Range { last, keep_until });
    }

    pub(crate) fn insert_ended(&mut self, id: ContainerId, now: Now) {
        self.insert(id, now.wall + MEMORY_OF_ENDS);
    }

    pub(crate) fn expire(&mut self, now: Now) {
        if now.steady >= self.next_sweep {
            for (first, _) in self.ranges.extract_if(.., |_, range| range.keep_until < now.wall) {
                self.changes.of(Subject::UsedIds(first));
            }
            self.next_sweep = now.steady + SWEEP_INTERVAL;
        }
    }

    /// The last range of the same attempt that begins at or below `id`.
    fn range_from(&self, id: ContainerId) -> Option<(ContainerId, Range)> {
        let (first, range) = self.ranges.range(..=id).next_back()?;
        (first.attempt == id.attempt).then_some((*first, *range))
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::ApplicationId;

    use super::*;

    #[test]
    fn ranges_join_in_any_order_and_cover_only_what_was_inserted() {
        let attempt = ApplicationId::default().attempt(1);
        let mut used = UsedIds::default();
        for number in [5, 3, 4, 4, 9, 2, i64::MAX] {
            used.insert(attempt.container(number), Timestamp(1));
        }
        let found: Vec<_> = (0..12).filter(|n| used.contains(attempt.container(*n))).collect();
        assert_eq!(found, [2, 3, 4, 5, 9]);
        assert_eq!(used.ranges.len(), 3);
        assert!(!used.contains(attempt.application.attempt(2).container(3)));
    }
}
