//! Keeps small containers from starving a large one in a queue that is at its maximum.
//!
//! Each end of a container there frees just enough for the next small one. So when a size has been
//! kept out for a while, and an ask of that size is the first in the queue, the queue grants nothing
//! else until it fits. Like the hold on a node, this runs out, since the queue's containers may be
//! waiting for the very asks that it keeps out.

use std::collections::BTreeSet;

use ironwool_model::Timestamp;

use crate::holds::{PATIENCE, hold_time};
use crate::partitions::Line;
use crate::{QueueKey, Scheduler, SizeKey, work};

/// A size that a queue's maximum keeps out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hunger {
    since: Timestamp,
    /// How many savings for it have run out.
    lapses: u32,
}

/// The one size that a queue grants for now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Saving {
    pub(crate) size: SizeKey,
    pub(crate) until: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct Savings {
    pub(crate) by_end: BTreeSet<(Timestamp, QueueKey, Line)>,
    /// Those whose asks may have gone. An ask that is only changed is back before this is read.
    pub(crate) doubted: BTreeSet<(QueueKey, Line)>,
}

impl Scheduler {
    /// Call it before a grant of this size in this leaf. True if the grant is off, because a queue
    /// has begun to save up for a larger one.
    pub(crate) fn saves_instead(&mut self, leaf: QueueKey, size: SizeKey) -> bool {
        let (line, mut next) = (self.sizes[size].line, Some(leaf));
        while let Some(queue) = next {
            next = self.queues[queue].parent;
            let account = &self.queues[queue].accounts[line];
            let refuses = account.demand.len() > account.offers as usize;
            if account.saving.is_some() {
                self.queues[queue].accounts[line].hunger.remove(&size);
                self.set_saving(queue, line, None);
            } else if (refuses || !account.hunger.is_empty())
                && self.note_hunger(queue, line, size)
                && let Some(saving) = self.deserved_saving(queue, line)
            {
                self.set_saving(queue, line, Some(saving));
                return true;
            }
        }
        false
    }

    /// Notes the sizes that `granted` passes. Says whether one of them has run out of patience.
    fn note_hunger(&mut self, queue: QueueKey, line: Line, granted: SizeKey) -> bool {
        let (now, account) = (self.now, &mut self.queues[queue].accounts[line]);
        account.hunger.retain(|size, _| *size != granted && account.demand.contains_key(size));
        let mut starves = false;
        for (size, _) in account.demand.iter().filter(|(_, demand)| !demand.offered) {
            work::step();
            let hunger = account.hunger.entry(*size).or_insert(Hunger { since: now, lapses: 0 });
            starves |= now.since(hunger.since) >= PATIENCE;
        }
        starves
    }

    /// A saving for the ask that would be next below `top` but for its maximum, if that starves.
    fn deserved_saving(&self, top: QueueKey, line: Line) -> Option<Saving> {
        let (account, mut queue) = (&self.queues[top].accounts[line], top);
        while let Some(first) = self.queues[queue].accounts[line].contenders.first() {
            queue = first.queue;
        }
        // Masters stay until their work is done, so their room is not worth waiting for.
        let attainable = account.maximum - account.masters;
        let could_run = |size: &SizeKey| {
            let fits = |room: &_| self.measure.fits(&self.sizes[*size].amount, room);
            fits(&attainable) && self.cluster.ready_capacities(line.partition).any(fits)
        };
        let demand = self.queues[queue].accounts[line].demand.iter().inspect(|_| work::step());
        let demand = demand.filter(|(size, one)| (queue == top || one.offered) && could_run(size));
        let (head, &size) =
            demand.filter_map(|(size, one)| Some((one.heads.first()?, size))).min()?;
        let hunger = account.hunger.get(&size)?;
        let user = self.applications[self.asks[head.ask].app].user;
        let deserves = !account.demand.get(&size)?.offered
            && self.now.since(hunger.since) >= PATIENCE
            && !self.is_over_limit(user, line);
        deserves.then(|| Saving { size, until: self.now + hold_time(hunger.lapses) })
    }

    fn set_saving(&mut self, queue: QueueKey, line: Line, new: Option<Saving>) {
        if let Some(old) = std::mem::replace(&mut self.queues[queue].accounts[line].saving, new) {
            self.savings.by_end.remove(&(old.until, queue, line));
        }
        self.savings.by_end.extend(new.map(|new| (new.until, queue, line)));
        self.review_offers(queue, line);
    }

    /// For when the maximums have changed. What is still kept out soon saves anew.
    pub(crate) fn end_all_savings(&mut self) {
        while let Some(&(_, queue, line)) = self.savings.by_end.first() {
            self.set_saving(queue, line, None);
        }
    }

    /// Ends the savings that have run out, or that nothing in line needs.
    pub(crate) fn end_stale_savings(&mut self) {
        while let Some((queue, line)) = self.savings.doubted.pop_first() {
            let account = &self.queues[queue].accounts[line];
            if account.saving.is_some_and(|saving| !account.demand.contains_key(&saving.size)) {
                self.set_saving(queue, line, None);
            }
        }
        while let Some(&(until, queue, line)) = self.savings.by_end.first()
            && until <= self.now
        {
            let account = &mut self.queues[queue].accounts[line];
            if let Some(hunger) = account.saving.and_then(|it| account.hunger.get_mut(&it.size)) {
                *hunger = Hunger { since: self.now, lapses: hunger.lapses.saturating_add(1) };
            }
            self.set_saving(queue, line, None);
        }
    }
}
