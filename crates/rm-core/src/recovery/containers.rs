//! The few containers that have a record of their own.
//!
//! A restart learns of containers from their nodes. That fails in two ways: a node may never say
//! what it had, and it may name a container that the last run has ended or made smaller. So a
//! container is stored once it has run for a while, and before its master hears of a change that
//! its node has not made yet. A short container that is left alone costs no write.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    ApplicationId, ContainerId, ContainerState, ContainerStatus, ExitStatus, NodeId,
};

use crate::containers::Stage;
use crate::{Batch, Cluster, ContainerRecord, Record};

/// A container is stored once it is as old as this many heartbeats of its node.
pub(crate) const HEARTBEATS_UNSTORED: u32 = 10;
const MAX_ACCOUNTED: usize = 1_000_000;

/// What one application has to remember for the sake of restarts.
#[derive(Default)]
pub(crate) struct Ledger {
    stored: BTreeMap<ContainerId, Stored>,
    /// Containers of earlier runs that this one has adopted, or has told the end of.
    accounted: BTreeSet<ContainerId>,
}

/// A record is kept until both the master and the node are done with its container.
struct Stored {
    node: NodeId,
    has_end: bool,
    master_knows_end: bool,
    node_is_rid_of_it: bool,
}

impl Ledger {
    /// Whether this is the first that this run makes of a container of an earlier one.
    pub(super) fn account_for(&mut self, id: ContainerId) -> bool {
        self.accounted.len() < MAX_ACCOUNTED && self.accounted.insert(id)
    }

    pub(super) fn has(&self, id: ContainerId) -> bool {
        self.stored.contains_key(&id)
    }

    /// Whether the container's record says that it has ended.
    pub(super) fn has_end(&self, id: ContainerId) -> bool {
        self.stored.get(&id).is_some_and(|stored| stored.has_end)
    }
}

impl Cluster {
    /// Takes in a record of the last run, after its application and the list of nodes.
    pub(super) fn restore_container(&mut self, record: ContainerRecord) {
        let (id, node) = (record.id, record.node.clone());
        let live = self.applications.live_mut(id.application());
        let Some(live) = live.filter(|live| live.misses(id)) else {
            self.journal.write(Record::ContainerForgotten(id));
            return;
        };
        live.ledger.stored.insert(id, Stored::on(&node, record.end.is_some()));
        match (record.end.clone(), self.recovery.awaited.get_mut(&node)) {
            (None, Some(awaited)) => drop(awaited.containers.insert(id, record)),
            (None, None) => self.lose_container(&node, id, &format!("Its node, {node}, is gone")),
            (Some((exit_status, diagnostics)), _) => {
                live.ledger.account_for(id);
                self.watch_dying(&node, id);
                self.tell_of_end(ended(id, exit_status, diagnostics));
            }
        }
    }

    /// Tells the end of a stored container of the last run, unless this run has found it.
    pub(super) fn lose_container(&mut self, node: &NodeId, id: ContainerId, why: &str) {
        if self.claim(id) {
            let status = ended(id, ExitStatus::ABORTED, why.to_owned());
            self.store_end(node, &status);
            self.tell_of_end(status);
        }
    }

    /// Stores a container that has run for a while. Nobody waits for that.
    pub(crate) fn store_lasting(&mut self, id: ContainerId) {
        let reliance = self.journal.reliance();
        self.store_running(id);
        self.journal.set_reliance(reliance);
    }

    /// Stores a container's smaller size, before its master hears of it.
    pub(crate) fn store_decrease(&mut self, id: ContainerId) {
        if let Some(batch) = self.store_running(id)
            && let Some(live) = self.applications.live_mut(id.application())
        {
            live.history.stored_in = batch;
        }
    }

    /// Stores an end that the node has not reported, before the master hears of it.
    pub(crate) fn store_end(&mut self, node: &NodeId, status: &ContainerStatus) {
        let id = status.id;
        let live = self.applications.live_mut(id.application());
        let Some(live) = live.filter(|live| live.master_container() != Some(id)) else { return };
        let end = Some((status.exit_status, status.diagnostics.clone()));
        let record = ContainerRecord { id, node: node.clone(), end, ..ContainerRecord::default() };
        live.history.stored_in = self.journal.write(Record::Container(Box::new(record)));
        live.ledger.stored.insert(id, Stored::on(node, true));
        self.watch_dying(node, id);
    }

