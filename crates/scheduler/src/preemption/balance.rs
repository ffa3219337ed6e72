//! Each queue's part of a partition if all room were dealt out anew: first the guarantees, then
//! what is spare in proportion to them, and to nobody more than it wants or may have.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::grounds::Party;
use super::round::Round;
use crate::QueueKey;
use crate::amount::Amount;

/// Shares that differ by less are equal.
const ROUNDING: f64 = 1e-9;

impl Round<'_> {
    /// How `amount` compares with a queue's part.
    pub(super) fn against_balance(&self, queue: QueueKey, amount: Amount) -> Ordering {
        let excess = self.share_of(amount) - self.balance.get_or_init(|| self.deal())[&queue];
        if excess.abs() < ROUNDING { Ordering::Equal } else { excess.total_cmp(&0.0) }
    }

    fn share_of(&self, amount: Amount) -> f64 {
        self.scheduler.measure.share(&amount, &self.total)
    }

    fn deal(&self) -> BTreeMap<QueueKey, f64> {
        let (scheduler, line) = (self.scheduler, self.line);
        let queues = Vec::from_iter(scheduler.subtree(scheduler.root));
        let mut wishes = BTreeMap::new();
        for &queue in queues.iter().rev() {
            let wish = match scheduler.children(queue) {
                [] => self.share_of(
                    self.has(Party::Queue(queue)) + scheduler.pending(queue, line).amount,
                ),
                children => children.iter().map(|child| wishes[child]).sum(),
            };
            wishes.insert(queue, wish.min(self.share_of(scheduler.maximum(queue, line))));
        }
        let mut parts = BTreeMap::from([(scheduler.root, wishes[&scheduler.root])]);
        for queue in queues {
            // A queue without a guarantee gets only what no other wants.
            let weight = |child| self.share_of(scheduler.guaranteed(child, line)).max(ROUNDING);
            let children =
                scheduler.children(queue).iter().map(|it| (*it, weight(*it), wishes[it]));
            let mut children = Vec::from_iter(children);
            children.sort_by(|one, other| (one.2 / one.1).total_cmp(&(other.2 / other.1)));
            let mut left = parts[&queue];
            let mut weights: f64 = children.iter().map(|(_, weight, _)| weight).sum();
            for (child, weight, wish) in children {
                let part = wish.min(left * weight / weights.max(weight));
                parts.insert(child, part);
                (left, weights) = (left - part, weights - weight);
            }
        }
        parts
    }
}
