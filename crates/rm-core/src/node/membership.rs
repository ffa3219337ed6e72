//! Which nodes may be in the cluster: the site's lists, and what follows when they change.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use ironwool_model::{
    Admission, DrainLimit, ListedNode, MembershipRules, NodeId, NodeLists, NodeState,
};

use super::registration::is_host;
use crate::timers::Timer;
use crate::{Cluster, NodeRecord, Record};

/// The addresses of hosts, which only a driver can look up. A host that has none keeps its last.
pub type HostAddresses = BTreeMap<Arc<str>, Vec<IpAddr>>;

/// How nodes leave that new lists do not admit.
#[derive(Clone, Copy, Debug)]
pub enum Departure {
    AtOnce,
    /// They finish their work, within this limit or else the site's. The exclude file's wins.
    Graceful(Option<DrainLimit>),
}

const EXCLUDED: &str = "the exclude file names it (yarn.resourcemanager.nodes.exclude-path)";
const NOT_INCLUDED: &str =
    "the include file does not name it (yarn.resourcemanager.nodes.include-path)";

impl Cluster {
    /// Whether a node's addresses must be looked up before it registers.
    pub fn lists_have_addresses(&self) -> bool {
        self.nodes.lists_have_addresses
    }

    /// The hosts of all nodes that are in the cluster, or are waited for.
    pub fn member_hosts(&self) -> BTreeSet<Arc<str>> {
        self.members().into_iter().map(|id| id.host).collect()
    }

    /// Puts new lists in force. Gives the exclude file's entries that stand for no known node.
    pub fn refresh_nodes(
        &mut self,
        rules: MembershipRules,
        addresses: &HostAddresses,
        departure: Departure,
    ) -> Vec<ListedNode> {
        self.nodes.lists_have_addresses = rules.lists.has_addresses();
        self.config.membership = rules;
        self.nodes.all.change_each(|id, node| {
            if let Some(found) = addresses.get(&id.host).filter(|found| !found.is_empty()) {
                node.addresses.clone_from(found);
            }
        });
        let mut unmatched = BTreeSet::from_iter(self.lists().excluded.keys().cloned());
        let known = BTreeSet::from_iter(self.nodes.all.keys().cloned().chain(self.members()));
        for id in known {
            let addresses = match self.nodes.all.get(&id) {
                Some(node) => node.addresses.clone(),
                None => addresses.get(&id.host).cloned().unwrap_or_default(),
            };
            for entry in ListedNode::all_for(&id, &addresses) {
                unmatched.remove(&entry);
            }
            let admission = self.lists().admission(&id, &addresses);
            self.follow_lists(&id, admission, departure);
        }
        unmatched.into_iter().collect()
    }

    fn follow_lists(&mut self, id: &NodeId, admission: Admission, departure: Departure) {
        if self.node_record(id).is_none() {
            return self.review_gone(id);
        }
        match (admission, departure) {
            (Admission::Admitted, _) => self.recommission(id),
            (Admission::Excluded(_), Departure::AtOnce) => {
                self.dismiss(id, NodeState::Decommissioned, EXCLUDED.to_owned());
            }
            // As in Apache, where a node that neither list names is none of the cluster's business.
            (Admission::NotIncluded, Departure::AtOnce) => {
                self.dismiss(id, NodeState::Shutdown, NOT_INCLUDED.to_owned());
            }
            (Admission::Excluded(Some(limit)), Departure::Graceful(_)) => self.drain(id, limit),
            (_, Departure::Graceful(limit)) => {
                self.drain(id, limit.unwrap_or(self.config.membership.drain_limit));
            }
        }
    }

    /// Turns away a node that the lists do not admit, unless it is finishing its work.
    pub(super) fn turn_away(&mut self, id: &NodeId, addresses: &[IpAddr]) -> Option<String> {
        let (state, reason) = match self.lists().admission(id, addresses) {
            Admission::Admitted => {
                self.recommission(id);
                return None;
            }
            _ if self.node_record(id).is_some_and(|record| record.drain.is_some()) => return None,
            Admission::Excluded(_) => (NodeState::Decommissioned, EXCLUDED),
            Admission::NotIncluded => (NodeState::Shutdown, NOT_INCLUDED),
        };
        self.dismiss(id, state, reason.to_owned());
        Some(format!("Disallowed NodeManager from {}: {reason}", id.host))
    }

