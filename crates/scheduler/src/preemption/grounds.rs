//! Who may take room from whom.
//!
//! On every ground, the taker stays within some share, and the victim is above that same share
//! or has a lower priority. So room that was taken is never taken back on the same ground, and
//! preemption comes to rest.

use std::time::Duration;

use ironwool_model::QueueOrder;

use super::round::Round;
use crate::allocations::Allocation;
use crate::amount::Amount;
use crate::{AppKey, AskKey, QueueKey, UserKey};

/// Why a container may take the room of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ground {
    /// It asks for a shared partition, in which others have only borrowed.
    Borrowed,
    /// Its queue is below its guaranteed capacity.
    Guarantee,
    /// Its queue is below its part of what other queues do not want.
    Balance,
    /// Its queue has long been below its minimum resources.
    Minimum,
    /// Its queue has long been below its threshold of the fair share.
    FairShare,
    /// Its user is below its share of the queue.
    UserShare,
    /// Its application has a higher priority.
    Priority,
    /// Its application is below its share of a queue that orders fairly.
    EvenShare,
}

impl Ground {
    pub(super) fn is_within_queue(self) -> bool {
        matches!(self, Self::UserShare | Self::Priority | Self::EvenShare)
    }
}

/// Somebody who has room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Party {
    Queue(QueueKey),
    User(UserKey),
    App(AppKey),
}

/// One container that has a ground.
#[derive(Clone, Copy, Debug)]
pub(super) struct Want {
    pub(super) ask: AskKey,
    pub(super) app: AppKey,
    pub(super) user: UserKey,
    pub(super) leaf: QueueKey,
    pub(super) size: Amount,
    pub(super) ground: Ground,
}

