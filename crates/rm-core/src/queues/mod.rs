//! Queues: which one an application gets, how they come and go, their reports and their counters.

mod census;
mod detail;
mod mapping;
mod on_demand;
mod priority;
mod refresh;

pub(crate) use census::{Census, Counted};
use ironwool_model::{
    ApplicationState, QueueAccess, QueueInfo, QueueQuery, QueueRights, Resource, SchedulerKind,
    User,
};
use ironwool_scheduler::QueueKey;
pub(crate) use mapping::{Applicant, DEFAULT_QUEUE};
pub(crate) use on_demand::Destination;

use crate::{ApplicationRecord, Cluster};

/// How many applications have passed through a queue and those below it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) submitted: i64,
    pub(crate) completed: i64,
    pub(crate) killed: i64,
    pub(crate) failed: i64,
}

impl Cluster {
    /// The queue's state, without its applications, which [`Self::applications`] lists.
    pub fn queue_info(&self, query: &QueueQuery) -> Option<QueueInfo> {
        let levels = match (query.children, query.recursive) {
            (false, _) => 0,
            (true, false) => 1,
            (true, true) => usize::MAX,
        };
        let queue = self.queue(&query.queue)?;
        let mut info = self.describe_queue(queue, levels);
        self.add_census(&mut info, queue, &self.counts_by_queue());
        Some(info)
    }

    /// What the user may do to each queue, parents first.
    pub fn queue_rights(&self, user: &User) -> Vec<QueueRights> {
        let rights = |queue| {
            let held = |access: &QueueAccess| self.queue_acl_admits(user, *access, queue);
            let rights = QueueAccess::ALL.iter().copied().filter(held).collect();
            QueueRights { queue: self.scheduler.queue_path(queue).to_owned(), rights }
        };
        self.scheduler.subtree(self.scheduler.root_queue()).map(rights).collect()
    }

    /// What all healthy nodes offer.
    pub fn capacity(&self) -> Resource {
        self.scheduler.cluster_usage().capacity
    }

    /// The queue with this name or path.
    pub(crate) fn queue(&self, name: &str) -> Option<QueueKey> {
        let is_fair = self.scheduler.rules().kind == SchedulerKind::Fair;
        let by_path = is_fair.then(|| self.scheduler.find_queue(&mapping::from_root(name)).ok());
        by_path.flatten().or_else(|| self.scheduler.find_queue(name).ok())
    }

    /// Changes the counters of the queue, and of each above it.
    pub(crate) fn tally(&mut self, queue: QueueKey, change: impl Fn(&mut Tally)) {
        for queue in self.scheduler.lineage(queue) {
            change(self.tallies.entry(queue).or_default());
        }
    }

    /// Counts the application's end, if it has one.
    pub(crate) fn tally_outcome(&mut self, queue: QueueKey, record: &ApplicationRecord) {
        let Some(outcome) = &record.outcome else { return };
        self.tally(queue, |tally| match outcome.state {
            ApplicationState::Failed => tally.failed += 1,
            ApplicationState::Killed => tally.killed += 1,
            _ => tally.completed += 1,
        });
    }

    fn describe_queue(&self, queue: QueueKey, levels_below: usize) -> QueueInfo {
        let mut info = self.scheduler.queue_info(queue);
        let tally = self.tallies.get(&queue).copied().unwrap_or_default();
        info.statistics.submitted = tally.submitted;
        info.statistics.completed = tally.completed;
        info.statistics.killed = tally.killed;
        info.statistics.failed = tally.failed;
        if let Some(levels) = levels_below.checked_sub(1) {
            let children = self.scheduler.children(queue).iter();
            info.children = children.map(|child| self.describe_queue(*child, levels)).collect();
        }
        info
    }
}
