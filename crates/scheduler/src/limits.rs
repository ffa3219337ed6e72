//! How much a queue, a user and their masters may have. The formulas are those of Apache's
//! CapacityScheduler, because sites have tuned their files to them.

use crate::amount::Amount;
use crate::{QueueKey, Scheduler, UserKey};

/// Which setting decides a user limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserBound {
    /// `user-limit-factor`: a multiple of the queue's guarantee.
    Factor,
    /// `minimum-user-limit-percent`: the queue is shared with other users who wait.
    Sharing,
    /// `maximum-capacity`, where no factor applies.
    QueueMaximum,
}

impl Scheduler {
    pub(crate) fn guaranteed(&self, queue: QueueKey) -> Amount {
        self.cluster.total.scaled(self.queues[queue].absolute_capacity)
    }

    pub(crate) fn maximum(&self, queue: QueueKey) -> Amount {
        self.cluster.total.scaled(self.queues[queue].absolute_maximum)
    }

    /// Whether the queue's maximum can bind before the nodes are full.
    pub(crate) fn is_capped(&self, queue: QueueKey) -> bool {
        self.queues[queue].absolute_maximum < 1.0
    }

    /// What is left under the queue's own maximum.
    pub(crate) fn room(&self, queue: QueueKey) -> Amount {
        if !self.is_capped(queue) {
            return Amount::UNLIMITED;
        }
        self.maximum(queue) - self.queues[queue].used.amount
    }

    /// What the queue could have now, given what the others have.
    pub(crate) fn reachable(&self, queue: QueueKey) -> Amount {
        let left = |queue| self.maximum(queue) - self.queues[queue].used.amount;
        let left = self.lineage(queue).map(left).fold(Amount::UNLIMITED, Amount::meet);
        self.measure.round_down((left + self.queues[queue].used.amount).join(Amount::ZERO))
    }

    /// A user is served while it has no more than this, so it may end up one container above.
    pub(crate) fn user_limit(&self, leaf: QueueKey) -> (Amount, UserBound) {
        let (queue, measure, total) = (&self.queues[leaf], &self.measure, &self.cluster.total);
        let weight = |amount: &Amount| measure.weight(amount, total);
        let promised = self.guaranteed(leaf);
        let guaranteed = measure.heavier(promised, measure.minimum, total);
        let used = queue.used.amount;
        let current =
            if weight(&used) < weight(&guaranteed) { guaranteed } else { used + measure.minimum };

        let contested = queue.tenants.active_used + measure.minimum;
        let even_split = match queue.tenants.active_users {
            0 => Amount::ZERO,
            users => contested.scaled_up(1.0 / f64::from(users)),
        };
        let least = current.scaled_up(queue.definition.minimum_user_share);
        let shared = measure.heavier(even_split, least, total);

        let (cap, bound) = match queue.definition.user_limit_factor {
            Some(factor) if promised != Amount::ZERO => {
                (guaranteed.scaled(factor), UserBound::Factor)
            }
            _ => (measure.round_down(self.maximum(leaf)), UserBound::QueueMaximum),
        };
        if weight(&shared) < weight(&cap) {
            (measure.round_up(shared), UserBound::Sharing)
        } else {
            (measure.round_up(cap), bound)
        }
    }

    pub(crate) fn is_over_limit(&self, user: UserKey) -> bool {
        let (user, total) = (&self.users[user], &self.cluster.total);
        let (limit, _) = self.user_limit(user.queue);
        self.measure.weight(&user.used, total) > self.measure.weight(&limit, total)
    }

    /// What a leaf's masters may have together. It is larger while the queue could borrow.
    pub(crate) fn masters_limit(&self, leaf: QueueKey) -> Amount {
        let (guaranteed, reachable) = (self.guaranteed(leaf), self.reachable(leaf));
        let base = if self.measure.fits(&guaranteed, &reachable) { reachable } else { guaranteed };
        self.measure.round_up(base.scaled_up(self.queues[leaf].definition.masters_share))
    }

    /// What one user's masters may have together.
    pub(crate) fn user_masters_limit(&self, leaf: QueueKey) -> Amount {
        let queue = &self.queues[leaf];
        let even_split = 1.0 / f64::from(queue.tenants.active_users.max(1));
        let user_share = queue.definition.minimum_user_share.max(even_split).min(1.0);
        let part = queue.definition.user_limit_factor.map_or(1.0, |factor| factor * user_share);
        let share = queue.definition.masters_share * part;
        self.measure.round_up(self.guaranteed(leaf).scaled_up(share))
    }

    /// How many applications a leaf may hold, and how many of them may be one user's.
    pub(crate) fn application_limits(&self, leaf: QueueKey) -> (u32, u32) {
        let Self { queues, rules, .. } = self;
        let scale = |count: u32, share: f64| (f64::from(count) * share + 1e-6) as u32;
        let definition = &queues[leaf].definition;
        let by_share = scale(rules.maximum_applications, queues[leaf].absolute_capacity);
        let all = definition.maximum_applications.unwrap_or(by_share);
        let per_user = |factor| scale(all, definition.minimum_user_share * factor).min(all);
        (all, definition.user_limit_factor.map_or(all, per_user))
    }
}
