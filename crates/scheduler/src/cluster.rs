//! The nodes, indexed by their hosts and racks and, within each partition, by their free room.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::sync::Arc;

use ironwool_model::NodeId;
use slotmap::SlotMap;

use crate::amount::{Amount, Measure, Tally};
use crate::maps::remove_member;
use crate::partitions::{Line, PartitionKey};
use crate::{AllocationKey, NodeKey, NodeStatus, SizeKey, work};

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) rack: Arc<str>,
    /// Each value is a location of the node, like its host and its rack.
    pub(crate) attributes: BTreeSet<Arc<str>>,
    pub(crate) partition: PartitionKey,
    pub(crate) capacity: Amount,
    pub(crate) status: NodeStatus,
    pub(crate) guaranteed: Tally,
    pub(crate) opportunistic: Tally,
    /// The part of `guaranteed` that masters have.
    pub(crate) masters: Amount,
    /// The size for which its room is being saved up.
    pub(crate) held_for: Option<SizeKey>,
    /// Its room is kept for containers that others are preempted for.
    pub(crate) is_claimed: bool,
    /// In no order.
    pub(crate) allocations: Vec<AllocationKey>,
}

impl Node {
    pub(crate) fn free(&self) -> Amount {
        self.capacity - self.guaranteed.amount
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.status == NodeStatus::Ready
    }

    /// Whether its free room is on offer.
    pub(crate) fn is_open(&self) -> bool {
        self.is_ready() && self.held_for.is_none() && !self.is_claimed
    }

    fn listing(&self) -> Listing {
        Listing {
            partition: self.partition,
            free: self.is_open().then(|| self.free()),
            opportunistic: self.is_ready().then_some(self.opportunistic.containers),
            capacity: (self.status != NodeStatus::Unhealthy).then_some(self.capacity),
            ready_capacity: self.is_ready().then_some(self.capacity),
        }
    }
}

/// What each index knows of a node. `None` leaves it out of that index.
#[derive(Default)]
struct Listing {
    partition: PartitionKey,
    free: Option<Amount>,
    opportunistic: Option<i64>,
    capacity: Option<Amount>,
    ready_capacity: Option<Amount>,
}

/// The nodes that have one label, or none.
#[derive(Debug, Default)]
pub(crate) struct Partition {
    pub(crate) label: Arc<str>,
    /// False once its label has been removed. It then has no nodes.
    pub(crate) declared: bool,
    /// It lends its idle room. Change it through `set_shared`.
    pub(crate) shared: bool,
    /// The capacity of all its nodes but the unhealthy.
    pub(crate) total: Amount,
    capacities: BTreeMap<Amount, u32>,
    ready_capacities: BTreeMap<Amount, u32>,
    /// Open nodes by all their free room but memory, then by free memory. The number of groups
    /// depends on how many cores and devices a node has, not on how many nodes there are.
    by_room: BTreeMap<Amount, BTreeSet<(i64, Reverse<NodeKey>)>>,
    /// Ready nodes by their number of opportunistic containers.
    by_opportunistic: BTreeSet<(i64, NodeKey)>,
}

impl Partition {
    pub(crate) fn healthy_nodes(&self) -> usize {
        self.capacities.values().map(|count| *count as usize).sum()
    }
}

#[derive(Debug)]
pub(crate) struct Cluster {
    measure: Measure,
    /// Change one only through `update`.
    pub(crate) nodes: SlotMap<NodeKey, Node>,
    pub(crate) partitions: Vec<Partition>,
    /// The second lines of the shared partitions.
    pub(crate) lending: Vec<Line>,
    /// The partitions whose total has changed since their shares were worked out.
    pub(crate) resized: BTreeSet<PartitionKey>,
    /// The capacity of all nodes but the unhealthy.
    pub(crate) total: Amount,
    /// The most of each type that one of those has.
    pub(crate) largest: Amount,
    /// Containers go to the fullest node, and not to the emptiest.
    pub(crate) packs: bool,
    /// Nodes by host, by rack and by the value of each attribute.
    by_location: BTreeMap<Arc<str>, BTreeSet<NodeKey>>,
}

impl Cluster {
    pub(crate) fn new(measure: Measure) -> Self {
        Self {
            measure,
            nodes: SlotMap::default(),
            partitions: vec![Partition { declared: true, ..Partition::default() }],
            lending: Vec::new(),
            resized: BTreeSet::new(),
            total: Amount::ZERO,
            largest: Amount::ZERO,
            packs: false,
            by_location: BTreeMap::new(),
        }
    }

