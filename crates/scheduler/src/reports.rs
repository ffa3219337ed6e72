//! What nodes, queues and applications have, as Apache reports it.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{QueueCapacities, QueueInfo, QueueStatistics, Resource, ResourceUsage};

use crate::amount::{Amount, Tally};
use crate::{AppKey, NodeKey, QueueKey, Scheduler};

/// What a node, or the whole cluster, has and has given out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// What there is. The cluster's leaves out unhealthy nodes.
    pub capacity: Resource,
    /// The size of the guaranteed containers.
    pub allocated: Resource,
    /// Their number.
    pub containers: i64,
    /// The size of the opportunistic containers.
    pub opportunistic: Resource,
    /// Their number.
    pub opportunistic_containers: i64,
}

impl Scheduler {
    /// The totals of all nodes. The root queue's statistics say what is wanted.
    pub fn cluster_usage(&self) -> Usage {
        self.usage(self.cluster.total, self.queues[self.root].used, self.opportunistic)
    }

    /// One node's totals.
    pub fn node_usage(&self, node: NodeKey) -> Usage {
        let node = self.cluster.nodes.get(node);
        node.map(|node| self.usage(node.capacity, node.guaranteed, node.opportunistic))
            .unwrap_or_default()
    }

    fn usage(&self, capacity: Amount, guaranteed: Tally, opportunistic: Tally) -> Usage {
        Usage {
            capacity: self.measure.resource(capacity),
            allocated: self.measure.resource(guaranteed.amount),
            containers: guaranteed.containers,
            opportunistic: self.measure.resource(opportunistic.amount),
            opportunistic_containers: opportunistic.containers,
        }
    }

    /// What an application has, without the seconds. As in Apache, opportunistic containers are
    /// counted but their sizes are not.
    pub fn application_usage(&self, app: AppKey) -> ResourceUsage {
        let Some(application) = self.applications.get(app) else { return ResourceUsage::default() };
        let share = |amount: &Amount| self.measure.share(amount, &self.cluster.total);
        let used = application.guaranteed.amount;
        let percent_of = |whole: Amount| match share(&whole) {
            0.0 => 0.0,
            whole => (share(&used) / whole * 100.0) as f32,
        };
        ResourceUsage {
            used_containers: application.allocations.len().try_into().unwrap_or(i32::MAX),
            used: self.measure.resource(used),
            needed: self.measure.resource(used),
            queue_percent: percent_of(self.guaranteed(application.queue)),
            cluster_percent: percent_of(self.cluster.total),
            ..ResourceUsage::default()
        }
    }

    /// How much more an application could be granted: the least that its user limit, its queues
    /// and the cluster leave.
    pub fn headroom(&self, app: AppKey) -> Resource {
        let Some(application) = self.applications.get(app) else { return Resource::ZERO };
        let (leaf, total) = (application.queue, &self.cluster.total);
        let for_user = self.user_limit(leaf).0 - self.users[application.user].used;
        let for_queue = self.reachable(leaf) - self.queues[leaf].used.amount;
        let allowed = self.measure.round_down(for_user.meet(for_queue).join(Amount::ZERO));
        let free = (*total - self.queues[self.root].used.amount).join(Amount::ZERO);
        self.measure.resource(self.measure.lighter(free, allowed, total))
    }

    /// A queue's state, without its children, its applications and the counts of those.
    pub fn queue_info(&self, key: QueueKey) -> QueueInfo {
        let queue = &self.queues[key];
        let definition = &queue.definition;
        let capacities = QueueCapacities {
            capacity: definition.capacity.as_share().unwrap_or(0.0) as f32,
            absolute_capacity: queue.absolute_capacity as f32,
            maximum_capacity: definition.maximum_capacity.as_share().unwrap_or(1.0) as f32,
            absolute_maximum_capacity: queue.absolute_maximum as f32,
            masters_share: definition.masters_share as f32,
            guaranteed: self.measure.resource(self.guaranteed(key)),
            maximum: self.measure.resource(self.maximum(key)),
        };
        QueueInfo {
            name: definition.name.clone(),
            path: queue.path.clone(),
            state: definition.state,
            capacity: capacities.capacity,
            maximum_capacity: capacities.maximum_capacity,
            current_capacity: self.used_capacity(key),
            weight: -1.0,
            maximum_parallel_applications: i32::MAX,
            accessible_node_labels: BTreeSet::from(["*".to_owned()]),
            preemption_disabled: Some(true),
            intra_queue_preemption_disabled: Some(true),
            scheduler_type: Some("CapacityScheduler".to_owned()),
            statistics: self.queue_statistics(key),
            capacities: BTreeMap::from([(String::new(), capacities)]),
            ..QueueInfo::default()
        }
    }

    fn queue_statistics(&self, key: QueueKey) -> QueueStatistics {
        let (queue, guaranteed) = (&self.queues[key], self.guaranteed(key));
        let mut wanted = Tally::default();
        for (size, count) in self.subtree(key).flat_map(|below| &self.queues[below].tenants.wanted)
        {
            let containers = (*count).try_into().unwrap_or(i64::MAX);
            wanted += Tally { amount: self.sizes[*size].amount.times(*count), containers };
        }
        let weight = |amount: &Amount| self.measure.weight(amount, &self.cluster.total);
        let has_more = weight(&guaranteed) > weight(&queue.used.amount);
        let available = if has_more { guaranteed - queue.used.amount } else { Amount::ZERO };
        QueueStatistics {
            active_users: queue.tenants.active_users.into(),
            available: self.measure.resource(available.join(Amount::ZERO)),
            allocated: self.measure.resource(queue.used.amount),
            allocated_containers: queue.used.containers,
            wanted: self.measure.resource(wanted.amount),
            wanted_containers: wanted.containers,
            ..QueueStatistics::default()
        }
    }
}
