//! What nodes, queues and applications have, as Apache reports it.

use ironwool_model::{
    FairShares, QueueCapacities, QueueInfo, QueueOrder, QueueState, QueueStatistics, Resource,
    ResourceUsage,
};

use crate::amount::{Amount, Tally};
use crate::partitions::{Line, PartitionKey};
use crate::{AppKey, NodeKey, QueueKey, Scheduler, UserKey};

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
}

impl Scheduler {
    /// The totals of all nodes. The root queue's statistics say what is wanted.
    pub fn cluster_usage(&self) -> Usage {
        let mut used = Tally::default();
        for partition in self.cluster.partition_keys() {
            used += self.queues[self.root].accounts[partition.line()].used;
        }
        self.usage(self.cluster.total, used, self.opportunistic)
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
        }
    }

    /// What an application has, without the seconds. As in Apache, opportunistic containers are
    /// counted but their sizes are not.
    pub fn application_usage(&self, app: AppKey) -> ResourceUsage {
        let Some(application) = self.applications.get(app) else { return ResourceUsage::default() };
        let line = application.master.as_ref().map_or(Line::DEFAULT, |it| it.partition.line());
        let share = |amount: &Amount| self.measure.share(amount, self.total(line));
        let gathered = self.gathered(app);
        let used = application.guaranteed.amount - gathered.amount;
        let containers = application.allocations.len() as i64 - gathered.containers;
        let percent_of = |whole: Amount| match share(&whole) {
            0.0 => 0.0,
            whole => (share(&used) / whole * 100.0) as f32,
        };
        ResourceUsage {
            used_containers: containers.try_into().unwrap_or(i32::MAX),
            reserved_containers: gathered.containers.try_into().unwrap_or(i32::MAX),
            used: self.measure.resource(used),
            reserved: self.measure.resource(gathered.amount),
            needed: self.measure.resource(application.guaranteed.amount),
            queue_percent: percent_of(self.guaranteed(application.queue, line)),
            cluster_percent: percent_of(*self.total(line)),
            ..ResourceUsage::default()
        }
    }

    /// How much more an application could be granted, in all the partitions that it has asked for.
    pub fn headroom(&self, app: AppKey) -> Resource {
        let Some(application) = self.applications.get(app) else { return Resource::ZERO };
        let labels = &application.asked_labels;
        let default =
            (application.asked_without_label || labels.is_empty()).then_some(Line::DEFAULT);
        let lines = default.into_iter().chain(labels.iter().map(|partition| partition.line()));
        let each = lines.map(|line| match self.is_fair() {
            true => self.fair_headroom(application.queue, line),
            false => self.capacity_headroom(application.user, line),
        });
        self.measure.resource(each.fold(Amount::ZERO, |sum, one| sum + one))
    }

    /// The least that the user limit, the queues and the partition leave.
    fn capacity_headroom(&self, user: UserKey, line: Line) -> Amount {
        let (leaf, total) = (self.users[user].queue, self.total(line));
        let for_user = self.limit_of_user(user, line).0 - self.users[user].accounts[line].used;
        let for_queue = self.reachable(leaf, line) - self.used(leaf, line);
        let allowed = self.measure.round_down(for_user.meet(for_queue).join(Amount::ZERO));
        let free = (*total - self.used(self.root, line)).join(Amount::ZERO);
        self.measure.lighter(free, allowed, total)
    }

    /// What is left of the leaf's fair share, as far as it is free. That share binds memory alone,
    /// unless the leaf orders by the dominant resource.
    fn fair_headroom(&self, leaf: QueueKey, line: Line) -> Amount {
        let (used, free) = (self.used(leaf, line), *self.total(line) - self.used(self.root, line));
        let available = free.meet(self.maximum(leaf, line) - used).join(Amount::ZERO);
        let shared = available.meet(self.guaranteed(leaf, line) - used).join(Amount::ZERO);
        let dominant = self.queues[leaf].definition.order == QueueOrder::Dominant;
        Amount::from_fn(
            |slot| if dominant || slot == 0 { shared.get(slot) } else { available.get(slot) },
        )
    }

    /// A queue's state, without its children, its applications and the counts of those.
    pub fn queue_info(&self, key: QueueKey) -> QueueInfo {
        let (queue, preemption) = (&self.queues[key], self.rules.preemption.as_ref());
        let (definition, account) = (&queue.definition, &queue.accounts[Line::DEFAULT]);
        let is_stated = |partition: &PartitionKey| {
            *partition == PartitionKey::DEFAULT
                || key == self.root
                || definition.label_capacities.contains_key(self.label(*partition))
        };
        let capacities = self.cluster.declared_partitions().filter(is_stated).map(|partition| {
            (self.label(partition).to_owned(), self.queue_capacities(key, partition))
        });
        let default = self.queue_capacities(key, PartitionKey::DEFAULT);
        let drains = definition.state == QueueState::Stopped && queue.applications > 0;
        let within = preemption.is_some_and(|rules| rules.within_queues.is_some());
        let running = definition.maximum_running.and_then(|limit| limit.try_into().ok());
        let (name, scheduler, current_capacity) = match self.is_fair() {
            true => (
                &queue.path,
                "FairScheduler",
                memory_share(account.used.amount, account.guaranteed) as f32,
            ),
            false => {
                (&definition.name, "CapacityScheduler", self.used_capacity(key, Line::DEFAULT))
            }
        };
        QueueInfo {
            name: name.clone(),
            path: queue.path.clone(),
            state: if drains { QueueState::Draining } else { definition.state },
            capacity: default.capacity,
            maximum_capacity: default.maximum_capacity,
            current_capacity,
            weight: definition.capacity.as_weight().unwrap_or(-1.0) as f32,
            maximum_parallel_applications: running.unwrap_or(i32::MAX),
            accessible_node_labels: definition.accessible_labels.clone(),
            default_node_label: definition.default_label.clone(),
            preemption_disabled: Some(
                preemption.is_none() || !definition.preemption.by_other_queues,
            ),
            intra_queue_preemption_disabled: Some(!within || !definition.preemption.within_queue),
            scheduler_type: Some(scheduler.to_owned()),
            statistics: self.queue_statistics(key),
            capacities: capacities.collect(),
            fair: self.is_fair().then(|| FairShares {
                minimum: definition.minimum_resources.clone(),
                maximum: self.measure.resource(account.maximum),
                steady: self.measure.resource(account.steady_share),
            }),
            ..QueueInfo::default()
        }
    }

    fn queue_capacities(&self, key: QueueKey, partition: PartitionKey) -> QueueCapacities {
        let (queue, line) = (&self.queues[key], partition.line());
        let (own, above) =
            (&queue.accounts[line], &self.queues[queue.parent.unwrap_or(key)].accounts[line]);
        let part = |own: f64, above: f64| if above > 0.0 { own / above } else { 0.0 };
        let (stated, stated_maximum) = self.stated(key, partition);
        let (capacity, absolute_capacity) = if self.is_fair() {
            let share = memory_share(own.guaranteed, *self.total(line));
            (share, share)
        } else {
            let dealt = part(own.absolute_capacity, above.absolute_capacity);
            let stated = stated.as_share().filter(|_| !queue.definition.rationed);
            (stated.unwrap_or(dealt), own.absolute_capacity)
        };
        let maximum =
            stated_maximum.as_share().unwrap_or(part(own.absolute_maximum, above.absolute_maximum));
        QueueCapacities {
            capacity: capacity as f32,
            absolute_capacity: absolute_capacity as f32,
            maximum_capacity: maximum as f32,
            absolute_maximum_capacity: own.absolute_maximum as f32,
            masters_share: self.masters_share(key, partition).min(1.0) as f32,
            guaranteed: self.measure.resource(own.guaranteed),
            maximum: self.measure.resource(own.maximum),
        }
    }

    /// As in Apache, the amounts are those of the default partition.
    fn queue_statistics(&self, key: QueueKey) -> QueueStatistics {
        let (queue, line) = (&self.queues[key], Line::DEFAULT);
        let (used, guaranteed) = (queue.accounts[line].used, self.guaranteed(key, line));
        let wanted = self.pending(key, line);
        let weight = |amount: &Amount| self.measure.weight(amount, self.total(line));
        let has_more = weight(&guaranteed) > weight(&used.amount);
        let available = if has_more { guaranteed - used.amount } else { Amount::ZERO };
        QueueStatistics {
            active_users: queue.tenants.active_users.into(),
            available: self.measure.resource(available.join(Amount::ZERO)),
            allocated: self.measure.resource(used.amount),
            allocated_containers: used.containers,
            wanted: self.measure.resource(wanted.amount),
            wanted_containers: wanted.containers,
            ..QueueStatistics::default()
        }
    }
}

fn memory_share(part: Amount, whole: Amount) -> f64 {
    if whole.memory() > 0 { part.memory() as f64 / whole.memory() as f64 } else { 0.0 }
}
