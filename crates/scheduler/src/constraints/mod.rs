//! Placement constraints, and the tags of containers that they speak of.
//!
//! A constrained ask is an ordinary one whose [`Terms`] rule out nodes. If it finds room only on
//! those, it is parked at the places where its rule could hold. Besides room there, only a change
//! to a node, or to a tag that it names, brings it back.

mod requests;
mod rule;
mod search;
mod tags;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::{NodeAttribute, SchedulingRequest};

pub use requests::{ConstrainedAsk, Ticket};
pub use rule::{ConstraintError, check_constraint};
use rule::{Rule, Watch, attribute_location};
pub(crate) use tags::{TagCounts, Tagging};

use crate::asks::Seat;
use crate::maps::remove_member;
use crate::{AllocationKey, AskKey, NodeKey, Scheduler, work};

/// What a constrained ask has beyond an ordinary one.
#[derive(Debug)]
pub(crate) struct Terms {
    /// As its master sent it, but for the count.
    request: SchedulingRequest,
    rule: Rule,
    /// The rule, as in a placement spec.
    pub(crate) text: String,
    tagging: Option<Arc<Tagging>>,
}

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub(crate) tag_counts: TagCounts,
    pub(crate) tagged: BTreeMap<AllocationKey, Arc<Tagging>>,
    /// All asks that have terms.
    pub(crate) asks: BTreeSet<AskKey>,
    /// Those asks by the changes that could help them.
    pub(crate) watchers: BTreeMap<Watch, BTreeSet<AskKey>>,
    last_serial: u32,
}

impl Scheduler {
    /// Replaces a node's attributes.
    pub fn set_node_attributes(&mut self, node: NodeKey, attributes: &[NodeAttribute]) {
        let locations = attributes.iter().map(|one| attribute_location(&one.key, &one.value));
        if self.cluster.set_attributes(node, locations.collect()) {
            self.reconsider_for(node);
        }
    }

    /// Gives its tags back to a container that [`Self::adopt`] has booked.
    pub fn restore_tags(&mut self, key: AllocationKey, tags: &[String], app_tags: &[String]) {
        let Some(allocation) = self.allocations.get(key) else { return };
        if let Some(tagging) = Tagging::new(self.applications[allocation.app].id, app_tags, tags) {
            self.untag(key);
            self.tag(key, tagging);
        }
    }

    /// A container's tags, in order.
    pub fn allocation_tags(&self, key: AllocationKey) -> Vec<String> {
        let tags = self.constraints.tagged.get(&key).into_iter().flat_map(|tagging| &tagging.tags);
        tags.map(|tag| tag.to_string()).collect()
    }

    /// How many containers on a node have each tag.
    pub fn node_tags(&self, node: NodeKey) -> BTreeMap<String, u32> {
        let mut counts = BTreeMap::new();
        let node = self.cluster.nodes.get(node).filter(|_| !self.constraints.tagged.is_empty());
        let allocations = node.into_iter().flat_map(|node| &node.allocations);
        for tag in allocations.flat_map(|key| self.allocation_tags(*key)) {
            *counts.entry(tag).or_default() += 1;
        }
        counts
    }

    /// Tags a new allocation as its ask's terms say.
    pub(crate) fn tag_by(&mut self, key: AllocationKey, terms: Option<Arc<Terms>>) {
        if let Some(tagging) = terms.and_then(|terms| terms.tagging.clone()) {
            self.tag(key, tagging);
        }
    }

    fn tag(&mut self, key: AllocationKey, tagging: Arc<Tagging>) {
        self.count_tags(self.allocations[key].node, &tagging, true);
        self.constraints.tagged.insert(key, tagging);
    }

    /// Call it while the allocation is still there.
    pub(crate) fn untag(&mut self, key: AllocationKey) {
        if let Some(tagging) = self.constraints.tagged.remove(&key) {
            self.count_tags(self.allocations[key].node, &tagging, false);
        }
    }

    fn count_tags(&mut self, node: NodeKey, tagging: &Tagging, rises: bool) {
        let rack = self.cluster.nodes[node].rack.clone();
        self.constraints.tag_counts.count(tagging, node, &rack, rises);
        let watchers = Watch::of_change(tagging, rises)
            .flat_map(|watch| self.constraints.watchers.get(&watch).into_iter().flatten());
        let helped = watchers.copied().filter(|ask| {
            self.stalled_terms(*ask).is_some_and(|terms| match terms.rule.counts_racks() {
                true => self.cluster.at(&rack).any(|other| self.admits(terms, other)),
                false => self.admits(terms, node),
            })
        });
        Vec::from_iter(helped).into_iter().for_each(|ask| self.unpark(ask));
    }

    /// A node is new or has changed, so the places at which asks are parked may leave it out.
    pub(crate) fn reconsider_for(&mut self, node: NodeKey) {
        let all = self.constraints.asks.iter().copied();
        let helped =
            all.filter(|ask| self.stalled_terms(*ask).is_some_and(|it| self.admits(it, node)));
        Vec::from_iter(helped).into_iter().for_each(|ask| self.unpark(ask));
    }

    /// The terms of an ask that has turned down room, of its own partition or of a shared one.
    fn stalled_terms(&self, key: AskKey) -> Option<&Terms> {
        work::step();
        let ask = &self.asks[key];
        let is_parked = matches!(ask.seat, Seat::Parked { .. });
        ask.terms.as_deref().filter(|_| is_parked || self.choosy_borrowers.contains(&key))
    }

    /// Whether a container may be granted on this node now.
    pub(crate) fn admits(&self, terms: &Terms, node: NodeKey) -> bool {
        terms.rule.holds(&self.constraints.tag_counts, node, &self.cluster.nodes[node])
    }

    fn set_terms(&mut self, key: AskKey, terms: Arc<Terms>) {
        self.drop_terms(key);
        for watch in terms.watches() {
            self.constraints.watchers.entry(watch).or_default().insert(key);
        }
        self.constraints.asks.insert(key);
        self.asks[key].terms = Some(terms);
    }

    pub(crate) fn drop_terms(&mut self, key: AskKey) {
        let Some(terms) = self.asks.get_mut(key).and_then(|ask| ask.terms.take()) else { return };
        for watch in terms.watches() {
            remove_member(&mut self.constraints.watchers, &watch, &key);
        }
        self.constraints.asks.remove(&key);
    }
}

impl Terms {
    pub(crate) fn watches(&self) -> Vec<Watch> {
        self.rule.watches()
    }
}
