//! How many applications wait and run in each queue. They are counted when somebody asks.

use std::collections::BTreeMap;

use ironwool_model::QueueInfo;
use ironwool_scheduler::QueueKey;

use crate::Cluster;

#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pending: i64,
    running: i64,
}

impl Cluster {
    /// For each queue, with those below it. As in Apache, an attempt runs from its first container.
    pub(super) fn census(&self) -> BTreeMap<QueueKey, Count> {
        let mut census = BTreeMap::<_, Count>::new();
        for live in self.applications.each_live() {
            let leaf = self.scheduler.queue_of(live.key);
            let Some(leaf) = leaf.filter(|_| live.history.record.outcome.is_none()) else {
                continue;
            };
            let is_running = live.last_container > 0 || !live.containers.is_empty();
            for queue in self.scheduler.lineage(leaf) {
                let count = census.entry(queue).or_default();
                count.running += i64::from(is_running);
                count.pending += i64::from(!is_running);
            }
        }
        census
    }

    /// Fills in a queue's report, and those of its children if it has them.
    pub(super) fn add_census(
        &self,
        info: &mut QueueInfo,
        queue: QueueKey,
        census: &BTreeMap<QueueKey, Count>,
    ) {
        let Count { pending, running } = census.get(&queue).copied().unwrap_or_default();
        (info.statistics.pending, info.statistics.running) = (pending, running);
        for (child, queue) in info.children.iter_mut().zip(self.scheduler.children(queue)) {
            self.add_census(child, *queue, census);
        }
    }
}
