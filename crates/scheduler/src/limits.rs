//! How much a queue, a user and their masters may have. The formulas are those of Apache's
//! schedulers, because sites have tuned their files to them.

use ironwool_model::{MEMORY, Portion, SchedulerKind};

use crate::amount::Amount;
use crate::partitions::{Line, PartitionKey};
use crate::users::{ORDINARY_WEIGHT, User};
use crate::{AskKey, QueueKey, Scheduler, UserKey};

/// Which setting decides a user limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UserBound {
    /// `user-limit-factor`: a multiple of the queue's guarantee.
    Factor,
    /// `minimum-user-limit-percent`: the queue is shared with other users who wait.
    Sharing,
    /// `maximum-capacity`, where no factor applies.
    QueueMaximum,
}

impl Scheduler {
    pub(crate) fn is_fair(&self) -> bool {
        self.rules.kind == SchedulerKind::Fair
    }

    /// Under the fair scheduler this is the queue's present share. Below a parent that shares out
    /// memory alone, that has none of the other types.
    pub(crate) fn guaranteed(&self, queue: QueueKey, line: Line) -> Amount {
        self.queues[queue].accounts[line].guaranteed
    }

    pub(crate) fn maximum(&self, queue: QueueKey, line: Line) -> Amount {
        self.queues[queue].accounts[line].maximum
    }

    pub(crate) fn used(&self, queue: QueueKey, line: Line) -> Amount {
        self.queues[queue].accounts[line].used.amount
    }

    /// Whether the queue's maximum can bind before its parent's does, or before the nodes are full.
    pub(crate) fn is_capped(&self, queue: QueueKey, line: Line) -> bool {
        self.queues[queue].accounts[line].capped
    }

    /// What is left under the queue's own maximum.
    pub(crate) fn room(&self, queue: QueueKey, line: Line) -> Amount {
        let account = &self.queues[queue].accounts[line];
        if account.capped { account.maximum - account.used.amount } else { Amount::UNLIMITED }
    }

    /// What the queue could have now, given what the others have.
    pub(crate) fn reachable(&self, queue: QueueKey, line: Line) -> Amount {
        let left = |queue| self.maximum(queue, line) - self.used(queue, line);
        let left = self.lineage(queue).map(left).fold(Amount::UNLIMITED, Amount::meet);
        self.measure.round_down((left + self.used(queue, line)).join(Amount::ZERO))
    }

    /// The limit of a user whose weight is 1. A user is served while it has no more than its
    /// limit, so it may end up one container above.
    pub(crate) fn user_limit(&self, leaf: QueueKey, line: Line) -> (Amount, UserBound) {
        self.user_limit_after(leaf, line, Amount::ZERO)
    }

    /// The same, once the users who wait have gained or lost this much. It moves with what they have.
    fn user_limit_after(&self, leaf: QueueKey, line: Line, gain: Amount) -> (Amount, UserBound) {
        let (queue, measure, total) = (&self.queues[leaf], &self.measure, self.total(line));
        let account = &queue.accounts[line];
        if self.is_fair() {
            return (account.maximum, UserBound::QueueMaximum);
        }
        let weight = |amount: &Amount| measure.weight(amount, total);
        let guaranteed = measure.heavier(account.guaranteed, measure.minimum, total);
        let used = (account.used.amount + gain).join(Amount::ZERO);
        let current =
            if weight(&used) < weight(&guaranteed) { guaranteed } else { used + measure.minimum };

        let contested = (account.active_used + gain).join(Amount::ZERO) + measure.minimum;
        let even_split = match queue.tenants.active_weight {
            0 => Amount::ZERO,
            weights => contested.scaled_up(ORDINARY_WEIGHT as f64 / weights as f64),
        };
        let least = current.scaled_up(queue.definition.minimum_user_share);
        let shared = measure.heavier(even_split, least, total);

        let (cap, bound) = self.user_cap(leaf, line);
        if weight(&shared) < weight(&cap) {
            (measure.round_up(shared), UserBound::Sharing)
        } else {
            (measure.round_up(cap), bound)
        }
    }

    /// The limit of this user, with its weight.
    pub(crate) fn limit_of_user(&self, user: UserKey, line: Line) -> (Amount, UserBound) {
        self.limit_of_user_after(user, line, Amount::ZERO)
    }

    pub(crate) fn limit_of_user_after(
        &self,
        user: UserKey,
        line: Line,
        gain: Amount,
    ) -> (Amount, UserBound) {
        let user = &self.users[user];
        let (limit, bound) = self.user_limit_after(user.queue, line, gain);
        match user.weight {
            ORDINARY_WEIGHT => (limit, bound),
            _ => (self.measure.round_down(limit.scaled(user.factor())), bound),
        }
    }

    /// What bounds the user limit, however few users there are.
    fn user_cap(&self, leaf: QueueKey, line: Line) -> (Amount, UserBound) {
        let (queue, measure) = (&self.queues[leaf], &self.measure);
        let account = &queue.accounts[line];
        match queue.definition.user_limit_factor {
            Some(factor) if account.guaranteed != Amount::ZERO && !line.lends => {
                let guaranteed =
                    measure.heavier(account.guaranteed, measure.minimum, self.total(line));
                (guaranteed.scaled(factor), UserBound::Factor)
            }
            _ => (measure.round_down(account.maximum), UserBound::QueueMaximum),
        }
    }

    /// Two dominant shares between which [`Self::user_limit`] lies, whatever the users do.
    pub(crate) fn user_limit_range(&self, leaf: QueueKey, line: Line) -> (f64, f64) {
        let share = |amount: &Amount| self.measure.share(amount, self.total(line));
        let cap = share(&self.user_cap(leaf, line).0);
        let least =
            share(&self.guaranteed(leaf, line)) * self.queues[leaf].definition.minimum_user_share;
        let rounding = share(&self.measure.round_up(Amount::ONE));
        (least.min(cap) * (1.0 - 1e-6), (cap + rounding) * (1.0 + 1e-6))
    }

