//! A node's heartbeat. What the node says that it has is compared with what it should have, so a
//! lost or overtaken order is made good by the next heartbeat.

use std::collections::BTreeSet;
use std::sync::Arc;

use ironwool_model::{
    ApplicationId, ContainerId, ContainerState, ContainerStatus, Heartbeat, MasterKey, NodeAction,
    NodeId, NodeOrders, NodeState, Timestamp,
};

use super::{Orders, Tie};
use crate::application::Live;
use crate::containers::{Holding, Stage};
use crate::master::next_response_id;
use crate::recovery::HEARTBEATS_UNSTORED;
use crate::{Batch, Cluster, KeyRing};

impl Cluster {
    pub fn heartbeat(&mut self, beat: Heartbeat) -> Arc<Orders> {
        // Copies of one id are compared without a look at their text.
        let id = &self.nodes.all.own_key(&beat.node).unwrap_or(&beat.node).clone();
        let Some(link) = self.nodes.link(id) else {
            return self.answer_to_stranger(id);
        };
        let last = link.last_orders.clone();
        let expected = last.as_ref().map_or(0, |(last, _)| last.orders.response_id);
        if let Some((missed, batch)) =
            last.filter(|_| next_response_id(beat.response_id) == expected)
        {
            self.hear_from(id);
            self.journal.rely_on(batch);
            return missed;
        }
        if beat.response_id != expected {
            let reason = format!("it sent response id {}, and not {expected}", beat.response_id);
            self.lose_node(id, NodeState::Rebooted, reason.clone());
            return bare(NodeAction::Resync, format!("{id} is out of step: {reason}"));
        }
        self.hear_from(id);
        if let Some(node) = self.nodes.all.get_mut(id) {
            node.view.report.containers_utilization = beat.containers_utilization;
            node.view.report.node_utilization = beat.node_utilization;
            node.view.opportunistic = beat.opportunistic;
        }
        for container in &beat.increased {
            self.note_size(id, container.id, &container.resource);
        }
        let has_ended = |status: &&ContainerStatus| status.state == ContainerState::Complete;
        let running = beat.containers.len() - beat.containers.iter().filter(has_ended).count();
        self.note_containers(id, beat.containers);
        self.note_uploads(id, beat.log_reports);
        self.note_health(id, beat.health);
        let verdict = self.note_own_marks(id, beat.labels, beat.attributes);
        self.review_overcommit(id);
        self.review_drain(id, running);
        if !self.nodes.is_registered(id) {
            return self.answer_to_stranger(id);
        }

        let mut reply = self.take_orders(id);
        self.exchange_tokens(id, (beat.token_sequence, beat.uploading), &mut reply);
        let (keys, interval) = (self.keys(), self.config.scheduling.heartbeat_interval);
        reply.orders.response_id = next_response_id(expected);
        reply.orders.next_heartbeat_ms = interval.as_millis().try_into().unwrap_or(i64::MAX);
        reply.orders.container_key = key_to_send(&keys.container, beat.container_key);
        reply.orders.node_key = key_to_send(&keys.node, beat.node_key);
        reply.orders.labels_accepted = verdict.labels_accepted;
        reply.orders.attributes_accepted = verdict.attributes_accepted;
        reply.orders.diagnostics = verdict.diagnostics;
        let reply = Arc::new(reply);
        if let Some(link) = self.nodes.link(id) {
            link.last_orders = Some((reply.clone(), self.journal.reliance()));
        }
        reply
    }

    fn answer_to_stranger(&self, id: &NodeId) -> Arc<Orders> {
        match self.nodes.all.get(id).and_then(|node| node.dismissal.as_ref()) {
            Some((why, stored_in)) => {
                self.journal.rely_on(*stored_in);
                bare(NodeAction::Shutdown, why.clone())
            }
            None => bare(NodeAction::Resync, format!("{id} is not registered")),
        }
    }

    /// Takes in the node's list, which holds every container that runs on it.
    pub(super) fn note_containers(&mut self, node: &NodeId, mut statuses: Vec<ContainerStatus>) {
        for ContainerStatus { id, state, .. } in &statuses {
            self.expect_upload(node, id.application(), *state != ContainerState::Complete);
        }
        let has_ended = |status: &ContainerStatus| status.state == ContainerState::Complete;
        let running = statuses.iter().filter(|status| !has_ended(status));
        let confirmed = running.filter(|status| self.note_running(node, status)).count();
        for status in statuses.extract_if(.., |status| has_ended(status)) {
            self.note_end(node, status);
        }
        let running = statuses;
        let Some(link) = self.nodes.link(node) else { return };
        if link.started != confirmed {
            let running = BTreeSet::from_iter(running.iter().map(|status| status.id));
            let held = link.containers.keys().copied();
            for missing in Vec::from_iter(held.filter(|id| !running.contains(id))) {
                if self.holding_on(node, missing).is_some_and(|held| held.stage == Stage::Started) {
                    self.abort(missing, &format!("Its node, {node}, no longer has it"));
                }
            }
        }
        self.review_dying(node, &running);
    }

