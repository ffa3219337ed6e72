//! Keeps a stream of small containers from starving a large one.
//!
//! When a size has found no room for a while, the next ask of that size whose turn comes closes a
//! node to all others until enough has been freed there. The hold runs out, in case the node's
//! containers never end or are waiting for the very asks that it keeps out.

use std::time::Duration;

use ironwool_model::Timestamp;

use crate::sizes::Size;
use crate::{AskKey, NodeKey, Scheduler, SizeKey};

/// How long a size goes without room before it holds a node, and again after a hold runs out.
/// A queue that saves up and a gang that gathers keep to the same times.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// How long the first hold lasts. Each that runs out doubles the next.
const FIRST_HOLD: Duration = Duration::from_secs(30);
const MAX_DOUBLINGS: u32 = 5;
/// How many of the emptiest nodes are considered.
const CANDIDATES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hold {
    pub(crate) node: NodeKey,
    pub(crate) until: Timestamp,
}

pub(crate) fn hold_time(lapses: u32) -> Duration {
    FIRST_HOLD * (1 << lapses.min(MAX_DOUBLINGS))
}

impl Size {
    /// Borrowers have no claim to a node.
    pub(crate) fn is_starving(&self, now: Timestamp) -> bool {
        !self.line.lends && self.short_since.is_some_and(|since| now.since(since) >= PATIENCE)
    }
}

impl Scheduler {
    /// Holds a node for an ask that found no room, if its size is starving. Only a node with free
    /// room is taken: that this ask's turn has come shows that none before it can use that room.
    pub(crate) fn consider_hold(&mut self, key: AskKey) {
        let ask = &self.asks[key];
        let (size_key, size) = (ask.size, &self.sizes[ask.size]);
        if !size.is_starving(self.now) || self.holds.contains_key(&size_key) {
            return;
        }
        let with_any_room = self.cluster.with_room(size.line.partition, self.measure.minimum);
        let found = with_any_room.take(CANDIDATES).find(|key| {
            let node = &self.cluster.nodes[*key];
            // Masters stay until their work is done, so their room is not worth waiting for.
            self.measure.fits(&size.amount, &(node.capacity - node.masters))
                && self.locality(ask, *key).is_some()
        });
        let Some(node) = found else { return };
        let until = self.now + hold_time(size.lapsed_holds);
        self.holds.insert(size_key, Hold { node, until });
        self.cluster.update(node, |node| node.held_for = Some(size_key));
        // Or it would start to wait for a nearer node just when this one is ready.
        self.asks[key].passed_over.get_or_insert(self.now);
    }

    pub(crate) fn end_hold(&mut self, size: SizeKey) {
        if let Some(hold) = self.holds.remove(&size) {
            self.cluster.update(hold.node, |node| node.held_for = None);
            self.offer_room(hold.node);
        }
    }

    /// Ends the holds that have run out or that nothing in line needs. Says whether there were any.
    pub(crate) fn end_stale_holds(&mut self) -> bool {
        let in_line = |key: &SizeKey| {
            let root = &self.queues[self.root];
            self.sizes
                .all
                .get(*key)
                .is_some_and(|size| root.accounts[size.line].demand.contains_key(key))
        };
        let stale = |(size, hold): (&SizeKey, &Hold)| {
            let lapsed = hold.until <= self.now;
            (lapsed || !in_line(size)).then_some((*size, lapsed))
        };
        let stale: Vec<_> = self.holds.iter().filter_map(stale).collect();
        for &(key, lapsed) in &stale {
            if let Some(size) = self.sizes.all.get_mut(key).filter(|_| lapsed) {
                size.short_since = Some(self.now);
                size.lapsed_holds = size.lapsed_holds.saturating_add(1);
            }
            self.end_hold(key);
        }
        !stale.is_empty()
    }
}
