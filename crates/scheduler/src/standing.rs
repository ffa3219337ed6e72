//! Who goes first: among a parent's children, and among a leaf's applications.
//!
//! Shares are kept as the bits of an `f32`, which sort as the numbers do, and are coarse enough for
//! equal shares to tie.

use std::cmp::Reverse;

use ironwool_model::QueueOrder;

use crate::amount::Amount;
use crate::applications::Application;
use crate::partitions::Line;
use crate::queues::Queue;
use crate::{QueueKey, Scheduler};

/// A queue's place among its siblings. The least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standing {
    class: Class,
    priority: Reverse<i32>,
    load: u32,
    tie: u32,
    pub(crate) queue: QueueKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// Below its minimum or, where priorities count, its guarantee.
    Needy,
    Served,
    /// It has no guarantee, or no weight.
    Unentitled,
    /// It borrows a partition that it could not ask for.
    Stranger,
}

/// An application's place within its leaf. The least goes first, and then the oldest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    load: (u32, u32),
    priority: Reverse<i32>,
}

fn bits(share: f64) -> u32 {
    (share as f32).to_bits()
}

impl Scheduler {
    pub(crate) fn standing(&self, key: QueueKey, line: Line) -> Standing {
        let queue = &self.queues[key];
        let order = queue.parent.map(|parent| self.queues[parent].definition.order);
        if self.is_fair() {
            let (class, load, tie) = self.fair_standing(queue, line, order);
            let (load, tie) = (bits(load), bits(tie));
            return Standing { class, priority: Reverse(0), load, tie, queue: key };
        }
        let (capacity, used) =
            (queue.accounts[line].absolute_capacity, self.used_capacity(key, line));
        let by_priority = order == Some(QueueOrder::Priority);
        let class = if line.lends && !self.may_access(key, line.partition) {
            Class::Stranger
        } else if capacity <= 0.0 {
            Class::Unentitled
        } else if by_priority && used < 1.0 {
            Class::Needy
        } else {
            Class::Served
        };
        let priority = Reverse(if by_priority { queue.definition.priority } else { 0 });
        // Of two that are equally served, the larger goes first.
        Standing { class, priority, load: used.to_bits(), tie: !bits(capacity), queue: key }
    }

    fn fair_standing(
        &self,
        queue: &Queue,
        line: Line,
        order: Option<QueueOrder>,
    ) -> (Class, f64, f64) {
        let (used, total) = (&queue.accounts[line].used.amount, self.total(line));
        let (slot, first, second) = if order == Some(QueueOrder::Dominant) {
            let (first, second) = self.measure.weight(used, total).shares();
            (self.measure.dominant_type(used, total), first, second)
        } else {
            (0, used.memory() as f64, 0.0)
        };
        if used.get(slot) < queue.minimum.get(slot) {
            (Class::Needy, used.get(slot) as f64 / queue.minimum.get(slot) as f64, 0.0)
        } else if queue.weight > 0.0 {
            (Class::Served, first / queue.weight, second / queue.weight)
        } else {
            (Class::Unentitled, first, second)
        }
    }

    /// A queue's use as a share of its guarantee, which counts as at least one container.
    pub(crate) fn used_capacity(&self, queue: QueueKey, line: Line) -> f32 {
        let account = &self.queues[queue].accounts[line];
        let share = |amount: &Amount| self.measure.share(amount, self.total(line));
        let guaranteed = share(&account.guaranteed).max(share(&self.measure.minimum));
        if guaranteed > 0.0 { (share(&account.used.amount) / guaranteed) as f32 } else { 0.0 }
    }

    pub(crate) fn place(&self, application: &Application) -> Place {
        let used = &application.guaranteed.amount;
        let memory = used.memory() as f64;
        let (first, second) = match self.queues[application.queue].definition.order {
            QueueOrder::Fifo | QueueOrder::Priority => return self.place_by_priority(application),
            QueueOrder::Fair => (memory, 0.0),
            QueueOrder::FairBySize => {
                let demand = memory + application.wanted_memory as f64;
                (memory / (1.0 + demand).log2().max(1.0), 0.0)
            }
            QueueOrder::Dominant => self.measure.weight(used, &self.yardstick).shares(),
        };
        Place { load: (bits(first), bits(second)), priority: Reverse(0) }
    }

    /// Its place in a FIFO leaf, and among the masters that wait to be admitted to any leaf.
    /// Apache's fair scheduler knows no priorities of applications.
    pub(crate) fn place_by_priority(&self, application: &Application) -> Place {
        Place {
            load: (0, 0),
            priority: Reverse(if self.is_fair() { 0 } else { application.priority }),
        }
    }

    /// Applications' dominant shares are measured against the cluster as it was at some time, so
    /// that not every node that comes or goes has to reorder them all.
    pub(crate) fn review_yardstick(&mut self) {
        let (old, new) = (self.yardstick, self.cluster.total);
        let has_drifted = |slot| (old.get(slot) - new.get(slot)).abs() > old.get(slot) / 64;
        if (0..self.measure.counted()).any(has_drifted) {
            self.yardstick = new;
            for app in self.applications.keys().collect::<Vec<_>>() {
                self.reorder(app);
            }
        }
    }
}
