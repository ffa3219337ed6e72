//! A node that the operator excludes gets no grant, and leaves no sooner than it was told to.

use ironwool_model::{DrainLimit, NodeId};
use ironwool_rm_core::{Departure, Drain, NodeRecord, Record};

use super::Witness;
use crate::Invariant;
use crate::world::{Clock, Millis, World};

/// The most that two clocks differ by.
const SKEW: Millis = 1_000;

/// What the present leader has been told about the operator's node.
#[derive(Clone, Copy, Default)]
pub(super) struct Exclusion {
    /// When its drain began.
    began: Option<Millis>,
    /// Until when it may keep its work.
    grace_ends: Millis,
}

impl Witness {
    pub(crate) fn is_excluding(&self) -> bool {
        self.term.exclusion.is_some()
    }

    pub(crate) fn end_grace(&mut self) {
        self.term.exclusion = self.term.exclusion.map(|_| Exclusion::default());
    }
}

impl World {
    /// The leader is about to act on the exclude file as it is now.
    pub(crate) fn witness_refresh(&mut self, departure: Departure) {
        let began = self.witness.term.exclusion.and_then(|it| it.began).unwrap_or(self.now);
        self.witness.term.exclusion = self.is_in_exclude_file().then(|| match departure {
            Departure::Graceful(limit) => draining(began, limit.unwrap_or_default()),
            Departure::AtOnce => Exclusion::default(),
        });
    }

    /// A new leader reads the file, and goes on with a drain that is stored.
    pub(super) fn check_drain_in_core(&mut self, manager: usize) {
        let stored = self.store.records().find_map(|record| match record {
            Record::Node(NodeRecord { id, drain: Some(drain), .. }) => Some((id.clone(), *drain)),
            _ => None,
        });
        let Some(term) = self.managers[manager].term.as_ref().filter(|_| self.is_in_exclude_file())
        else {
            return;
        };
        let in_core = term.core.inspect().decommissioning_nodes();
        self.witness.term.exclusion = Some(Exclusion::default());
        if let Some((id, Drain { began, limit })) = stored {
            self.count("drains that outlived a leader");
            let began = began.0 - Clock::default().read(0).wall.0;
            self.witness.term.exclusion = Some(draining(began, limit));
            if !in_core.contains(&id) {
                self.violate(Invariant::Acknowledged, format!("a new leader ends {id}'s drain"));
            }
        }
    }

    pub(super) fn is_excluded(&self, node: usize) -> bool {
        node == self.operated_node() && self.witness.is_excluding()
    }

    pub(super) fn check_decommission(&mut self, id: &NodeId) {
        let node = self.site.node_index(id);
        let Some(exclusion) = self.witness.term.exclusion.filter(|_| self.is_excluded(node)) else {
            return self
                .violate(Invariant::Ownership, format!("{id} is dismissed without a cause"));
        };
        if self.now < exclusion.grace_ends {
            self.count("nodes that left when their work was done");
            let is_cut_off =
                |id: &&_| self.is_undisturbed(node, **id) && !self.may_be_given_up(**id);
            if let Some(container) = self.witness.term.just_unbooked.iter().find(is_cut_off) {
                self.violate(
                    Invariant::Ownership,
                    format!("{id} leaves while it runs {container}"),
                );
            }
        } else {
            self.count("nodes that had to leave");
        }
        self.witness.nodes[node].lost = Some(self.now);
    }

    fn is_in_exclude_file(&self) -> bool {
        !self.site.manager.membership.lists.excluded.is_empty()
    }
}

fn draining(began: Millis, limit: DrainLimit) -> Exclusion {
    let grace_ends = match limit {
        DrainLimit::Seconds(seconds) => began + Millis::from(seconds) * 1000 - SKEW,
        DrainLimit::Unlimited => Millis::MAX,
    };
    Exclusion { began: Some(began), grace_ends }
}