    pub(crate) fn is_over_limit(&self, user: UserKey, line: Line) -> bool {
        if self.is_fair() {
            return false;
        }
        let (leaf, load) = (self.users[user].queue, self.user_load(user, line));
        let (least, _) = self.queues[leaf].accounts[line].user_limit_range;
        load.shares().0 >= least
            && load > self.measure.weight(&self.user_limit(leaf, line).0, self.total(line))
    }

    /// Whether the queues' maximums and the user limit let an ask have one more container.
    pub(crate) fn limits_allow(&self, key: AskKey) -> bool {
        let ask = &self.asks[key];
        let (application, size) = (&self.applications[ask.app], &self.sizes[ask.size]);
        let has_room = |queue| self.measure.fits(&size.amount, &self.room(queue, size.line));
        self.lineage(application.queue).all(has_room)
            && !self.is_over_limit(application.user, size.line)
    }

    pub(crate) fn masters_share(&self, leaf: QueueKey, partition: PartitionKey) -> f64 {
        let definition = &self.queues[leaf].definition;
        let stated = definition.label_capacities.get(self.label(partition));
        stated.and_then(|stated| stated.masters_share).unwrap_or(definition.masters_share)
    }

    /// What a leaf's masters may have together.
    pub(crate) fn masters_limit(&self, leaf: QueueKey, line: Line) -> Amount {
        let share = self.masters_share(leaf, line.partition);
        if share.is_infinite() {
            return Amount::UNLIMITED;
        }
        let limit = self.masters_base(leaf, line).scaled_up(share);
        if self.is_fair() { limit } else { self.measure.round_up(limit) }
    }

    /// The amount of which the masters have their share. It is larger while the cluster has room.
    fn masters_base(&self, leaf: QueueKey, line: Line) -> Amount {
        let guaranteed = self.guaranteed(leaf, line);
        if self.is_fair() {
            // Apache asks only once a node has room for the master, so something is always free.
            let free = (*self.total(line) - self.used(self.root, line)).join(Amount::ONE);
            return guaranteed.or(free.meet(self.maximum(leaf, line)));
        }
        let reachable = self.reachable(leaf, line);
        let borrows = line == Line::DEFAULT && self.measure.fits(&guaranteed, &reachable);
        if borrows { reachable } else { guaranteed }
    }

    /// Whether the masters' limit would be higher if other queues used less.
    pub(crate) fn masters_limit_could_rise(&self, leaf: QueueKey, line: Line) -> bool {
        let (base, maximum) = (self.masters_base(leaf, line), self.maximum(leaf, line));
        match self.rules.kind {
            SchedulerKind::Fair => base != self.guaranteed(leaf, line).or(maximum),
            SchedulerKind::Capacity => {
                line == Line::DEFAULT && base != self.measure.round_down(maximum)
            }
        }
    }

    /// What one user's masters may have together. `None` stands for a user whose weight is 1.
    pub(crate) fn user_masters_limit(
        &self,
        leaf: QueueKey,
        line: Line,
        user: Option<&User>,
    ) -> Amount {
        let (queue, share) = (&self.queues[leaf], self.masters_share(leaf, line.partition));
        if self.is_fair() || share.is_infinite() {
            return Amount::UNLIMITED;
        }
        let even_split = 1.0 / f64::from(queue.tenants.active_users.max(1));
        let ordinary = queue.definition.minimum_user_share.max(even_split);
        let user_share = (ordinary * user.map_or(1.0, User::factor)).min(1.0);
        let part = queue.definition.user_limit_factor.map_or(1.0, |factor| factor * user_share);
        self.measure.round_up(self.guaranteed(leaf, line).scaled_up(share * part))
    }

    /// Whether a user's masters could have more if fewer users waited.
    pub(crate) fn user_masters_limit_could_rise(&self, user: UserKey) -> bool {
        let (user, queue) = (&self.users[user], &self.queues[self.users[user].queue]);
        let scales = queue.definition.user_limit_factor.is_some() && user.weight > 0;
        scales && queue.definition.minimum_user_share < 1.0
    }

    /// How many applications a leaf may hold, and how many of them may be one user's.
    pub(crate) fn application_limits(&self, leaf: QueueKey) -> (u32, u32) {
        let definition = &self.queues[leaf].definition;
        if self.is_fair() || definition.rationed {
            return (u32::MAX, u32::MAX);
        }
        let scale = |count: u32, share: f64| (f64::from(count) * share + 1e-6) as u32;
        let by_share = || scale(self.rules.maximum_applications, self.share_of_applications(leaf));
        let all = definition.maximum_applications.unwrap_or_else(by_share);
        let per_user = |factor| scale(all, definition.minimum_user_share * factor).min(all);
        (all, definition.user_limit_factor.map_or(all, per_user))
    }

    /// A leaf's largest share of any partition. What share an amount is cannot be told until there
    /// are nodes, and that must not turn applications away.
    fn share_of_applications(&self, leaf: QueueKey) -> f64 {
        let share = |partition: PartitionKey| {
            let line = partition.line();
            let is_amount = |queue| {
                matches!(self.stated(queue, partition).0.of(MEMORY), Portion::Absolute(1..))
            };
            if self.total(line).memory() == 0 && self.lineage(leaf).any(is_amount) {
                return 1.0;
            }
            self.queues[leaf].accounts[line].absolute_capacity
        };
        self.cluster.declared_partitions().map(share).fold(0.0, f64::max)
    }
}
