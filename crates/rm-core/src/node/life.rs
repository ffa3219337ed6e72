//! How a registered node falls ill or silent, and leaves.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{DEFAULT_RACK, NodeHealth, NodeId, NodeReport, NodeState};
use ironwool_scheduler::NodeStatus;

use super::{Node, NodeView};
use crate::timers::Timer;
use crate::{Cluster, Effect, NodeRecord, Notice, Record, Topic};

/// Nodes on ephemeral ports leave under a new id each time, so the list of them needs a bound.
const MAX_GONE_NODES: usize = 10_000;
const MAX_HEALTH_REPORT_BYTES: usize = 8 * 1024;

impl Cluster {
    /// The node stops in order. One that is not registered is ignored.
    pub fn unregister_node(&mut self, id: &NodeId) {
        self.lose_node(id, NodeState::Shutdown, "it was shut down".to_owned());
    }

    /// The node's timer has fired. It first gets no more grants, and later is given up.
    pub(crate) fn check_silence(&mut self, id: &NodeId) {
        let (patience, expiry) = (self.patience(), self.config.node_expiry);
        // A node of the last run has no link, and its timer fires only at its expiry.
        let link = self.nodes.link(id);
        let silence = link.as_ref().map_or(expiry, |link| self.now.steady.since(link.last_heard));
        let Some(link) = link.filter(|_| silence < expiry) else {
            let setting = "yarn.nm.liveness-monitor.expiry-interval-ms";
            let reason = format!("it sent no heartbeat for {expiry:?} ({setting})");
            return self.lose_node(id, NodeState::Lost, reason);
        };
        if silence >= patience {
            link.is_beating = false;
            link.key.inspect(|key| self.scheduler.set_node_status(*key, NodeStatus::Paused));
        }
        let deadline = if link.is_beating { patience } else { expiry };
        self.set_timer(Timer::Node(id.clone()), deadline - silence);
    }

    /// A heartbeat has come, so the node may have grants.
    pub(super) fn hear_from(&mut self, id: &NodeId) {
        let patience = self.patience();
        let Some(link) = self.nodes.link(id) else { return };
        link.last_heard = self.now.steady;
        if !link.is_beating {
            link.is_beating = true;
            let key = link.key.filter(|_| link.record.drain.is_none());
            key.inspect(|key| self.scheduler.set_node_status(*key, NodeStatus::Ready));
            self.set_timer(Timer::Node(id.clone()), patience);
        }
    }

    /// Takes the node into the scheduler or out of it, as its health says.
    pub(super) fn note_health(&mut self, id: &NodeId, mut health: NodeHealth) {
        let Some(Node { view: NodeView { report, .. }, link: Some(link), .. }) =
            self.nodes.all.get_mut(id).map(Box::as_mut)
        else {
            return;
        };
        ironwool_model::keep_tail(&mut health.report, MAX_HEALTH_REPORT_BYTES);
        (report.health_report, report.health_reported) = (health.report, health.checked);
        let state = if health.healthy { NodeState::Running } else { NodeState::Unhealthy };
        // As in Apache, a node that drains keeps its containers whatever its health.
        if state == report.state || report.state == NodeState::Decommissioning {
            return;
        }
        if health.healthy {
            let key = self.scheduler.add_node(id.clone(), &report.rack, &report.capacity);
            if link.is_beating {
                self.scheduler.set_node_status(key, NodeStatus::Ready);
            }
            link.key = Some(key);
            let reason = format!("it offers {}", report.capacity);
            self.mark_node(id);
            self.change_state(id, state, reason);
        } else {
            let reason = format!("it reports: {}", report.health_report);
            self.empty_node(id, state, reason);
        }
    }

    pub(super) fn lose_node(&mut self, id: &NodeId, state: NodeState, reason: String) {
        let Some(link) = self.nodes.link(id) else { return self.give_up_on(id, state, reason) };
        // Once a master has heard that a container is lost, no restart may take it back.
        let forgotten_in = self.journal.write(Record::NodeForgotten(id.clone()));
        for container in link.containers.keys() {
            if let Some(live) = self.applications.live_mut(container.application()) {
                live.history.stored_in = forgotten_in;
            }
        }
        self.empty_node(id, state, reason);
        self.unlink(id);
    }

    /// Reports a node of the last run that has not come back.
    pub(crate) fn list_as_gone(&mut self, node: NodeRecord, state: NodeState, reason: String) {
        let id = node.id.clone();
        self.journal.write(Record::NodeForgotten(id.clone()));
        self.list_without_link(node);
        self.change_state(&id, state, reason);
        self.unlink(&id);
    }

    /// Reports a node that had left before this run began.
    pub(super) fn list_as_decommissioned(&mut self, node: NodeRecord) {
        let id = node.id.clone();
        self.list_without_link(node);
        self.nodes.set_state(&id, NodeState::Decommissioned);
        self.unlink(&id);
    }

    fn list_without_link(&mut self, NodeRecord { id, http_address, .. }: NodeRecord) {
        let rack = DEFAULT_RACK.to_owned();
        let report = NodeReport { id, http_address, rack, ..NodeReport::default() };
        let view = NodeView {
            report,
            version: String::new(),
            physical: None,
            opportunistic: None,
            tags: BTreeMap::new(),
        };
        self.nodes.insert(view, None);
    }

    fn unlink(&mut self, id: &NodeId) {
        for timer in [Timer::Node, Timer::Drain, Timer::Overcommit] {
            self.timers.cancel(timer(id.clone()));
        }
        self.review_dying(id, &[]);
        self.effects.push_back(Effect::Wake(Topic::Node(id.clone())));
        let nodes = &mut self.nodes;
        if let Some(node) = nodes.all.get_mut(id) {
            node.link = None;
        }
        nodes.gone.push_back(id.clone());
        let is_over = nodes.gone.len() > MAX_GONE_NODES;
        let oldest = nodes.gone.pop_front_if(|_| is_over);
        oldest.inspect(|oldest| self.forget_gone(oldest));
        self.review_gone(id);
    }

    /// Ends all the node's containers, and takes it out of the scheduler.
    fn empty_node(&mut self, id: &NodeId, state: NodeState, reason: String) {
        let why = format!("Its node, {id}, is {state}: {reason}");
        self.change_state(id, state, reason);
        let Some(link) = self.nodes.link(id) else { return };
        let key = link.key.take();
        for container in Vec::from_iter(link.containers.keys().copied()) {
            self.abort(container, &why);
        }
        key.inspect(|key| self.scheduler.remove_node(*key));
    }

    pub(super) fn change_state(&mut self, id: &NodeId, state: NodeState, reason: String) {
        self.nodes.set_state(id, state);
        self.review_largest_size();
        let notice = Notice::NodeChanged { node: id.clone(), state, reason };
        self.effects.push_back(Effect::Notice(notice));
    }

    /// After this long a node has missed two heartbeats.
    fn patience(&self) -> Duration {
        let interval = self.config.scheduling.heartbeat_interval;
        (interval.saturating_mul(5) / 2).min(self.config.node_expiry)
    }
}
