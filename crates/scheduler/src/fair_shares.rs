//! The fair scheduler's shares: each parent's is spread over its children by weight, between their
//! minimums and their maximums. They decide headroom, the masters' share and preemption. The order
//! of the line does not need them.

use ironwool_model::QueueOrder;

use crate::amount::Amount;
use crate::partitions::Line;
use crate::{QueueKey, Scheduler};

const BISECTIONS: usize = 64;

/// One child's claim to one resource type.
struct Claim {
    weight: f64,
    minimum: f64,
    maximum: f64,
}

impl Claim {
    /// What it gets when a weight of 1 gets `level`.
    fn at(&self, level: f64) -> f64 {
        (self.weight * level).max(self.minimum).min(self.maximum)
    }
}

impl Scheduler {
    pub(crate) fn share_partition(&mut self, line: Line) {
        let total = *self.total(line);
        let root = &mut self.queues[self.root].accounts[line];
        (root.guaranteed, root.steady_share) = (total, total);
        let parents = self.subtree(self.root).filter(|queue| !self.children(*queue).is_empty());
        for parent in parents.collect::<Vec<_>>() {
            let children = self.children(parent).to_vec();
            let whole = self.queues[parent].accounts[line].steady_share;
            for (child, share) in children.iter().zip(self.spread(parent, line, whole, &children)) {
                let account = &mut self.queues[*child].accounts[line];
                (account.steady_share, account.guaranteed) = (share, Amount::ZERO);
            }
            self.share_among_children(parent, line);
        }
    }

    /// Spreads the share of `top` anew, after a queue below it has begun or ceased to have
    /// applications that may run.
    pub(crate) fn share_among_active(&mut self, top: QueueKey, line: Line) {
        let mut changed = vec![top];
        while let Some(queue) = changed.pop() {
            self.note_masters_limit_changed(queue);
            changed.append(&mut self.share_among_children(queue, line));
        }
    }

    /// Gives the children whose share has changed.
    fn share_among_children(&mut self, parent: QueueKey, line: Line) -> Vec<QueueKey> {
        let (active, idle): (Vec<_>, Vec<_>) =
            self.children(parent).iter().partition(|child| self.queues[**child].runnable > 0);
        let shares = self.spread(parent, line, self.guaranteed(parent, line), &active);
        let nothing = idle.into_iter().map(|child| (child, Amount::ZERO));
        let changes = |(child, share): (QueueKey, Amount)| {
            let old = std::mem::replace(&mut self.queues[child].accounts[line].guaranteed, share);
            (old != share).then_some(child)
        };
        active.into_iter().zip(shares).chain(nothing).filter_map(changes).collect()
    }

    /// The shares of `children`. Only a parent that orders by the dominant resource shares out
    /// more than memory.
    fn spread(
        &self,
        parent: QueueKey,
        line: Line,
        whole: Amount,
        children: &[QueueKey],
    ) -> Vec<Amount> {
        let dominant = self.queues[parent].definition.order == QueueOrder::Dominant;
        let mut shares = vec![Amount::ZERO; children.len()];
        for slot in 0..if dominant { self.measure.counted() } else { 1 } {
            let claim = |child: &QueueKey| Claim {
                weight: self.queues[*child].weight,
                minimum: self.queues[*child].minimum.get(slot) as f64,
                maximum: self.maximum(*child, line).get(slot) as f64,
            };
            let claims = Vec::from_iter(children.iter().map(claim));
            let level = level(&claims, whole.get(slot) as f64);
            for (share, claim) in shares.iter_mut().zip(&claims) {
                share.set(slot, (claim.at(level) + 1e-6) as i64);
            }
        }
        shares
    }
}

/// The lowest level at which the claims use up `whole`, or at which all have their maximum.
fn level(claims: &[Claim], whole: f64) -> f64 {
    if claims.is_empty() {
        return 0.0;
    }
    let weighted = claims.iter().filter(|claim| claim.weight > 0.0);
    let mut high = weighted.map(|claim| claim.maximum / claim.weight).fold(0.0, f64::max);
    let mut low = 0.0;
    for _ in 0..BISECTIONS {
        let middle = (low + high) / 2.0;
        if claims.iter().map(|claim| claim.at(middle)).sum::<f64>() < whole {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}