impl Round<'_> {
    fn is_fair(&self) -> bool {
        self.scheduler.is_fair()
    }

    fn lends(&self) -> bool {
        self.scheduler.cluster.partitions[self.line.partition].shared
    }

    pub(super) fn is_borrowed(&self, allocation: &Allocation) -> bool {
        allocation.borrowed && self.lends()
    }

    /// How many times its guarantee, or its fair share, `amount` is.
    pub(super) fn load(&self, queue: QueueKey, amount: Amount) -> f64 {
        self.ratio(queue, amount, self.scheduler.guaranteed(queue, self.line))
    }

    /// Compares as the queue does. A type of which the share names none does not count.
    fn ratio(&self, queue: QueueKey, amount: Amount, share: Amount) -> f64 {
        let measure = &self.scheduler.measure;
        match self.scheduler.queues[queue].definition.order {
            _ if amount.memory() <= 0 => 0.0,
            _ if share.memory() <= 0 => f64::INFINITY,
            _ if !self.is_fair() => measure.share(&amount, &share),
            QueueOrder::Dominant => {
                measure.share(&amount, &self.total) / measure.share(&share, &self.total)
            }
            _ => amount.memory() as f64 / share.memory() as f64,
        }
    }

    /// Notes who is below a share that has a timeout, and since when.
    pub(super) fn note_starvation(&mut self) {
        if !self.is_fair() {
            return;
        }
        for leaf in self.waiting_leaves() {
            let mut parties =
                Vec::from([Ground::Minimum, Ground::FairShare].map(|it| (Party::Queue(leaf), it)));
            if self.shares_evenly(leaf) {
                self.count_holdings(leaf);
                let apps = self.holdings[&leaf]
                    .by_application
                    .keys()
                    .filter(|app| self.scheduler.is_waiting(**app));
                parties.extend(apps.map(|app| (Party::App(*app), Ground::EvenShare)));
            }
            for (party, ground) in parties {
                let (timeout, share) = self.timed_share(leaf, ground);
                if timeout.is_some() && self.ratio(leaf, self.has(party), share) < 1.0 {
                    let key = (self.line.partition, party, ground);
                    let since = self.scheduler.preemption.starving.get(&key);
                    self.starving.insert(key, since.copied().unwrap_or(self.scheduler.now));
                }
            }
        }
    }

    /// Under the fair scheduler, how long a party must have been below which share.
    fn timed_share(&self, leaf: QueueKey, ground: Ground) -> (Option<Duration>, Amount) {
        let definition = &self.scheduler.queues[leaf].definition;
        let rules = &definition.preemption;
        let share = match ground {
            Ground::Minimum => {
                let minimum = self.scheduler.measure.amount(&definition.minimum_resources);
                return (rules.minimum_timeout, minimum);
            }
            Ground::EvenShare => self.even_share(leaf),
            _ => self.scheduler.guaranteed(leaf, self.line),
        };
        (rules.fair_share_timeout, share.scaled(rules.fair_share_threshold))
    }

    fn has_starved(&self, party: Party, leaf: QueueKey, ground: Ground, needed: Amount) -> bool {
        let (timeout, share) = self.timed_share(leaf, ground);
        let since = self.starving.get(&(self.line.partition, party, ground));
        since.zip(timeout).is_some_and(|(since, timeout)| *since + timeout <= self.scheduler.now)
            && self.ratio(leaf, self.would_have(party) + needed, share) <= 1.0
    }

    /// The grounds that a leaf's smallest container would have against other queues.
    pub(super) fn grounds_between_queues(&self, leaf: QueueKey) -> Vec<Ground> {
        let least = self.scheduler.measure.minimum;
        let all = [
            Ground::Borrowed,
            Ground::Guarantee,
            Ground::Balance,
            Ground::Minimum,
            Ground::FairShare,
        ];
        all.into_iter().filter(|ground| self.queue_is_entitled(leaf, *ground, least)).collect()
    }

    /// The grounds that a leaf's applications may have against each other.
    pub(super) fn grounds_within(&self, leaf: QueueKey) -> Vec<Ground> {
        let all = [Ground::UserShare, Ground::Priority, Ground::EvenShare];
        all.into_iter().filter(|ground| self.applies_within(leaf, *ground)).collect()
    }

    fn applies_within(&self, leaf: QueueKey, ground: Ground) -> bool {
        let queue = &self.scheduler.queues[leaf];
        match ground {
            Ground::EvenShare => self.shares_evenly(leaf),
            _ if self.is_fair() || !self.preempts_within(leaf) => false,
            Ground::Priority => queue.definition.order == QueueOrder::Fifo,
            _ => queue.definition.minimum_user_share < 1.0 && queue.tenants.users.len() > 1,
        }
    }

    fn shares_evenly(&self, leaf: QueueKey) -> bool {
        let definition = &self.scheduler.queues[leaf].definition;
        definition.order != QueueOrder::Fifo
            && (!self.is_fair() || definition.preemption.fair_share_timeout.is_some())
            && self.preempts_within(leaf)
    }

    fn preempts_within(&self, leaf: QueueKey) -> bool {
        let (queue, used) = (&self.scheduler.queues[leaf], self.has(Party::Queue(leaf)));
        let own = &queue.definition.preemption;
        own.within_queue
            && (own.by_other_queues || !self.is_fair())
            && self.scheduler.queue_applications(leaf).all > 1
            && self.rules.within_queues.is_some_and(|it| self.load(leaf, used) >= it.least_use)
    }

    fn queue_is_entitled(&self, leaf: QueueKey, ground: Ground, needed: Amount) -> bool {
        let then = self.would_have(Party::Queue(leaf)) + needed;
        match ground {
            Ground::Borrowed => self.lends(),
            Ground::Guarantee => !self.is_fair() && self.load(leaf, then) <= 1.0,
            Ground::Balance => {
                self.rules.balancing_notice.is_some() && self.against_balance(leaf, then).is_le()
            }
            Ground::Minimum | Ground::FairShare => {
                self.is_fair() && self.has_starved(Party::Queue(leaf), leaf, ground, needed)
            }
            Ground::UserShare | Ground::Priority | Ground::EvenShare => false,
        }
    }

    /// Whether its ground holds with `needed` more than it would have so far.
    pub(super) fn is_entitled(&self, want: &Want, needed: Amount) -> bool {
        let Want { app, user, leaf, ground, .. } = *want;
        let stays_within =
            |party, share| self.ratio(leaf, self.would_have(party) + needed, share) <= 1.0;
        match ground {
            // Only its own user's containers could lift a user limit.
            _ if !ground.is_within_queue() => {
                self.excess_of(user).is_none() && self.queue_is_entitled(leaf, ground, needed)
            }
            _ if !self.applies_within(leaf, ground) => false,
            Ground::UserShare => stays_within(Party::User(user), self.user_share(user)),
            Ground::EvenShare if self.is_fair() => {
                self.has_starved(Party::App(app), leaf, ground, needed)
            }
            Ground::EvenShare => stays_within(Party::App(app), self.share_among_own(user)),
            _ => true,
        }
    }

    /// What a user would have above the user limit.
    pub(super) fn excess_of(&self, user: UserKey) -> Option<Amount> {
        let (measure, has) = (&self.scheduler.measure, self.would_have(Party::User(user)));
        let leaf = Party::Queue(self.scheduler.users[user].queue);
        let gain = self.would_have(leaf) - self.has(leaf);
        let (limit, _) = self.scheduler.limit_of_user_after(user, self.line, gain);
        let is_over = !self.is_fair()
            && measure.weight(&has, &self.total) > measure.weight(&limit, &self.total);
        is_over.then(|| (has - limit).join(Amount::ZERO))
    }

    /// Whether other queues may take anything from a leaf.
    pub(super) fn is_lender(&self, leaf: QueueKey) -> bool {
        self.load(leaf, self.has(Party::Queue(leaf))) > 1.0 + self.rules.tolerance
    }

    /// Whether this container may go for that want, beside those that are chosen already.
    pub(super) fn may_take(&self, want: &Want, victim: &Allocation) -> bool {
        let scheduler = self.scheduler;
        let (taker, owner) =
            (&scheduler.applications[want.app], &scheduler.applications[victim.app]);
        let leaf = owner.queue;
        let left = |party| self.would_have(party) - victim.size;
        let keeps = |party, share: Amount| {
            share.memory() == 0 || self.ratio(leaf, left(party), share) >= 1.0
        };
        let keeps_user_share = || keeps(Party::User(owner.user), self.user_share(owner.user));
        let priority_first = self.rules.within_queues.is_some_and(|it| it.priority_first);
        if victim.app == want.app || want.ground == Ground::Borrowed && !self.is_borrowed(victim) {
            return false;
        }
        let is_open = match want.ground.is_within_queue() {
            true => leaf == want.leaf,
            false => {
                scheduler.queues[leaf].definition.preemption.by_other_queues
                    && (want.ground == Ground::Borrowed
                        || leaf != want.leaf && self.is_lender(leaf))
            }
        };
        is_open
            && self.is_within_pace(want.ground, leaf)
            && match want.ground {
                Ground::Borrowed => true,
                // A queue may end below its guarantee, or one large container could keep any room.
                Ground::Guarantee => {
                    let is_shared =
                        |queue: &QueueKey| scheduler.lineage(want.leaf).any(|it| it == *queue);
                    let mut own_side =
                        scheduler.lineage(leaf).take_while(|queue| !is_shared(queue));
                    own_side
                        .all(|queue| self.load(queue, self.would_have(Party::Queue(queue))) > 1.0)
                }
                Ground::Balance => {
                    let left = left(Party::Queue(leaf));
                    self.against_balance(leaf, left).is_ge() && self.load(leaf, left) >= 1.0
                }
                Ground::Minimum | Ground::FairShare => {
                    let (_, minimum) = self.timed_share(leaf, Ground::Minimum);
                    keeps(Party::Queue(leaf), scheduler.guaranteed(leaf, self.line).join(minimum))
                }
                Ground::UserShare => {
                    owner.user != want.user
                        && (!priority_first || owner.priority <= taker.priority)
                        && keeps_user_share()
                }
                Ground::Priority => {
                    owner.priority < taker.priority
                        && (priority_first || owner.user == want.user || keeps_user_share())
                }
                Ground::EvenShare if self.is_fair() => {
                    keeps(Party::App(victim.app), self.even_share(leaf))
                }
                Ground::EvenShare => {
                    owner.user == want.user
                        && keeps(Party::App(victim.app), self.share_among_own(want.user))
                }
            }
    }

    pub(super) fn may_take_master(&self, want: &Want, victim: &Allocation) -> bool {
        let path = &self.scheduler.queues[self.scheduler.applications[victim.app].queue].path;
        !want.ground.is_within_queue()
            && *self.rules.takes_masters_by_queue.get(path).unwrap_or(&self.rules.takes_masters)
    }

    /// Whether this round may choose more in a leaf.
    fn is_within_pace(&self, ground: Ground, leaf: QueueKey) -> bool {
        let share = |amount: Amount| self.scheduler.measure.share(&amount, &self.total);
        let (guaranteed, used) =
            (self.scheduler.guaranteed(leaf, self.line), self.has(Party::Queue(leaf)));
        let allowed = match self.rules.within_queues {
            _ if self.is_renewing || ground == Ground::Borrowed => return true,
            Some(rules) if ground.is_within_queue() => {
                rules.share_per_round * share(guaranteed.join(self.scheduler.measure.minimum))
            }
            _ => self.rules.excess_per_round * share(used - guaranteed),
        };
        share(self.newly_chosen.get(&leaf).copied().unwrap_or_default()) < allowed
    }

    /// A user's part of its leaf, among all users who have or want room. The user limit counts
    /// only those who wait, and so would change with every request.
    fn user_share(&self, user: UserKey) -> Amount {
        let leaf = self.scheduler.users[user].queue;
        let even = 1.0 / self.holdings[&leaf].weights.max(f64::MIN_POSITIVE);
        let part = self.scheduler.queues[leaf].definition.minimum_user_share.max(even);
        self.has(Party::Queue(leaf)).scaled((part * self.weight_of(user)).min(1.0))
    }

    pub(super) fn weight_of(&self, user: UserKey) -> f64 {
        self.scheduler.users[user].factor()
    }

    /// Under the fair scheduler, an application's part of its leaf.
    fn even_share(&self, leaf: QueueKey) -> Amount {
        let whole = self.has(Party::Queue(leaf)).join(self.scheduler.guaranteed(leaf, self.line));
        whole.scaled(1.0 / self.holdings[&leaf].by_application.len().max(1) as f64)
    }

    /// Under the capacity scheduler, an application's part of what its user has.
    fn share_among_own(&self, user: UserKey) -> Amount {
        let counts = &self.holdings[&self.scheduler.users[user].queue].applications_by_user;
        self.has(Party::User(user)).scaled(1.0 / f64::from(*counts.get(&user).unwrap_or(&1)))
    }
}
