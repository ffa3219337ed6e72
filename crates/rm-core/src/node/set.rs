//! Sets of nodes at two bytes for each, or less. An application of short tasks soon has been on
//! every node, so what is kept for each pair of the two decides a large cluster's memory.

use ironwool_model::NodeId;
use roaring::RoaringBitmap;

use super::Nodes;

/// Stands for a node for as long as that is listed. One that is forgotten and comes back gets a new
/// one, and tells anew which applications it has.
pub(super) type Serial = u32;

#[derive(Default)]
pub(crate) struct NodeSet(RoaringBitmap);

impl NodeSet {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Nodes {
    /// Whether the set lacked it. No set can hold a node that is not listed.
    pub(crate) fn add_to(&self, set: &mut NodeSet, id: &NodeId) -> bool {
        self.all.get(id).is_none_or(|node| set.0.insert(node.serial))
    }

    /// Those that are still listed.
    pub(crate) fn members_of(&self, set: &NodeSet) -> Vec<NodeId> {
        set.0.iter().filter_map(|serial| self.by_serial.get(&serial)).cloned().collect()
    }

    /// Tells which sets have this node.
    pub(super) fn membership_test(&self, id: &NodeId) -> impl Fn(&NodeSet) -> bool + use<> {
        let serial = self.all.get(id).map(|node| node.serial);
        move |set| serial.is_some_and(|serial| set.0.contains(serial))
    }

    pub(super) fn next_serial(&mut self) -> Serial {
        loop {
            self.last_serial = self.last_serial.wrapping_add(1);
            if !self.by_serial.contains_key(&self.last_serial) {
                return self.last_serial;
            }
        }
    }
}
