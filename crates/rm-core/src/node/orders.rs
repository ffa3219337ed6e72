//! What waits to be told to a node in the reply to its next heartbeat.

use std::collections::BTreeSet;
use std::mem;

use ironwool_model::{ApplicationId, ContainerId, NodeId, NodeOrders, Signal};

use crate::{Batch, Cluster, Effect, Topic, Warrant};

/// The reply to a heartbeat, still without the tokens of its updates.
#[derive(Debug, Default)]
pub struct Orders {
    pub orders: NodeOrders,
    /// One for each of `orders.updates`.
    pub warrants: Vec<Warrant>,
    /// Set if the node's are out of date.
    pub fresh_tokens: Option<crate::FreshTokens>,
}

/// Sets, so that they are bounded by the node's containers however often an order is repeated.
#[derive(Default)]
pub(crate) struct Pending {
    pub(crate) kill: BTreeSet<ContainerId>,
    pub(crate) finished: BTreeSet<ApplicationId>,
    pub(crate) signals: BTreeSet<(ContainerId, Signal)>,
    pub(crate) updates: BTreeSet<ContainerId>,
    forget: BTreeSet<ContainerId>,
    is_resized: bool,
    /// Its next heartbeat is wanted for what it says, or to pass fresh tokens on.
    is_summoned: bool,
    /// The latest batch that holds the reason for one of them.
    stored_in: Batch,
}

impl Pending {
    /// Whether the node should not wait for its next regular heartbeat.
    fn is_urgent(&self) -> bool {
        !self.kill.is_empty()
            || !self.finished.is_empty()
            || !self.signals.is_empty()
            || !self.updates.is_empty()
            || self.is_resized
            || self.is_summoned
    }

    pub(super) fn resize(&mut self) -> bool {
        !mem::replace(&mut self.is_resized, true)
    }

    pub(crate) fn summon(&mut self) -> bool {
        !mem::replace(&mut self.is_summoned, true)
    }
}

impl Cluster {
    /// Whether a heartbeat now would bring the node something urgent, be it only a resync.
    pub fn node_has_orders(&self, id: &NodeId) -> bool {
        self.nodes.link_ref(id).is_none_or(|link| link.pending.is_urgent())
    }

    /// Adds an order, which the node hears once the batch is stored. A node that is gone gets none.
    pub(crate) fn order(
        &mut self,
        id: &NodeId,
        stored_in: Batch,
        add: impl FnOnce(&mut Pending) -> bool,
    ) {
        let Some(link) = self.nodes.link(id) else { return };
        let was_urgent = link.pending.is_urgent();
        link.pending.stored_in = link.pending.stored_in.max(stored_in);
        if add(&mut link.pending) && !was_urgent {
            self.effects.push_back(Effect::Wake(Topic::Node(id.clone())));
        }
    }

    /// Makes the reply to the node's next heartbeat wait for this batch.
    pub(crate) fn hold_orders(&mut self, id: &NodeId, stored_in: Batch) {
        self.order(id, stored_in, |_| false);
    }

    /// Nobody needs these ends any more.
    pub(crate) fn let_nodes_forget(
        &mut self,
        ends: impl IntoIterator<Item = (NodeId, ContainerId)>,
    ) {
        for (id, container) in ends {
            // A crash could take back the end of an attempt, whose master would then need them.
            let application = self.application(container.application());
            let stored_in = application.map(|known| known.history().stored_in).unwrap_or_default();
            if let Some(link) = self.nodes.link(&id) {
                link.pending.stored_in = link.pending.stored_in.max(stored_in);
                link.pending.forget.insert(container);
            }
        }
    }

    pub(super) fn take_orders(&mut self, id: &NodeId) -> Orders {
        let pending = self.nodes.link(id).map(|link| mem::take(&mut link.pending));
        let pending = pending.unwrap_or_default();
        self.journal.rely_on(pending.stored_in);
        let resized = self.nodes.all.get(id).filter(|_| pending.is_resized);
        let capacity = resized.map(|node| node.view.report.capacity.clone());
        let updates = pending.updates.into_iter().filter_map(|container| {
            let live = self.applications.live(container.application())?;
            let holding = live.containers.get(&container)?;
            Some((self.nodes.describe(container, holding), self.warrant(live)))
        });
        let (updates, warrants) = updates.unzip();
        let orders = NodeOrders {
            kill: pending.kill.into_iter().collect(),
            forget: pending.forget.into_iter().collect(),
            finished_applications: pending.finished.into_iter().collect(),
            signals: pending.signals.into_iter().collect(),
            updates,
            capacity,
            ..NodeOrders::default()
        };
        Orders { orders, warrants, fresh_tokens: None }
    }
}
