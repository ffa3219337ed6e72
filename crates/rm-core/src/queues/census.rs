//! How many applications wait and run in each queue. The counts are kept as applications change,
//! since monitoring asks often, and a walk through all of them would hold up the core.

use std::collections::BTreeMap;
use std::mem;

use ironwool_model::QueueInfo;
use ironwool_scheduler::{QueueKey, Scheduler};

use crate::Cluster;
use crate::application::Live;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Count {
    pending: i64,
    running: i64,
}

/// Where an application without an outcome is counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Counted {
    leaf: QueueKey,
    is_running: bool,
}

/// The counts of the leaves that have any.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Census(BTreeMap<QueueKey, Count>);

impl Counted {
    /// As in Apache, an attempt runs from its first container.
    fn of(live: &Live, scheduler: &Scheduler) -> Option<Self> {
        let leaf =
            scheduler.queue_of(live.key).filter(|_| live.history.record.outcome.is_none())?;
        Some(Self { leaf, is_running: live.last_container > 0 || !live.containers.is_empty() })
    }
}

impl Census {
    /// Follows a change of the application's queue, outcome, attempt or containers.
    pub(crate) fn update(&mut self, live: &mut Live, scheduler: &Scheduler) {
        let now = Counted::of(live, scheduler);
        let before = mem::replace(&mut live.counted, now);
        if before != now {
            self.add(before, -1);
            self.add(now, 1);
        }
    }

    fn add(&mut self, counted: Option<Counted>, change: i64) {
        let Some(Counted { leaf, is_running }) = counted else { return };
        let count = self.0.entry(leaf).or_default();
        *if is_running { &mut count.running } else { &mut count.pending } += change;
        if *count == Count::default() {
            self.0.remove(&leaf);
        }
    }
}

impl Cluster {
    /// For each queue, with those below it.
    pub(super) fn counts_by_queue(&self) -> BTreeMap<QueueKey, Count> {
        let mut counts = BTreeMap::<_, Count>::new();
        for (leaf, own) in &self.census.0 {
            for queue in self.scheduler.lineage(*leaf) {
                let count = counts.entry(queue).or_default();
                count.running += own.running;
                count.pending += own.pending;
            }
        }
        counts
    }

    /// Fills in a queue's report, and those of its children if it has them.
    pub(super) fn add_census(
        &self,
        info: &mut QueueInfo,
        queue: QueueKey,
        counts: &BTreeMap<QueueKey, Count>,
    ) {
        let Count { pending, running } = counts.get(&queue).copied().unwrap_or_default();
        (info.statistics.pending, info.statistics.running) = (pending, running);
        for (child, queue) in info.children.iter_mut().zip(self.scheduler.children(queue)) {
            self.add_census(child, *queue, counts);
        }
    }

    /// What the kept census must equal.
    #[cfg(test)]
    pub(crate) fn fresh_census(&self) -> Census {
        let mut census = Census::default();
        for live in self.applications.each_live() {
            census.add(Counted::of(live, &self.scheduler), 1);
        }
        census
    }
}