    pub(crate) fn add_partition(&mut self) -> PartitionKey {
        self.partitions.push(Partition::default());
        PartitionKey((self.partitions.len() - 1) as u16)
    }

    pub(crate) fn set_shared(&mut self, partition: PartitionKey, shared: bool) {
        self.partitions[partition].shared = shared;
        self.lending.retain(|line| line.partition != partition);
        self.lending.extend(shared.then_some(Line { lends: true, partition }));
    }

    pub(crate) fn partition_keys(&self) -> impl Iterator<Item = PartitionKey> + use<> {
        (0..self.partitions.len() as u16).map(PartitionKey)
    }

    pub(crate) fn declared_partitions(&self) -> impl Iterator<Item = PartitionKey> {
        self.partition_keys().filter(|key| self.partitions[*key].declared)
    }

    pub(crate) fn find_partition(&self, label: &str) -> Option<PartitionKey> {
        self.declared_partitions().find(|key| *self.partitions[*key].label == *label)
    }

    /// All lines, in the order in which they are served.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Line> {
        self.partition_keys().map(PartitionKey::line).chain(self.lending.iter().copied())
    }

    /// The lines in which a container in this partition counts.
    pub(crate) fn lines_of(&self, partition: PartitionKey) -> impl Iterator<Item = Line> + use<> {
        let lent = self.partitions[partition].shared.then_some(Line { lends: true, partition });
        iter::once(partition.line()).chain(lent)
    }

    pub(crate) fn insert(&mut self, node: Node) -> NodeKey {
        let (locations, listing) = ([node.id.host.clone(), node.rack.clone()], node.listing());
        let key = self.nodes.insert(node);
        for location in locations {
            self.by_location.entry(location).or_default().insert(key);
        }
        self.relist(key, &Listing::default(), &listing);
        key
    }

    pub(crate) fn remove(&mut self, key: NodeKey) {
        let Some(node) = self.nodes.remove(key) else { return };
        self.relist(
            key,
            &node.listing(),
            &Listing { partition: node.partition, ..Listing::default() },
        );
        for location in [&node.id.host, &node.rack].into_iter().chain(&node.attributes) {
            remove_member(&mut self.by_location, location, &key);
        }
    }

    /// Says whether that changed anything.
    pub(crate) fn set_attributes(&mut self, key: NodeKey, new: BTreeSet<Arc<str>>) -> bool {
        let Some(node) = self.nodes.get_mut(key).filter(|node| node.attributes != new) else {
            return false;
        };
        for location in std::mem::replace(&mut node.attributes, new) {
            remove_member(&mut self.by_location, &location, &key);
        }
        for location in &node.attributes {
            self.by_location.entry(location.clone()).or_default().insert(key);
        }
        true
    }

    /// Changes a node, and the indexes with it.
    pub(crate) fn update(&mut self, key: NodeKey, change: impl FnOnce(&mut Node)) {
        let Some(node) = self.nodes.get_mut(key) else { return };
        let old = node.listing();
        change(node);
        let new = node.listing();
        self.relist(key, &old, &new);
    }

    fn relist(&mut self, key: NodeKey, old: &Listing, new: &Listing) {
        if old.partition != new.partition {
            self.relist(key, old, &Listing { partition: old.partition, ..Listing::default() });
            return self.relist(
                key,
                &Listing { partition: new.partition, ..Listing::default() },
                new,
            );
        }
        let partition = &mut self.partitions[new.partition];
        if old.free != new.free {
            if let Some(free) = &old.free {
                let group = self.measure.beside_memory(free);
                remove_member(&mut partition.by_room, &group, &(free.memory(), Reverse(key)));
            }
            if let Some(free) = &new.free {
                let group = partition.by_room.entry(self.measure.beside_memory(free)).or_default();
                group.insert((free.memory(), Reverse(key)));
            }
        }
        if old.opportunistic != new.opportunistic {
            if let Some(count) = old.opportunistic {
                partition.by_opportunistic.remove(&(count, key));
            }
            partition.by_opportunistic.extend(new.opportunistic.map(|count| (count, key)));
        }
        if old.ready_capacity != new.ready_capacity {
            recount(&mut partition.ready_capacities, old.ready_capacity, new.ready_capacity);
        }
        if old.capacity != new.capacity {
            let change = new.capacity.unwrap_or_default() - old.capacity.unwrap_or_default();
            self.total += change;
            partition.total += change;
            recount(&mut partition.capacities, old.capacity, new.capacity);
            self.resized.insert(new.partition);
            let capacities = self.partitions.iter().flat_map(|it| it.capacities.keys().copied());
            self.largest = match old.capacity {
                Some(_) => capacities.fold(Amount::ZERO, Amount::join),
                None => self.largest.join(new.capacity.unwrap_or_default()),
            };
        }
    }

    /// The open nodes of a partition on which `size` fits, the emptiest first.
    pub(crate) fn with_room(
        &self,
        partition: PartitionKey,
        size: Amount,
    ) -> impl Iterator<Item = NodeKey> {
        let rest = self.measure.beside_memory(&size);
        let groups =
            self.partitions[partition].by_room.range(rest..).rev().inspect(|_| work::step());
        groups.filter(move |(free, _)| self.measure.fits(&rest, free)).flat_map(
            move |(_, nodes)| {
                let nodes = nodes.iter().rev().inspect(|_| work::step());
                nodes.take_while(move |(free, _)| *free >= size.memory()).map(|(_, node)| node.0)
            },
        )
    }

    /// The same nodes in the order in which containers take them.
    pub(crate) fn by_preference(
        &self,
        partition: PartitionKey,
        size: Amount,
    ) -> impl Iterator<Item = NodeKey> {
        let fullest_first = || {
            let rest = self.measure.beside_memory(&size);
            let groups = self.partitions[partition].by_room.range(rest..).inspect(|_| work::step());
            // The null key sorts after every other.
            let least = (size.memory(), Reverse(NodeKey::default()));
            let fitting = groups.filter(move |(free, _)| self.measure.fits(&rest, free));
            fitting.flat_map(move |(_, nodes)| nodes.range(least..).map(|(_, node)| node.0))
        };
        let mut packed = self.packs.then(fullest_first);
        let mut spread = self.with_room(partition, size);
        iter::from_fn(move || match &mut packed {
            Some(packed) => packed.next().inspect(|_| work::step()),
            None => spread.next(),
        })
    }

    /// Whichever of two nodes comes first in that order.
    pub(crate) fn preferred(&self, one: NodeKey, other: NodeKey) -> NodeKey {
        if (self.emptiness(one) > self.emptiness(other)) == self.packs { other } else { one }
    }

    /// Sorts nodes as `with_room` does, the emptiest last.
    pub(crate) fn emptiness(&self, key: NodeKey) -> impl Ord + use<> {
        let free = self.nodes[key].free();
        (self.measure.beside_memory(&free), free.memory(), Reverse(key))
    }

    /// The ready nodes with fewer opportunistic containers than `limit`, the least loaded first.
    pub(crate) fn by_opportunistic_load(
        &self,
        partition: PartitionKey,
        limit: i64,
    ) -> impl Iterator<Item = NodeKey> {
        let nodes = self.partitions[partition].by_opportunistic.iter().inspect(|_| work::step());
        nodes.take_while(move |(count, _)| *count < limit).map(|(_, node)| *node)
    }

    /// The nodes of a host or a rack.
    pub(crate) fn at<'a>(&'a self, location: &str) -> impl Iterator<Item = NodeKey> + use<'a> {
        self.by_location.get(location).into_iter().flatten().inspect(|_| work::step()).copied()
    }

    pub(crate) fn ready_count(&self) -> usize {
        self.partitions.iter().map(|partition| partition.by_opportunistic.len()).sum()
    }

    /// The sizes that ready nodes have, the most memory first.
    pub(crate) fn ready_capacities(
        &self,
        partition: PartitionKey,
    ) -> impl Iterator<Item = &Amount> {
        self.partitions[partition].ready_capacities.keys().rev()
    }
}

fn recount(counts: &mut BTreeMap<Amount, u32>, old: Option<Amount>, new: Option<Amount>) {
    if let Some(new) = new {
        *counts.entry(new).or_default() += 1;
    }
    if let Some(old) = old
        && let Some(count) = counts.get_mut(&old)
    {
        *count -= 1;
        if *count == 0 {
            counts.remove(&old);
        }
    }
}
