//! The nodes, indexed by their free room, their hosts and their racks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::NodeId;
use slotmap::SlotMap;

use crate::amount::{Amount, Measure, Tally};
use crate::{AllocationKey, NodeKey, NodeStatus, SizeKey, work};

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) rack: Arc<str>,
    pub(crate) capacity: Amount,
    pub(crate) status: NodeStatus,
    pub(crate) guaranteed: Tally,
    pub(crate) opportunistic: Tally,
    /// The part of `guaranteed` that masters have.
    pub(crate) masters: Amount,
    /// The size for which its room is being saved up.
    pub(crate) held_for: Option<SizeKey>,
    pub(crate) allocations: BTreeSet<AllocationKey>,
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
        self.is_ready() && self.held_for.is_none()
    }

    fn listing(&self) -> Listing {
        Listing {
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
    free: Option<Amount>,
    opportunistic: Option<i64>,
    capacity: Option<Amount>,
    ready_capacity: Option<Amount>,
}

#[derive(Debug)]
pub(crate) struct Cluster {
    measure: Measure,
    /// Change one only through `update`.
    pub(crate) nodes: SlotMap<NodeKey, Node>,
    /// The capacity of all nodes but the unhealthy.
    pub(crate) total: Amount,
    /// The most of each type that one of those has.
    pub(crate) largest: Amount,
    capacities: BTreeMap<Amount, u32>,
    ready_capacities: BTreeMap<Amount, u32>,
    /// Open nodes by all their free room but memory, then by free memory. The number of groups
    /// depends on how many cores and devices a node has, not on how many nodes there are.
    by_room: BTreeMap<Amount, BTreeSet<(i64, Reverse<NodeKey>)>>,
    /// Ready nodes by their number of opportunistic containers.
    by_opportunistic: BTreeSet<(i64, NodeKey)>,
    /// Nodes by host and by rack.
    by_location: BTreeMap<Arc<str>, BTreeSet<NodeKey>>,
}

impl Cluster {
    pub(crate) fn new(measure: Measure) -> Self {
        Self {
            measure,
            nodes: SlotMap::default(),
            total: Amount::ZERO,
            largest: Amount::ZERO,
            capacities: BTreeMap::new(),
            ready_capacities: BTreeMap::new(),
            by_room: BTreeMap::new(),
            by_opportunistic: BTreeSet::new(),
            by_location: BTreeMap::new(),
        }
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
        self.relist(key, &node.listing(), &Listing::default());
        for location in [&node.id.host, &node.rack] {
            remove_member(&mut self.by_location, location, &key);
        }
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
        if old.free != new.free {
            if let Some(free) = &old.free {
                let group = self.measure.beside_memory(free);
                remove_member(&mut self.by_room, &group, &(free.memory(), Reverse(key)));
            }
            if let Some(free) = &new.free {
                let group = self.by_room.entry(self.measure.beside_memory(free)).or_default();
                group.insert((free.memory(), Reverse(key)));
            }
        }
        if old.opportunistic != new.opportunistic {
            if let Some(count) = old.opportunistic {
                self.by_opportunistic.remove(&(count, key));
            }
            self.by_opportunistic.extend(new.opportunistic.map(|count| (count, key)));
        }
        if old.ready_capacity != new.ready_capacity {
            recount(&mut self.ready_capacities, old.ready_capacity, new.ready_capacity);
        }
        if old.capacity != new.capacity {
            self.total += new.capacity.unwrap_or_default() - old.capacity.unwrap_or_default();
            recount(&mut self.capacities, old.capacity, new.capacity);
            self.largest = match old.capacity {
                Some(_) => self.capacities.keys().copied().fold(Amount::ZERO, Amount::join),
                None => self.largest.join(new.capacity.unwrap_or_default()),
            };
        }
    }

    /// The open nodes on which `size` fits, the emptiest first.
    pub(crate) fn with_room(&self, size: Amount) -> impl Iterator<Item = NodeKey> {
        let rest = self.measure.beside_memory(&size);
        let groups = self.by_room.range(rest..).rev().inspect(|_| work::step());
        groups.filter(move |(free, _)| self.measure.fits(&rest, free)).flat_map(
            move |(_, nodes)| {
                let nodes = nodes.iter().rev().inspect(|_| work::step());
                nodes.take_while(move |(free, _)| *free >= size.memory()).map(|(_, node)| node.0)
            },
        )
    }

    /// Sorts nodes as `with_room` does, the emptiest last.
    pub(crate) fn emptiness(&self, key: NodeKey) -> impl Ord + use<> {
        let free = self.nodes[key].free();
        (self.measure.beside_memory(&free), free.memory(), Reverse(key))
    }

    /// The ready nodes with fewer opportunistic containers than `limit`, the least loaded first.
    pub(crate) fn by_opportunistic_load(&self, limit: i64) -> impl Iterator<Item = NodeKey> {
        let nodes = self.by_opportunistic.iter().inspect(|_| work::step());
        nodes.take_while(move |(count, _)| *count < limit).map(|(_, node)| *node)
    }

    /// The nodes of a host or a rack.
    pub(crate) fn at<'a>(&'a self, location: &str) -> impl Iterator<Item = NodeKey> + use<'a> {
        self.by_location.get(location).into_iter().flatten().inspect(|_| work::step()).copied()
    }

    pub(crate) fn ready_count(&self) -> usize {
        self.by_opportunistic.len()
    }

    /// The sizes that ready nodes have, the most memory first.
    pub(crate) fn ready_capacities(&self) -> impl Iterator<Item = &Amount> {
        self.ready_capacities.keys().rev()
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

/// Takes a member out of a group, and drops the group if that empties it.
pub(crate) fn remove_member<G: Ord, M: Ord>(
    groups: &mut BTreeMap<G, BTreeSet<M>>,
    group: &G,
    member: &M,
) {
    if let Some(members) = groups.get_mut(group) {
        members.remove(member);
        if members.is_empty() {
            groups.remove(group);
        }
    }
}