    /// A node runs a container that has been given up. No restart may adopt it.
    pub(super) fn store_stray(&mut self, node: &NodeId, id: ContainerId, why: String) {
        let live = self.applications.live_mut(id.application());
        let Some(live) = live.filter(|live| live.would_own(id)) else { return };
        if live.containers.contains_key(&id) {
            // It is another node's, and this one's word about it does not count.
        } else if let Some(stored) = live.ledger.stored.get_mut(&id).filter(|it| it.has_end) {
            stored.node_is_rid_of_it = false;
            self.watch_dying(node, id);
        } else {
            let is_heard = !live.has_unheard_end(id);
            self.store_end(node, &ended(id, ExitStatus::ABORTED, why));
            self.change_stored(id, |stored| stored.master_knows_end = is_heard);
        }
    }

    /// The master has shown that it knows of these ends.
    pub(crate) fn note_ends_heard(&mut self, ends: impl Iterator<Item = ContainerId>) {
        for id in ends {
            self.change_stored(id, |stored| stored.master_knows_end = true);
        }
    }

    /// The container's node has reported its end.
    pub(crate) fn note_ended_on_node(&mut self, id: ContainerId) {
        self.change_stored(id, |stored| stored.node_is_rid_of_it = true);
    }

    /// The node runs these containers and no others. One that is gone runs none.
    pub(crate) fn review_dying(&mut self, node: &NodeId, running: &[ContainerStatus]) {
        let Some(mut dying) = self.recovery.dying.remove(node) else { return };
        let running = BTreeSet::from_iter(running.iter().map(|status| status.id));
        for gone in Vec::from_iter(dying.extract_if(.., |id| !running.contains(id))) {
            self.note_ended_on_node(gone);
        }
        if !dying.is_empty() {
            self.recovery.dying.insert(node.clone(), dying);
        }
    }

    /// No master will have a use for the application's containers so far.
    pub(crate) fn forget_containers(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live_mut(id) else { return };
        for container in std::mem::take(&mut live.ledger).stored.into_keys() {
            self.journal.write(Record::ContainerForgotten(container));
        }
    }

    /// A master's container needs no record: its attempt's names it.
    fn store_running(&mut self, id: ContainerId) -> Option<Batch> {
        let live = self.applications.live_mut(id.application())?;
        let is_master = live.master_container() == Some(id);
        let holding = live.containers.get_mut(&id).filter(|held| held.stage == Stage::Started)?;
        holding.is_stored = true;
        if is_master {
            return None;
        }
        live.ledger.stored.insert(id, Stored::on(&holding.node, false));
        let (node, resource) = (holding.node.clone(), holding.resource.clone());
        let record = ContainerRecord { id, node, version: holding.version, resource, end: None };
        Some(self.journal.write(Record::Container(Box::new(record))))
    }

    fn watch_dying(&mut self, node: &NodeId, id: ContainerId) {
        if self.nodes.is_registered(node) || self.recovery.awaited.contains_key(node) {
            self.recovery.dying.entry(node.clone()).or_default().insert(id);
        } else {
            self.note_ended_on_node(id);
        }
    }

    fn change_stored(&mut self, id: ContainerId, change: impl FnOnce(&mut Stored)) {
        let Some(live) = self.applications.live_mut(id.application()) else { return };
        let Some(stored) = live.ledger.stored.get_mut(&id) else { return };
        change(stored);
        if stored.master_knows_end
            && stored.node_is_rid_of_it
            && let Some(Stored { node, .. }) = live.ledger.stored.remove(&id)
        {
            let reliance = self.journal.reliance();
            let batch = self.journal.write(Record::ContainerForgotten(id));
            self.journal.set_reliance(reliance);
            // If the node forgot the end first, a restart would report the container as lost.
            self.hold_orders(&node, batch);
        }
    }
}

impl Stored {
    fn on(node: &NodeId, has_end: bool) -> Self {
        Self { node: node.clone(), has_end, master_knows_end: false, node_is_rid_of_it: false }
    }
}

pub(super) fn ended(
    id: ContainerId,
    exit_status: ExitStatus,
    diagnostics: String,
) -> ContainerStatus {
    let state = ContainerState::Complete;
    ContainerStatus { id, state, exit_status, diagnostics, ..ContainerStatus::default() }
}
