//! Claims hold their nodes, are granted when their room is free, and kill when their notice ends.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use ironwool_model::Timestamp;

use super::{Ground, Notice, Taken};
use crate::amount::Amount;
use crate::waiting::Obstacle;
use crate::{AllocationKey, AppKey, AskKey, Grant, NodeKey, Scheduler};

/// The room for one container of an ask.
#[derive(Debug)]
pub(super) struct Claim {
    pub(super) ask: AskKey,
    pub(super) size: Amount,
    pub(super) ground: Ground,
    pub(super) node: NodeKey,
    /// Empty if the victims of earlier claims on its node leave room for this one too.
    pub(super) victims: Vec<(AppKey, AllocationKey)>,
}

impl Scheduler {
    /// A container that was under notice before keeps its deadline.
    pub(super) fn install_claims(&mut self, claims: Vec<Claim>) {
        let old_notices = mem::take(&mut self.preemption.notices);
        let old_claims = mem::take(&mut self.preemption.claims);
        self.preemption.claimants = claims.iter().map(|claim| (claim.ask, claim.node)).collect();
        for claim in claims {
            let fresh = self.now + self.notice_on(claim.ground);
            for victim in &claim.victims {
                let old = old_notices.get(victim).map(|notice| notice.until);
                self.preemption.done.notified.extend(old.is_none().then_some(victim.0));
                let notice = Notice { until: old.unwrap_or(fresh), claim: claim.node };
                self.preemption.notices.insert(*victim, notice);
            }
            self.cluster.update(claim.node, |node| node.is_claimed = true);
            self.preemption.claims.entry(claim.node).or_default().push(claim);
        }
        for node in old_claims.into_keys() {
            if !self.preemption.claims.contains_key(&node) {
                self.reopen(node);
            }
        }
    }

    fn notice_on(&self, ground: Ground) -> Duration {
        let Some(rules) = &self.rules.preemption else { return Duration::ZERO };
        rules.balancing_notice.filter(|_| ground == Ground::Balance).unwrap_or(rules.notice)
    }

    fn reopen(&mut self, node: NodeKey) {
        if self.cluster.nodes.contains_key(node) {
            self.cluster.update(node, |node| node.is_claimed = false);
            self.offer_room(node);
        }
    }

    /// A node with claims has changed.
    pub(crate) fn review_claims(&mut self, node: NodeKey) {
        self.preemption.ripe.insert(node);
    }

    /// An allocation is about to be released.
    pub(crate) fn end_notice(&mut self, key: AllocationKey) {
        if !self.preemption.notices.is_empty()
            && let Some(allocation) = self.allocations.get(key)
            && let Some(notice) = self.preemption.notices.remove(&(allocation.app, key))
        {
            self.review_claims(notice.claim);
        }
    }

    /// Grants the claims whose room has become free. True if any node was looked at.
    pub(crate) fn serve_claims(&mut self, grants: &mut Vec<Grant>) -> bool {
        let any = !self.preemption.ripe.is_empty();
        while let Some(node) = self.preemption.ripe.pop_first() {
            self.settle_node(node, false, grants);
        }
        any
    }

    /// Takes the containers whose notice has run out. The claims must just have been planned.
    pub(super) fn enforce_claims(&mut self, grants: &mut Vec<Grant>) {
        for node in Vec::from_iter(self.preemption.claims.keys().copied()) {
            self.settle_node(node, true, grants);
        }
        let claims = self.preemption.claims.values().flatten();
        let deadlines = claims.filter_map(|claim| self.deadline(claim));
        self.preemption.next_kill = deadlines.filter(|due| *due > self.now).min();
    }