    /// The node has folders of this application. It must hear of the application's end.
    pub(super) fn note_application(&mut self, node: &NodeId, id: ApplicationId) {
        self.expect_upload(node, id, false);
        match self.applications.live_mut(id) {
            Some(_) => self.note_files(node, id),
            None => {
                let stored_in = self.application(id).map(|ended| ended.history().stored_in);
                self.order(node, stored_in.unwrap_or_default(), |orders| {
                    orders.finished.insert(id)
                });
            }
        }
    }

    fn note_files(&mut self, node: &NodeId, id: ApplicationId) {
        if let Some(live) = self.applications.live_mut(id) {
            for tie in [Tie::Granted, Tie::HasFiles] {
                self.nodes.tie(node, tie, &mut live.nodes);
            }
        }
        if let Some(link) = self.nodes.link(node).filter(|link| link.record.drain.is_some()) {
            link.applications.insert(id);
        }
    }

    /// Whether the container should be running there. If not, the node is told to kill it.
    fn note_running(&mut self, node: &NodeId, status: &ContainerStatus) -> bool {
        let (id, now, auto_update) = (status.id, self.now.wall, self.config.auto_update_containers);
        let steady = self.now.steady;
        if let Some(seen) = self.nodes.sighting(node, id) {
            seen.memory.follow(status);
            if steady < seen.is_routine_until {
                return true;
            }
        }
        let lasting = self.config.scheduling.heartbeat_interval.saturating_mul(HEARTBEATS_UNSTORED);
        let Some(holding) = self.holding_on(node, id) else {
            let _relied_on = self.application(id.application());
            self.order(node, Batch::default(), |orders| orders.kill.insert(id));
            self.note_application(node, id.application());
            self.note_stray(node, status);
            return false;
        };
        let is_new = std::mem::replace(&mut holding.stage, Stage::Started) != Stage::Started;
        let is_due_record = !holding.is_stored && now.since(holding.created) >= lasting;
        let has_missed_update = holding.version > 0
            && status.resource.as_ref().is_some_and(|size| match auto_update {
                true => {
                    *size != holding.resource || status.execution_type != holding.execution_type
                }
                false => !size.fits_in(&holding.resource),
            });
        let is_routine_until = match holding.version {
            0 if holding.is_stored || is_due_record => Timestamp(i64::MAX),
            0 => steady + lasting.saturating_sub(now.since(holding.created)),
            _ => Timestamp::default(),
        };
        let is_growing = holding.increase.is_some();
        if let Some(seen) = self.nodes.sighting(node, id) {
            seen.is_routine_until = is_routine_until;
        }
        if let Some(size) = status.resource.as_ref().filter(|_| is_growing) {
            self.note_size(node, id, size);
        }
        if has_missed_update {
            self.order(node, Batch::default(), |orders| orders.updates.insert(id));
        }
        if is_due_record {
            self.store_lasting(id);
        }
        if is_new && let Some(link) = self.nodes.link(node) {
            link.started += 1;
            self.note_files(node, id.application());
        }
        true
    }

    fn note_end(&mut self, node: &NodeId, mut status: ContainerStatus) {
        let id = status.id;
        let stage = self.holding_on(node, id).map(|held| held.stage);
        let is_held = stage.is_some();
        if is_held {
            if let Some(seen) = self.nodes.sighting(node, id) {
                seen.memory.follow(&status);
            }
            self.take_container(id, false);
            self.note_ended_on_node(id);
            if stage != Some(Stage::Started) {
                self.note_files(node, id.application());
            }
        } else {
            self.chronicle.note_late_end(node, &status);
            self.note_application(node, id.application());
            self.note_stray(node, &status);
        }
        let is_due_to_master = |live: &&mut Live| match is_held {
            true => live.master_container() != Some(id),
            false => live.has_unheard_end(id),
        };
        let keeper = self.applications.live_mut(id.application()).filter(is_due_to_master);
        let is_kept = keeper.map(|live| live.news.kept_ends.push((node.clone(), id))).is_some();
        if is_held {
            status.diagnostics = self.bounded(status.diagnostics);
            self.tell_of_end(status);
        }
        if !is_kept {
            self.let_nodes_forget([(node.clone(), id)]);
        }
    }

    /// The container, if its master has been told that it is on this node. No other node's word
    /// about it counts.
    pub(crate) fn holding_on(&mut self, node: &NodeId, id: ContainerId) -> Option<&mut Holding> {
        let holding = self.applications.live_mut(id.application())?.containers.get_mut(&id)?;
        (holding.node == *node && holding.is_delivered()).then_some(&mut **holding)
    }
}

fn bare(action: NodeAction, diagnostics: String) -> Arc<Orders> {
    let orders = NodeOrders { action, diagnostics, ..NodeOrders::default() };
    Arc::new(Orders { orders, ..Orders::default() })
}

/// The newest key, unless the node has it.
fn key_to_send(ring: &KeyRing, known: Option<MasterKey>) -> Option<MasterKey> {
    let newest = ring.newest();
    known.is_none_or(|known| known.id != newest.id).then(|| newest.clone())
}