    /// Takes a member out of the cluster, and has it shut down at its next heartbeat.
    pub(super) fn dismiss(&mut self, id: &NodeId, state: NodeState, reason: String) {
        let Some(http_address) = self.node_record(id).map(|it| it.http_address.clone()) else {
            return;
        };
        self.lose_node(id, state, reason.clone());
        if state == NodeState::Decommissioned {
            let record = NodeRecord::new(id.clone(), http_address);
            self.journal.write(Record::Node(NodeRecord { is_decommissioned: true, ..record }));
        }
        let stored_in = self.journal.reliance();
        if let Some(node) = self.nodes.all.get_mut(id) {
            node.dismissal = Some((format!("{id} is {state}: {reason}"), stored_in));
        }
    }

    /// Holds the nodes of the last run against the lists as they are now, as far as that needs no
    /// addresses. The others are judged when they register.
    pub(crate) fn restore_membership(&mut self, decommissioned: Vec<NodeRecord>) {
        let has_addresses = self.lists().has_addresses();
        self.nodes.lists_have_addresses = has_addresses;
        for record in decommissioned {
            if has_addresses || self.lists().admission(&record.id, &[]) != Admission::Admitted {
                self.list_as_decommissioned(record);
            } else {
                self.journal.write(Record::NodeForgotten(record.id));
            }
        }
        for id in self.members() {
            let is_excluded = matches!(self.lists().admission(&id, &[]), Admission::Excluded(_));
            if is_excluded || !has_addresses {
                self.turn_away(&id, &[]);
            }
            self.set_drain_timer(&id);
        }
        // As in Apache, an excluded host that has no node is reported too.
        let known = self.nodes.all.keys().cloned().chain(self.members());
        let known = BTreeSet::from_iter(known.flat_map(|id| ListedNode::all_for(&id, &[])));
        let unseen = self.lists().excluded.keys().filter(|entry| !known.contains(entry));
        for id in Vec::from_iter(unseen.map(ListedNode::id).filter(|id| is_host(&id.host))) {
            self.list_as_decommissioned(NodeRecord::new(id, String::new()));
        }
    }

    /// Acts on what the lists say of a node that is gone.
    pub(super) fn review_gone(&mut self, id: &NodeId) {
        let Some(node) = self.nodes.all.get_mut(id) else { return };
        let rules = &self.config.membership;
        let admission = rules.lists.admission(id, &node.addresses);
        if admission == Admission::Admitted {
            node.dismissal = None;
        }
        let is_untracked = match admission {
            Admission::Admitted => rules.lists.included.is_empty() && rules.forgets_without_list,
            Admission::Excluded(_) => false,
            Admission::NotIncluded => true,
        };
        let timer = Timer::Untracked(id.clone());
        match is_untracked {
            true => self.timers.set_by(timer, self.now.steady + rules.untracked_expiry),
            false => self.timers.cancel(timer),
        }
    }

    /// Stops reporting a node, unless it has come back.
    pub(crate) fn forget_gone(&mut self, id: &NodeId) {
        self.timers.cancel(Timer::Untracked(id.clone()));
        let Some(node) = self.nodes.all.get(id).filter(|node| node.link.is_none()) else { return };
        if node.view.report.state == NodeState::Decommissioned {
            self.journal.write(Record::NodeForgotten(id.clone()));
        }
        self.nodes.remove(id);
    }

    /// The nodes that are registered, and those of the last run that are waited for.
    pub(super) fn members(&self) -> Vec<NodeId> {
        self.member_records().map(|record| record.id.clone()).collect()
    }

    pub(super) fn member_records(&self) -> impl Iterator<Item = &NodeRecord> {
        let links = self.nodes.all.values().filter_map(|node| node.link.as_deref());
        links.map(|link| &link.record).chain(self.recovery.awaited_records())
    }

    /// A member's record. After a change, call [`Self::store_node`].
    pub(super) fn node_record(&mut self, id: &NodeId) -> Option<&mut NodeRecord> {
        match self.nodes.link(id) {
            Some(link) => Some(&mut link.record),
            None => self.recovery.awaited_record(id),
        }
    }

    pub(super) fn store_node(&mut self, id: &NodeId) {
        let Some(record) = self.node_record(id).cloned() else { return };
        let stored_in = self.journal.write(Record::Node(record));
        // The node must not act on a change that a crash could take back.
        self.hold_orders(id, stored_in);
    }

    fn lists(&self) -> &NodeLists {
        &self.config.membership.lists
    }
}
