//! How a node joins the cluster, falls ill or silent, and leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use ironwool_model::{
    ContainerStatus, DEFAULT_RACK, HADOOP_VERSION, ListedNode, NodeAction, NodeHealth, NodeId,
    NodeRegistration, NodeReport, NodeState, NodeWelcome,
};
use ironwool_scheduler::NodeStatus;

use super::{Link, Node, NodeView, Pending};
use crate::containers::Stage;
use crate::timers::Timer;
use crate::{Cluster, Effect, NodeRecord, Notice, Record, Topic};

pub(super) const MAX_NODES: usize = 500_000;
/// Nodes on ephemeral ports leave under a new id each time, so the list of them needs a bound.
const MAX_GONE_NODES: usize = 10_000;
/// Long enough for a master that was waiting for the node to try its start again.
const DOUBT_PATIENCE: Duration = Duration::from_secs(15);
const MAX_NAME_BYTES: usize = 255;
const MAX_HEALTH_REPORT_BYTES: usize = 8 * 1024;

impl Cluster {
    /// Takes a node in. It gets containers from its first heartbeat on, when it has its keys.
    pub fn register_node(&mut self, registration: NodeRegistration, rack: String) -> NodeWelcome {
        self.register_node_at(registration, rack, Vec::new())
    }

    /// The same, with its host's addresses, which [`Self::lists_have_addresses`] calls for.
    pub fn register_node_at(
        &mut self,
        mut registration: NodeRegistration,
        rack: String,
        mut addresses: Vec<IpAddr>,
    ) -> NodeWelcome {
        let welcome = NodeWelcome {
            rm_identifier: self.run.timestamp,
            rm_version: HADOOP_VERSION.to_owned(),
            ..NodeWelcome::default()
        };
        if let Some(known) = self.nodes.all.get(&registration.id).filter(|_| addresses.is_empty()) {
            addresses.clone_from(&known.addresses);
        }
        let resize = self.size_at_registration(&registration);
        let objection = self.objection_to(&registration, resize.is_some());
        if let Some(diagnostics) =
            objection.or_else(|| self.turn_away(&registration.id, &addresses))
        {
            return NodeWelcome { action: NodeAction::Shutdown, diagnostics, ..welcome };
        }
        let capacity = resize.as_ref().map(|resize| resize.capacity.clone());
        registration.capacity = capacity.clone().unwrap_or(registration.capacity);
        let NodeRegistration { id, containers, applications, health, .. } = registration;
        let report = NodeReport {
            http_address: format!("{}:{}", id.host, registration.http_port),
            id: id.clone(),
            rack,
            capacity: registration.capacity,
            ..NodeReport::default()
        };
        let drain = self.node_record(&id).and_then(|record| record.drain);
        let record = NodeRecord::new(id.clone(), report.http_address.clone());
        let record = NodeRecord { drain, resize, ..record };
        self.journal.write(Record::Node(record.clone()));
        let (version, physical) = (registration.version, registration.physical);
        let view =
            NodeView { report, version, physical, opportunistic: None, tags: BTreeMap::new() };
        self.link_node(view, record, addresses);
        let verdict = self.note_own_marks(&id, registration.labels, registration.attributes);
        self.mark_node(&id);
        // Its containers are booked first, so that their masters hear of it if it is ill.
        let healthy = NodeHealth { healthy: true, checked: self.now.wall, ..NodeHealth::default() };
        self.note_health(&id, healthy);
        if let Some(key) = self.nodes.link(&id).and_then(|link| link.key) {
            self.adopt_from(&id, key, &containers, &applications);
        }

        let statuses = containers.into_iter().map(|known| ContainerStatus {
            id: known.id,
            state: known.state,
            exit_status: known.exit_status,
            diagnostics: known.diagnostics,
            execution_type: known.execution_type,
            ..ContainerStatus::default()
        });
        let statuses = Vec::from_iter(statuses);
        self.note_containers(&id, statuses);
        // As in Apache, a node that still has applications keeps the grants that it has yet to start.
        // One that has none may have lost its state, or may only have been idle.
        if applications.is_empty()
            && let Some(link) = self.nodes.link(&id).filter(|link| !link.containers.is_empty())
        {
            link.doubted = link.containers.keys().copied().collect();
            self.set_timer(Timer::Doubts(id.clone()), DOUBT_PATIENCE);
        }
        applications.into_iter().for_each(|application| self.note_application(&id, application));
        self.note_uploads(&id, registration.log_reports);
        self.enter_drain(&id);
        self.begin_overcommit(&id);
        health.into_iter().for_each(|health| self.note_health(&id, health));
        let keys = self.keys();
        NodeWelcome {
            container_key: Some(keys.container.current.clone()),
            node_key: Some(keys.node.current.clone()),
            labels_accepted: verdict.labels_accepted,
            attributes_accepted: verdict.attributes_accepted,
            diagnostics: verdict.diagnostics,
            capacity,
            ..welcome
        }
    }

