//! Nodes: those that are registered, and the latest of those that are gone.

mod attributes;
mod draining;
mod heartbeat;
mod labels;
mod life;
mod load;
mod marks;
mod membership;
mod orders;
mod registration;
mod report;
mod resizing;
mod ties;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;

use ironwool_model::{ApplicationId, ContainerId, NodeId, NodeReport, NodeState, Timestamp};
use ironwool_scheduler::NodeKey;

pub use marks::Marking;
pub(crate) use marks::Marks;
pub use membership::{Departure, HostAddresses};
pub use orders::Orders;
use orders::Pending;
pub use report::NodeView;
use ties::Serial;
pub(crate) use ties::{Tie, Ties};

use crate::table::{Index, Table};
use crate::{Batch, MemoryUse, NodeRecord};

const MAX_NODES: usize = 500_000;

#[derive(Default)]
pub(crate) struct Nodes {
    all: Table<NodeId, Box<Node>>,
    by_serial: Index<Serial, NodeId>,
    last_serial: Serial,
    /// Those that were gone when last seen, oldest first.
    gone: VecDeque<NodeId>,
    counts: BTreeMap<NodeState, i32>,
    /// Each node under the number of its latest change. A master remembers how far it has read, so
    /// a change costs the same however many applications there are.
    changes: BTreeMap<u64, NodeId>,
    latest_change: u64,
    marks: Marks,
    /// The attributes that nodes have given their hosts. They report them again after a restart.
    own_attributes: marks::AttributesByHost,
    lists_have_addresses: bool,
}

struct Node {
    serial: Serial,
    /// Without what the scheduler knows: `used` and `containers`.
    view: NodeView,
    change: u64,
    /// `None` once it is gone.
    link: Option<Box<Link>>,
    /// Its host's, where the lists have needed them.
    addresses: Vec<IpAddr>,
    /// Why it must shut down, and the batch that has its departure.
    dismissal: Option<(String, Batch)>,
}

/// What is known of a node while it is registered.
struct Link {
    record: NodeRecord,
    /// `None` while it is unhealthy.
    key: Option<NodeKey>,
    last_heard: Timestamp,
    /// It has sent a heartbeat since it registered, and has not missed two.
    is_beating: bool,
    /// Sent again if the node shows that it has missed them, and held for the same batch.
    last_orders: Option<(Arc<Orders>, Batch)>,
    pending: Pending,
    containers: BTreeMap<ContainerId, Sighting>,
    /// How many of `containers` it has reported.
    started: usize,
    /// The label that it gives itself.
    claim: String,
    /// Grants that it may have started and lost before it last registered.
    doubted: BTreeSet<ContainerId>,
    /// While it drains, those that have had containers on it, and may have files there.
    applications: BTreeSet<ApplicationId>,
    /// While it drains, why it has not left yet.
    waits_for: String,
    /// Its containers that are under notice because it has become smaller.
    surplus: BTreeSet<ContainerId>,
}

/// What most heartbeats need of a container, kept with its node: all else of it lies with its
/// application, far away in memory.
#[derive(Default)]
struct Sighting {
    memory: MemoryUse,
    /// Until this steady time, a report that it runs says nothing else that is new.
    is_routine_until: Timestamp,
}

impl Nodes {
    pub(crate) fn is_registered(&self, id: &NodeId) -> bool {
        self.link_ref(id).is_some()
    }

    /// How many can take containers.
    pub(crate) fn healthy_count(&self) -> i32 {
        self.count(NodeState::Running)
    }

    /// How many of those are on this host.
    pub(crate) fn healthy_count_on(&self, host: &Arc<str>) -> i32 {
        let ports = NodeId::new(host.clone(), 0)..=NodeId::new(host.clone(), u16::MAX);
        let states = self.all.range(ports).map(|(_, node)| node.view.report.state);
        states.map(|state| i32::from(state == NodeState::Running)).sum()
    }

    pub(crate) fn in_state(&self, state: NodeState) -> impl Iterator<Item = &NodeReport> {
        self.all.values().map(|node| &node.view.report).filter(move |node| node.state == state)
    }

