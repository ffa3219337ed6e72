//! Node labels cut the cluster into partitions. Each has its own shares, limits and line.

use std::ops::{Index, IndexMut};

use ironwool_model::ResourceRequest;

use crate::amount::{Amount, Tally};
use crate::cluster::Partition;
use crate::{AllocationKey, NodeKey, PartitionError, QueueKey, RequestError, Scheduler};

/// How many node labels a cluster may have.
pub(crate) const MAX_PARTITIONS: usize = 1_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartitionKey(pub(crate) u16);

impl PartitionKey {
    /// The nodes without a label.
    pub(crate) const DEFAULT: Self = Self(0);

    /// The line of those who ask for this partition.
    pub(crate) const fn line(self) -> Line {
        Line { lends: false, partition: self }
    }
}

impl Index<PartitionKey> for Vec<Partition> {
    type Output = Partition;

    fn index(&self, key: PartitionKey) -> &Partition {
        &self[usize::from(key.0)]
    }
}

impl IndexMut<PartitionKey> for Vec<Partition> {
    fn index_mut(&mut self, key: PartitionKey) -> &mut Partition {
        &mut self[usize::from(key.0)]
    }
}

/// Where asks wait for the room of a partition. A shared one has a second line, for asks without
/// a label. That is served last, and no queue's maximum holds in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line {
    pub(crate) lends: bool,
    pub(crate) partition: PartitionKey,
}

impl Line {
    pub(crate) const DEFAULT: Self = PartitionKey::DEFAULT.line();
}

impl Scheduler {
    /// Declares a node label, or changes one. The idle room of a partition that is not exclusive
    /// is lent to requests without a label.
    pub fn set_partition(&mut self, label: &str, exclusive: bool) -> Result<(), PartitionError> {
        if label.is_empty() {
            return Err(PartitionError::Unnamed);
        }
        let key = match self.cluster.find_partition(label) {
            Some(key) => key,
            None => self.new_partition(label)?,
        };
        self.set_shared(key, !exclusive);
        Ok(())
    }

    /// Forgets a node label. Its nodes join the default partition with their containers. What
    /// still asks for the label waits until it is declared again.
    pub fn remove_partition(&mut self, label: &str) {
        let Some(key) = self.cluster.find_partition(label).filter(|_| !label.is_empty()) else {
            return;
        };
        let nodes = self.cluster.nodes.iter().filter(|(_, node)| node.partition == key);
        for node in nodes.map(|(node, _)| node).collect::<Vec<_>>() {
            self.move_node(node, PartitionKey::DEFAULT);
        }
        self.set_shared(key, false);
        self.cluster.partitions[key].declared = false;
    }

    /// Puts a node, with its containers, into the partition of a label. The default partition's
    /// label is empty.
    pub fn set_node_partition(&mut self, node: NodeKey, label: &str) -> Result<(), PartitionError> {
        let unknown = || PartitionError::Unknown(label.to_owned());
        let partition = self.cluster.find_partition(label).ok_or_else(unknown)?;
        if self.cluster.nodes.get(node).is_some_and(|node| node.partition != partition) {
            self.move_node(node, partition);
        }
        Ok(())
    }

    /// The slot that the label had before, or one that nothing refers to any more, or a new one.
    fn new_partition(&mut self, label: &str) -> Result<PartitionKey, PartitionError> {
        let vacant =
            || self.cluster.partition_keys().filter(|key| !self.cluster.partitions[*key].declared);
        let former = vacant().find(|key| self.label(*key) == label);
        let key = match former.or_else(|| vacant().find(|key| !self.is_asked_for(*key))) {
            Some(key) => key,
            None if self.cluster.partitions.len() > MAX_PARTITIONS => {
                return Err(PartitionError::TooMany);
            }
            None => self.cluster.add_partition(),
        };
        let partition = &mut self.cluster.partitions[key];
        (partition.label, partition.declared) = (label.into(), true);
        self.divide_partition(key);
        Ok(key)
    }

    fn is_asked_for(&self, key: PartitionKey) -> bool {
        self.applications.values().any(|application| application.asked_labels.contains(&key))
            || self.queues[self.root].accounts[key.line()].masters != Amount::ZERO
    }

    fn set_shared(&mut self, key: PartitionKey, shared: bool) {
        if self.cluster.partitions[key].shared == shared {
            return;
        }
        let nodes = self.cluster.nodes.values().filter(|node| node.partition == key);
        let allocations: Vec<_> = nodes.flat_map(|node| &node.allocations).copied().collect();
        self.with_all_asks_withdrawn(|scheduler| {
            scheduler.with_unbooked(&allocations, |scheduler| {
                scheduler.cluster.set_shared(key, shared);
                scheduler.divide_partition(key);
            });
        });
        self.renew_growths(&allocations);
    }

    fn move_node(&mut self, node: NodeKey, partition: PartitionKey) {
        let allocations = Vec::from_iter(self.cluster.nodes[node].allocations.iter().copied());
        self.with_unbooked(&allocations, |scheduler| {
            scheduler.cluster.update(node, |node| node.partition = partition);
        });
        self.renew_growths(&allocations);
        self.node_changed(node);
    }

    fn with_unbooked(&mut self, allocations: &[AllocationKey], change: impl FnOnce(&mut Self)) {
        let allocations = Vec::from_iter(allocations.iter().map(|key| self.allocations[*key]));
        allocations.iter().for_each(|one| self.book(one, Tally::one(one.size).negated()));
        change(self);
        allocations.iter().for_each(|one| self.book(one, Tally::one(one.size)));
    }

    /// A container that is to grow waits in the line of its node, which may have changed.
    fn renew_growths(&mut self, allocations: &[AllocationKey]) {
        for &key in allocations {
            if let Some(ask) = self.growth_of(key) {
                self.ask_for_growth(key, self.sizes[self.asks[ask].size].amount);
            }
        }
    }

    /// The partition that a row for `*` asks for: the one that it names, or else its queue's.
    pub(crate) fn partition_of_row(
        &self,
        queue: QueueKey,
        row: &ResourceRequest,
    ) -> Result<PartitionKey, RequestError> {
        let default = || self.queues[queue].definition.default_label.as_deref();
        let label = row.node_label.as_deref().or_else(default).unwrap_or_default().trim();
        let unknown = || RequestError::UnknownLabel(label.to_owned());
        self.cluster.find_partition(label).ok_or_else(unknown)
    }

    /// A queue's default label holds only for the row for `*`.
    pub(crate) fn check_label(
        &self,
        queue: QueueKey,
        row: &ResourceRequest,
    ) -> Result<(), RequestError> {
        if row.node_label.is_none() && row.location != ironwool_model::ANY_LOCATION {
            return Ok(());
        }
        let partition = self.partition_of_row(queue, row)?;
        if self.may_access(queue, partition) {
            return Ok(());
        }
        let (queue, label) = (self.queues[queue].path.clone(), self.label(partition).to_owned());
        Err(RequestError::InaccessibleLabel { queue, label })
    }

    pub(crate) fn may_access(&self, queue: QueueKey, partition: PartitionKey) -> bool {
        partition == PartitionKey::DEFAULT
            || self.queues[queue].definition.may_access(self.label(partition))
    }

    pub(crate) fn label(&self, partition: PartitionKey) -> &str {
        &self.cluster.partitions[partition].label
    }

    /// The capacity of a line's partition.
    pub(crate) fn total(&self, line: Line) -> &Amount {
        &self.cluster.partitions[line.partition].total
    }
}