    /// Ends the grants that the node registered without, and has not reported since.
    pub(crate) fn end_doubts(&mut self, id: &NodeId) {
        let doubted = self.nodes.link(id).map(|link| std::mem::take(&mut link.doubted));
        for lost in doubted.unwrap_or_default() {
            if self.holding_on(id, lost).is_some_and(|held| held.stage != Stage::Started) {
                self.abort(lost, &format!("Its node, {id}, registered again without it"));
            }
        }
    }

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

    /// An operator may give a node any size, down to none.
    fn objection_to(&self, node: &NodeRegistration, is_resized: bool) -> Option<String> {
        let minimum = &self.config.scheduling.minimum_allocation;
        if !is_host(&node.id.host) {
            Some("The node's host is not a host name or an address".to_owned())
        } else if node.version.len() > MAX_NAME_BYTES {
            Some(format!("The node's version is longer than {MAX_NAME_BYTES} bytes"))
        } else if !is_resized
            && (node.capacity.memory_mb < minimum.memory_mb
                || node.capacity.vcores < minimum.vcores)
        {
            Some(format!(
                "The node offers {}, which is less than one smallest container, {minimum} \
                 (yarn.scheduler.minimum-allocation-mb and -vcores)",
                node.capacity
            ))
        } else if self.nodes.all.len() >= MAX_NODES && !self.nodes.all.contains_key(&node.id) {
            Some(format!("{MAX_NODES} nodes are known, which is the limit"))
        } else {
            None
        }
    }

    /// Starts the node's conversation afresh. One that is registered keeps its containers.
    fn link_node(&mut self, mut view: NodeView, record: NodeRecord, addresses: Vec<IpAddr>) {
        let id = view.report.id.clone();
        self.timers.cancel(Timer::Untracked(id.clone()));
        // An excluded host that had no node was reported in its place.
        self.forget_gone(&ListedNode::new(&id.host).id());
        match self.nodes.all.get_mut(&id).map(Box::as_mut) {
            Some(Node { view: known, link: Some(link), .. }) => {
                (link.last_heard, link.is_beating, link.last_orders) =
                    (self.now.steady, false, None);
                if let Some(key) = link.key {
                    self.scheduler.set_node_status(key, NodeStatus::Paused);
                    self.scheduler.resize_node(key, &view.report.capacity);
                }
                view.report.state = known.report.state;
                view.report.rack.clone_from(&known.report.rack);
                (*known, link.record) = (view, record);
            }
            _ => {
                let link = Link {
                    record,
                    key: None,
                    last_heard: self.now.steady,
                    is_beating: false,
                    last_orders: None,
                    pending: Pending::default(),
                    containers: BTreeMap::new(),
                    started: 0,
                    claim: String::new(),
                    doubted: BTreeSet::new(),
                    applications: BTreeSet::new(),
                    waits_for: String::new(),
                    surplus: BTreeSet::new(),
                };
                self.nodes.insert(view, Some(Box::new(link)));
            }
        }
        if let Some(node) = self.nodes.all.get_mut(&id) {
            node.addresses = addresses;
        }
        self.set_timer(Timer::Node(id), self.config.node_expiry);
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

pub(super) fn is_host(name: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]%".contains(&byte);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_part)
}
