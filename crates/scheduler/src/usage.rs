//! What each partition, queue and user has, wants and may have.

use std::collections::BTreeMap;

use ironwool_model::Resource;

use crate::amount::{Amount, Tally};
use crate::partitions::{Line, PartitionKey};
use crate::{QueueKey, Scheduler, UserKey};

/// The nodes of one label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionUsage {
    /// Empty for the default partition.
    pub label: String,
    /// It lends no idle room to requests without a label.
    pub exclusive: bool,
    /// How many of its nodes are healthy.
    pub nodes: usize,
    /// What those have.
    pub capacity: Resource,
    /// What is granted of that.
    pub used: Resource,
}

/// A queue, with all below it, in one partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueUsage {
    /// What it is guaranteed. Under the fair scheduler, its share among the queues that have
    /// applications.
    pub guaranteed: Resource,
    /// Under the fair scheduler, its share if every queue had applications.
    pub steady_share: Resource,
    /// The most that it may take.
    pub maximum: Resource,
    /// The size of its guaranteed containers.
    pub used: Resource,
    /// Their number.
    pub containers: i64,
    /// The size of those that are asked for.
    pub pending: Resource,
    /// Their number.
    pub pending_containers: i64,
    /// The size of the masters that have been admitted.
    pub masters: Resource,
    /// What a leaf's masters may have. With no limit, its maximum.
    pub masters_limit: Resource,
    /// What the masters of one ordinary user may have there.
    pub user_masters_limit: Resource,
}

/// How many applications a queue has, with all below it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueApplications {
    /// All of them.
    pub all: u32,
    /// Those that no limit on running applications holds back.
    pub runnable: u32,
    /// Those of these that the masters' share does not hold back either.
    pub active: u32,
    /// How many a leaf may hold.
    pub maximum: u32,
    /// How many of them may be one user's.
    pub maximum_per_user: u32,
}

/// A user of a leaf, in one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct UserUsage {
    /// Its name.
    pub name: String,
    /// Its limits are this multiple of an ordinary user's.
    pub weight: f64,
    /// The size of its guaranteed containers.
    pub used: Resource,
    /// It is served while it has no more than this.
    pub limit: Resource,
    /// The size of its masters that have been admitted.
    pub masters: Resource,
    /// What those may have.
    pub masters_limit: Resource,
    /// How many applications it has in the leaf.
    pub applications: u32,
    /// How many of those neither a limit on running ones nor the masters' share holds back.
    pub active_applications: u32,
    /// It waits for containers.
    pub is_asking: bool,
}

impl Scheduler {
    /// The default partition, and then that of each label.
    pub fn partitions(&self) -> Vec<PartitionUsage> {
        let describe = |key: PartitionKey| {
            let partition = &self.cluster.partitions[key];
            PartitionUsage {
                label: partition.label.to_string(),
                exclusive: !partition.shared,
                nodes: partition.healthy_nodes(),
                capacity: self.measure.resource(partition.total),
                used: self.measure.resource(self.used(self.root, key.line())),
            }
        };
        self.cluster.declared_partitions().map(describe).collect()
    }

    /// A queue in the partition of a label. It has nothing of a label that is not declared.
    pub fn queue_usage(&self, queue: QueueKey, label: &str) -> QueueUsage {
        let Some(line) = self.cluster.find_partition(label).map(PartitionKey::line) else {
            return QueueUsage::default();
        };
        let (account, pending) = (&self.queues[queue].accounts[line], self.pending(queue, line));
        let resource = |amount| self.measure.resource(amount);
        let masters_limit = self.shown_masters_limit(queue, line);
        QueueUsage {
            guaranteed: resource(account.guaranteed),
            steady_share: resource(account.steady_share),
            maximum: resource(account.maximum),
            used: resource(account.used.amount),
            containers: account.used.containers,
            pending: resource(pending.amount),
            pending_containers: pending.containers,
            masters: resource(account.masters),
            masters_limit: resource(masters_limit),
            user_masters_limit: resource(
                self.user_masters_limit(queue, line, None).meet(masters_limit),
            ),
        }
    }

    fn shown_masters_limit(&self, queue: QueueKey, line: Line) -> Amount {
        match self.masters_limit(queue, line) {
            Amount::UNLIMITED => self.maximum(queue, line),
            limit => limit,
        }
    }

    /// The guaranteed containers that are asked for in a queue and below it.
    pub(crate) fn pending(&self, queue: QueueKey, line: Line) -> Tally {
        let mut pending = Tally::default();
        let wanted = self.subtree(queue).flat_map(|below| &self.queues[below].tenants.wanted);
        for (size, count) in wanted.filter(|(size, _)| self.sizes[**size].line == line) {
            let containers = (*count).try_into().unwrap_or(i64::MAX);
            pending += Tally { amount: self.sizes[*size].amount.times(*count), containers };
        }
        pending
    }

    /// How many applications a queue has, and may have.
    pub fn queue_applications(&self, key: QueueKey) -> QueueApplications {
        let (queue, (maximum, maximum_per_user)) =
            (&self.queues[key], self.application_limits(key));
        let below =
            self.subtree(key).flat_map(|it| self.queues[it].tenants.waiting_masters.values());
        let active = queue.runnable - below.map(|waiting| waiting.len() as u32).sum::<u32>();
        let (all, runnable) = (queue.applications, queue.runnable);
        QueueApplications { all, runnable, active, maximum, maximum_per_user }
    }

    /// The users who have applications in a leaf, by name.
    pub fn queue_users(&self, leaf: QueueKey, label: &str) -> Vec<UserUsage> {
        let Some(line) = self.cluster.find_partition(label).map(PartitionKey::line) else {
            return Vec::new();
        };
        let (tenants, ceiling) = (&self.queues[leaf].tenants, self.shown_masters_limit(leaf, line));
        let mut unadmitted = BTreeMap::<UserKey, usize>::new();
        for ((user, _), waiting) in &tenants.waiting_masters {
            *unadmitted.entry(*user).or_default() += waiting.len();
        }
        let describe = |key: &UserKey| {
            let (user, resource) = (&self.users[*key], |amount| self.measure.resource(amount));
            let in_lobby = self.lobby.waiting.get(key).map_or(0, |waiting| waiting.len());
            let held_back = in_lobby + unadmitted.get(key).copied().unwrap_or(0);
            UserUsage {
                name: user.name.clone(),
                weight: user.factor(),
                used: resource(user.accounts[line].used),
                limit: resource(self.limit_of_user(*key, line).0),
                masters: resource(user.accounts[line].masters),
                masters_limit: resource(
                    self.user_masters_limit(leaf, line, Some(user)).meet(ceiling),
                ),
                applications: user.applications,
                active_applications: user.applications - held_back as u32,
                is_asking: user.asking > 0,
            }
        };
        tenants.users.values().map(describe).collect()
    }
}