    fn settle_node(&mut self, node: NodeKey, kills: bool, grants: &mut Vec<Grant>) {
        let Some(claims) = self.preemption.claims.remove(&node) else { return };
        let (mut standing, mut spared) = (Vec::new(), Vec::new());
        for mut claim in claims {
            if kills
                && self.stands(&claim)
                && !self.has_its_room(&claim)
                && self.deadline(&claim).is_some_and(|due| due <= self.now)
            {
                self.take_victims(&mut claim);
            }
            if !self.stands(&claim) {
                spared.append(&mut claim.victims);
            } else if self.has_its_room(&claim) {
                self.award(claim.ask, node, grants);
                spared.append(&mut claim.victims);
            } else {
                standing.push(claim);
            }
        }
        // The room that a claim has had may be that of a later one, which now needs its victims.
        if let Some(heir) = standing.first_mut() {
            heir.victims.append(&mut spared);
            self.preemption.claims.insert(node, standing);
        } else {
            spared.iter().for_each(|victim| _ = self.preemption.notices.remove(victim));
            self.reopen(node);
        }
    }

    /// Whether its ask still wants such a container on its node.
    fn stands(&self, claim: &Claim) -> bool {
        self.asks.get(claim.ask).is_some_and(|ask| {
            self.sizes[ask.size].amount == claim.size
                && self.may_claim(claim.ask)
                && self.may_clear(ask, claim.node)
        })
    }

    fn has_its_room(&self, claim: &Claim) -> bool {
        self.measure.fits(&claim.size, &self.cluster.nodes[claim.node].free())
            && self.limits_allow(claim.ask)
    }

    /// When the last of its victims has had its notice. `None` if it has none left.
    fn deadline(&self, claim: &Claim) -> Option<Timestamp> {
        let notices = claim.victims.iter().filter_map(|it| self.preemption.notices.get(it));
        notices.map(|notice| notice.until).max()
    }

    fn take_victims(&mut self, claim: &mut Claim) {
        let why = self.for_whom(claim);
        for (app, allocation) in mem::take(&mut claim.victims) {
            if self.allocations.contains_key(allocation) {
                if !self.is_gathered(allocation) {
                    self.preemption.done.taken.push(Taken { app, allocation, why: why.clone() });
                }
                self.revoke(allocation);
            }
        }
    }

    /// It names no application, since the victim's owner may have no right to view that.
    fn for_whom(&self, claim: &Claim) -> String {
        let queue = &self.queues[self.applications[self.asks[claim.ask].app].queue].path;
        let (who, how) = match claim.ground {
            Ground::Borrowed => ("", "asked for the partition in which this room was borrowed"),
            Ground::Guarantee => ("", "was below its guaranteed capacity"),
            Ground::Balance => ("", "was below its part of the spare capacity"),
            Ground::Minimum => ("", "was below its minimum resources"),
            Ground::FairShare => ("", "was below its fair share"),
            Ground::UserShare => ("another user of ", "was below its share of the queue"),
            Ground::Priority => ("another application in ", "has a higher priority"),
            Ground::EvenShare => ("another application in ", "was below its share of the queue"),
        };
        format!("its room went to {who}queue {queue}, which {how}")
    }

    /// What is being taken back for an ask, if anything is.
    pub(crate) fn preemption_obstacle(&self, key: AskKey) -> Option<Obstacle> {
        let first = NodeKey::from(slotmap::KeyData::from_ffi(0));
        let places = self.preemption.claimants.range((key, first)..);
        let places = places.take_while(|(ask, _)| *ask == key);
        let claims = places.filter_map(|(_, node)| self.preemption.claims.get(node));
        let claims = claims.filter(|claims| claims.iter().any(|claim| claim.ask == key)).flatten();
        let (mut nodes, mut victims) = (BTreeSet::new(), BTreeMap::new());
        for claim in claims.filter(|claim| self.cluster.nodes.contains_key(claim.node)) {
            nodes.insert(self.cluster.nodes[claim.node].id.clone());
            let notices =
                claim.victims.iter().filter_map(|it| self.preemption.notices.get_key_value(it));
            victims.extend(notices.map(|(victim, notice)| (*victim, notice.until)));
        }
        let within = victims.values().max()?.since(self.now);
        Some(Obstacle::Preempting {
            nodes: nodes.into_iter().collect(),
            victims: victims.len(),
            within,
        })
    }

    /// The nodes that are closed for claims.
    pub(crate) fn claimed_nodes(&self) -> impl Iterator<Item = NodeKey> {
        self.preemption.claims.keys().copied()
    }
}
