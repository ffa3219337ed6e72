//! Nodes come, change and go.

use std::collections::BTreeSet;

use ironwool_model::{NodeId, Resource};

use crate::amount::{Amount, Tally};
use crate::cluster::Node;
use crate::partitions::PartitionKey;
use crate::{NodeKey, Scheduler};

/// Whether a node gets grants, and whether the queues share its capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeStatus {
    /// It gets grants.
    Ready,
    /// It is new or silent. It gets no grants, but its capacity counts.
    Paused,
    /// It gets no grants, and its capacity does not count.
    Unhealthy,
}

impl Scheduler {
    /// Adds a node, as [`NodeStatus::Paused`] and without a label. A rack's name starts with a
    /// slash.
    pub fn add_node(&mut self, id: NodeId, rack: &str, capacity: &Resource) -> NodeKey {
        let node = self.cluster.insert(Node {
            id,
            rack: rack.into(),
            attributes: BTreeSet::new(),
            partition: PartitionKey::DEFAULT,
            capacity: self.measure.amount(capacity),
            status: NodeStatus::Paused,
            guaranteed: Tally::default(),
            opportunistic: Tally::default(),
            masters: Amount::ZERO,
            held_for: None,
            is_claimed: false,
            allocations: Vec::new(),
        });
        self.node_changed(node);
        self.reconsider_for(node);
        node
    }

    /// A node's id, unless it has been removed.
    pub fn node_id(&self, node: NodeKey) -> Option<&NodeId> {
        self.cluster.nodes.get(node).map(|node| &node.id)
    }

    /// Changes a node's status. Its allocations stay. Setting the same status costs nothing.
    pub fn set_node_status(&mut self, node: NodeKey, status: NodeStatus) {
        if self.cluster.nodes.get(node).is_some_and(|node| node.status != status) {
            self.change_node(node, |node| node.status = status);
        }
    }

    /// Changes a node's capacity. Its allocations stay, even if they no longer fit.
    pub fn resize_node(&mut self, node: NodeKey, capacity: &Resource) {
        let capacity = self.measure.amount(capacity);
        if self.cluster.nodes.get(node).is_some_and(|node| node.capacity != capacity) {
            self.change_node(node, |node| node.capacity = capacity);
        }
    }

    /// Removes a node, and releases any allocations that it still has.
    pub fn remove_node(&mut self, node: NodeKey) {
        self.set_node_status(node, NodeStatus::Unhealthy);
        while let Some(&left) = self.cluster.nodes.get(node).and_then(|on| on.allocations.first()) {
            self.release(left);
        }
        self.cluster.remove(node);
    }

    fn change_node(&mut self, node: NodeKey, change: impl FnOnce(&mut Node)) {
        self.cluster.update(node, change);
        self.node_changed(node);
    }

    pub(crate) fn node_changed(&mut self, node: NodeKey) {
        while let Some(partition) = self.cluster.resized.pop_first() {
            self.divide_partition(partition);
        }
        if let Some(size) = self.cluster.nodes[node].held_for {
            self.end_hold(size);
        }
        self.offer_room(node);
    }
}
