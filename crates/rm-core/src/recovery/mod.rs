//! Coming back after a restart.
//!
//! The store gives the applications and the nodes that there were. Each of those nodes then says
//! what runs on it, and masters register again and resend their asks. Nothing is granted until the
//! nodes are back, or have had their time, since until then no queue's use is known.

mod adoption;
mod applications;
mod containers;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{ApplicationId, ContainerId, NodeId};

pub(crate) use containers::{HEARTBEATS_UNSTORED, Ledger};
pub use snapshot::Snapshot;

use crate::timers::Timer;
use crate::{Cluster, ContainerRecord, NodeRecord};

#[derive(Default)]
pub(crate) struct Recovery {
    /// The nodes of the last run that have not registered in this one.
    awaited: BTreeMap<NodeId, AwaitedNode>,
    /// Containers of earlier runs that were released while nodes were missing.
    early_releases: BTreeSet<ContainerId>,
    /// By node, the containers that are stored as ended and may still run there.
    dying: BTreeMap<NodeId, BTreeSet<ContainerId>>,
    /// The wait for the nodes is over, although some may be missing.
    is_out_of_patience: bool,
}

struct AwaitedNode {
    record: NodeRecord,
    /// The applications whose masters should be on it.
    masters: Vec<ApplicationId>,
    /// Its containers that are stored as running.
    containers: BTreeMap<ContainerId, ContainerRecord>,
}

impl Recovery {
    /// For how many nodes all grants wait.
    pub(crate) fn nodes_holding_up_grants(&self) -> usize {
        if self.is_out_of_patience { 0 } else { self.awaited.len() }
    }

    pub(crate) fn awaited_records(&self) -> impl Iterator<Item = &NodeRecord> {
        self.awaited.values().map(|node| &node.record)
    }

    pub(crate) fn awaited_record(&mut self, id: &NodeId) -> Option<&mut NodeRecord> {
        self.awaited.get_mut(id).map(|node| &mut node.record)
    }
}

impl Cluster {
    pub(crate) fn recover(&mut self, snapshot: Snapshot) {
        self.start_keys(snapshot.keys);
        self.restore_marks(snapshot.marks);
        self.restore_delegation(snapshot.delegation_keys, snapshot.delegation_tokens);
        let (decommissioned, members): (Vec<_>, Vec<_>) =
            snapshot.nodes.into_values().partition(|record| record.is_decommissioned);
        for record in members {
            self.await_node(record);
        }
        self.restore_reservations(snapshot.reservations);
        self.restore_applications(snapshot.applications);
        self.restore_membership(decommissioned);
        self.set_timer(Timer::NodesAreIn, self.config.node_wait);
    }

    /// The nodes have had their time to register.
    pub(crate) fn stop_waiting_for_nodes(&mut self) {
        self.recovery.is_out_of_patience = true;
        self.review_largest_size();
    }

    /// Where every node drains, a request must wait for new ones, as it does where there are none.
    pub(crate) fn review_largest_size(&mut self) {
        match self.recovery.is_out_of_patience && self.nodes.healthy_count() > 0 {
            true => self.scheduler.cap_allocations_by_nodes(),
            false => self.scheduler.lift_cap_by_nodes(),
        }
    }

    fn await_node(&mut self, record: NodeRecord) -> &mut AwaitedNode {
        self.set_timer(Timer::Node(record.id.clone()), self.config.node_expiry);
        let awaited = self.recovery.awaited.entry(record.id.clone());
        awaited.or_insert(AwaitedNode { record, masters: Vec::new(), containers: BTreeMap::new() })
    }
}
