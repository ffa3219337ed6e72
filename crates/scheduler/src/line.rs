//! The line: whose turn it is.
//!
//! Each user keeps its asks in order, by size. A leaf knows only the first ask of each user and
//! size. Each queue offers its parent the sizes that fit under its maximum, and a parent keeps the
//! children with offers in order. So the next ask is found in one descent, which never meets an
//! ask that its size, its user or its queue rules out.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ironwool_model::ApplicationId;

use crate::amount::{Amount, Tally};
use crate::asks::AskId;
use crate::cluster::remove_member;
use crate::{AskKey, QueueKey, Scheduler, SizeKey, UserKey, work};

/// An ask's place within its leaf. The least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) priority: Reverse<i32>,
    pub(crate) application: ApplicationId,
    pub(crate) id: AskId,
    pub(crate) ask: AskKey,
}

/// A queue's place among its siblings. The least goes first. Shares are kept as the bits of an
/// `f32`, which sort as the numbers do, and are coarse enough for equal shares to tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standing {
    has_no_guarantee: bool,
    used_capacity: u32,
    capacity: Reverse<u32>,
    pub(crate) queue: QueueKey,
}

/// One size that stands in line in or below a queue.
#[derive(Debug, Default)]
pub(crate) struct Demand {
    /// How many children offer it or, in a leaf, how many users want it.
    pub(crate) sources: u32,
    /// It fits under the queue's maximum.
    pub(crate) offered: bool,
    /// In a leaf, the first ask of each of those users.
    pub(crate) heads: BTreeSet<Rank>,
}

impl Scheduler {
    /// The first ask that no queue's maximum forbids and whose size is not crowded out.
    pub(crate) fn next_in_line(&self) -> Option<AskKey> {
        let (mut queue, mut room) = (self.root, Amount::UNLIMITED);
        self.viable(queue, room).next()?;
        while !self.queues[queue].children.is_empty() {
            room = room.meet(self.room(queue));
            let mut children = self.queues[queue].contenders.iter().map(|child| child.queue);
            queue = children.find(|child| self.viable(*child, room).next().is_some())?;
        }
        self.viable(queue, room).filter_map(|demand| demand.heads.first()).min().map(|at| at.ask)
    }

    fn viable(&self, queue: QueueKey, room: Amount) -> impl Iterator<Item = &Demand> {
        self.queues[queue].demand.iter().filter_map(move |(size, demand)| {
            work::step();
            let size = &self.sizes[*size];
            let viable =
                demand.offered && !size.crowded_out && self.measure.fits(&size.amount, &room);
            viable.then_some(demand)
        })
    }

    pub(crate) fn join_line(&mut self, user: UserKey, size: SizeKey, rank: Rank) {
        let user = &mut self.users[user];
        let lane = user.lanes.entry(size).or_default();
        let head = lane.first().copied();
        lane.insert(rank);
        if user.blocked.is_none() && head.is_none_or(|head| rank < head) {
            let leaf = user.queue;
            self.replace_head(leaf, size, head, Some(rank));
        }
    }

    pub(crate) fn leave_line(&mut self, user: UserKey, size: SizeKey, rank: Rank) {
        let user = &mut self.users[user];
        remove_member(&mut user.lanes, &size, &rank);
        let head = user.lanes.get(&size).and_then(BTreeSet::first).copied();
        if user.blocked.is_none() && head.is_none_or(|head| rank < head) {
            let leaf = user.queue;
            self.replace_head(leaf, size, Some(rank), head);
        }
    }

    /// Tells a leaf that a user's first ask of this size has changed.
    pub(crate) fn replace_head(
        &mut self,
        leaf: QueueKey,
        size: SizeKey,
        old: Option<Rank>,
        new: Option<Rank>,
    ) {
        let demand = self.queues[leaf].demand.entry(size).or_default();
        if let Some(old) = old {
            demand.heads.remove(&old);
        }
        demand.heads.extend(new);
        demand.sources = demand.heads.len() as u32;
        self.review_offer(leaf, size);
    }

    /// Decides whether a queue offers a size, and passes any change up the tree.
    fn review_offer(&mut self, mut key: QueueKey, size: SizeKey) {
        loop {
            work::step();
            let fits = self.measure.fits(&self.sizes[size].amount, &self.room(key));
            let queue = &mut self.queues[key];
            let Some(demand) = queue.demand.get_mut(&size) else { return };
            let offered = fits && demand.sources > 0;
            let changed = std::mem::replace(&mut demand.offered, offered) != offered;
            if demand.sources == 0 {
                queue.demand.remove(&size);
            }
            if !changed {
                return;
            }
            queue.offers = if offered { queue.offers + 1 } else { queue.offers - 1 };
            let Some(parent) = queue.parent else { return };
            if (queue.offers > 0) != queue.standing.is_some() {
                self.review_standing(key);
            }
            let above = self.queues[parent].demand.entry(size).or_default();
            above.sources = if offered { above.sources + 1 } else { above.sources - 1 };
            key = parent;
        }
    }

    fn review_standing(&mut self, key: QueueKey) {
        let Some(parent) = self.queues[key].parent else { return };
        let new = (self.queues[key].offers > 0).then(|| self.standing(key));
        let old = std::mem::replace(&mut self.queues[key].standing, new);
        if old != new {
            let contenders = &mut self.queues[parent].contenders;
            if let Some(old) = old {
                contenders.remove(&old);
            }
            contenders.extend(new);
        }
    }

    pub(crate) fn standing(&self, queue: QueueKey) -> Standing {
        let capacity = self.queues[queue].absolute_capacity as f32;
        Standing {
            has_no_guarantee: capacity <= 0.0,
            used_capacity: self.used_capacity(queue).to_bits(),
            capacity: Reverse(capacity.to_bits()),
            queue,
        }
    }

    /// A queue's use as a share of its guarantee, which counts as at least one container.
    pub(crate) fn used_capacity(&self, queue: QueueKey) -> f32 {
        let share = |amount: &Amount| self.measure.share(amount, &self.cluster.total);
        let guaranteed = share(&self.guaranteed(queue)).max(share(&self.measure.minimum));
        if guaranteed > 0.0 {
            (share(&self.queues[queue].used.amount) / guaranteed) as f32
        } else {
            0.0
        }
    }

    /// Charges a leaf and the queues above it.
    pub(crate) fn charge_queues(&mut self, leaf: QueueKey, change: Tally) {
        let mut next = Some(leaf);
        while let Some(queue) = next {
            self.queues[queue].used += change;
            self.review_queue(queue);
            next = self.queues[queue].parent;
        }
    }

    /// Brings a queue's offers and standing up to date with its use and the cluster's size.
    pub(crate) fn review_queue(&mut self, queue: QueueKey) {
        if self.is_capped(queue) {
            let room = self.room(queue);
            let demand = self.queues[queue].demand.iter().inspect(|_| work::step());
            let changed = demand.filter(|(size, demand)| {
                demand.offered != self.measure.fits(&self.sizes[**size].amount, &room)
            });
            for size in changed.map(|(size, _)| *size).collect::<Vec<_>>() {
                self.review_offer(queue, size);
            }
        }
        self.review_standing(queue);
    }
}
