//! How a node joins the cluster, or joins it again with what it still runs.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use ironwool_model::{
    ApplicationId, ContainerStatus, HADOOP_VERSION, KnownContainer, ListedNode, NodeAction,
    NodeHealth, NodeId, NodeRegistration, NodeReport, NodeWelcome,
};
use ironwool_scheduler::NodeStatus;

use super::{Link, MAX_NODES, Node, NodeView, Pending};
use crate::containers::Stage;
use crate::timers::Timer;
use crate::{Cluster, NodeRecord, Record};

/// Long enough for a master that was waiting for the node to try its start again.
const DOUBT_PATIENCE: Duration = Duration::from_secs(15);
const MAX_NAME_BYTES: usize = 255;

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
        self.note_work(&id, containers, applications);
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

    /// Takes in what a node has when it registers.
    fn note_work(
        &mut self,
        id: &NodeId,
        containers: Vec<KnownContainer>,
        applications: Vec<ApplicationId>,
    ) {
        if let Some(key) = self.nodes.link(id).and_then(|link| link.key) {
            self.adopt_from(id, key, &containers, &applications);
        }

        let statuses = containers.into_iter().map(|known| ContainerStatus {
            id: known.id,
            state: known.state,
            exit_status: known.exit_status,
            diagnostics: known.diagnostics,
            execution_type: known.execution_type,
            ..ContainerStatus::default()
        });
        self.note_containers(id, statuses.collect());
        // As in Apache, a node that still has applications keeps the grants that it has yet to start.
        // One that has none may have lost its state, or may only have been idle.
        if applications.is_empty()
            && let Some(link) = self.nodes.link(id).filter(|link| !link.containers.is_empty())
        {
            link.doubted = link.containers.keys().copied().collect();
            self.set_timer(Timer::Doubts(id.clone()), DOUBT_PATIENCE);
        }
        applications.into_iter().for_each(|application| self.note_application(id, application));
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
}

pub(super) fn is_host(name: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]%".contains(&byte);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_part)
}