    pub(crate) fn is_beating(&self, id: &NodeId) -> bool {
        self.link_ref(id).is_some_and(|link| link.is_beating)
    }

    pub(crate) fn http_address(&self, id: &NodeId) -> &str {
        self.all.get(id).map_or("", |node| &node.view.report.http_address)
    }

    /// `ties` are those of the container's application.
    pub(crate) fn place(&mut self, id: &NodeId, container: ContainerId, ties: &mut Ties) {
        self.tie(id, Tie::Granted, ties);
        if let Some(link) = self.link(id) {
            link.containers.insert(container, Sighting::default());
        }
    }

    /// Gives what the node last said of its memory.
    pub(crate) fn displace(
        &mut self,
        id: &NodeId,
        container: ContainerId,
        was_started: bool,
    ) -> MemoryUse {
        let Some(link) = self.link(id) else { return MemoryUse::default() };
        link.started -= usize::from(was_started);
        link.containers.remove(&container).unwrap_or_default().memory
    }

    pub(crate) fn containers_on(&self, id: &NodeId) -> impl Iterator<Item = ContainerId> {
        self.link_ref(id).into_iter().flat_map(|link| link.containers.keys().copied())
    }

    pub(crate) fn memory_of(&self, id: &NodeId, container: ContainerId) -> MemoryUse {
        self.link_ref(id)
            .and_then(|link| link.containers.get(&container))
            .map(|seen| seen.memory)
            .unwrap_or_default()
    }

    /// The container has changed, so its node's reports must be compared with it again.
    pub(crate) fn watch(&mut self, id: &NodeId, container: ContainerId) {
        if let Some(seen) = self.sighting(id, container) {
            seen.is_routine_until = Timestamp::default();
        }
    }

    fn sighting(&mut self, id: &NodeId, container: ContainerId) -> Option<&mut Sighting> {
        self.link(id)?.containers.get_mut(&container)
    }

    pub(crate) fn latest_change(&self) -> u64 {
        self.latest_change
    }

    #[cfg(test)]
    pub(crate) fn is_resized(&self, id: &NodeId) -> bool {
        self.link_ref(id).is_some_and(|link| link.record.resize.is_some())
    }

    fn state_of(&self, id: &NodeId) -> Option<NodeState> {
        self.all.get(id).map(|node| node.view.report.state)
    }

    fn count(&self, state: NodeState) -> i32 {
        self.counts.get(&state).copied().unwrap_or(0)
    }

    fn link_ref(&self, id: &NodeId) -> Option<&Link> {
        self.all.get(id)?.link.as_deref()
    }

    fn link(&mut self, id: &NodeId) -> Option<&mut Link> {
        self.all.get_mut(id)?.link.as_deref_mut()
    }

    /// The one place where a node's state changes, so that counts and changes stay true.
    fn set_state(&mut self, id: &NodeId, state: NodeState) {
        let Some(node) = self.all.get_mut(id) else { return };
        *self.counts.entry(node.view.report.state).or_default() -= 1;
        *self.counts.entry(state).or_default() += 1;
        node.view.report.state = state;
        self.changes.remove(&node.change);
        self.latest_change += 1;
        node.change = self.latest_change;
        self.changes.insert(node.change, id.clone());
    }

    fn insert(&mut self, view: NodeView, link: Option<Box<Link>>) {
        let id = view.report.id.clone();
        let serial = self.next_serial();
        self.remove(&id);
        *self.counts.entry(view.report.state).or_default() += 1;
        self.by_serial.insert(serial, id.clone());
        let node = Node { serial, view, change: 0, link, addresses: Vec::new(), dismissal: None };
        self.all.insert(id, Box::new(node));
    }

    fn remove(&mut self, id: &NodeId) {
        if let Some(node) = self.all.remove(id) {
            *self.counts.entry(node.view.report.state).or_default() -= 1;
            self.changes.remove(&node.change);
            self.by_serial.remove(&node.serial);
        }
    }
}
