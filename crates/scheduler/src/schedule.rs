//! The pass that turns asks and free room into grants.

use ironwool_model::Timestamp;

use crate::asks::Seat;
use crate::placement::{Locality, Reach};
use crate::{AskKey, Grant, NodeKey, Scheduler, work};

/// How many asks of each execution type one call of [`Scheduler::schedule`] serves or files.
pub(crate) const MAX_STEPS_PER_PASS: usize = 5_000;
/// How many opportunistic containers are granted on one node. Further ones wait for those to end.
pub(crate) const MAX_OPPORTUNISTIC_PER_NODE: i64 = 100;

impl Scheduler {
    /// Grants what can be granted, and appends it to `grants`. `now` must never go back.
    ///
    /// Call it after any change, and at [`Self::next_wake`]. With nothing to do it is nearly free.
    pub fn schedule(&mut self, now: Timestamp, grants: &mut Vec<Grant>) {
        self.now = now;
        self.catch_up();
        self.serve_claims(grants);
        // The two kinds alternate, so that a flood of one cannot use up the pass.
        self.unfinished = (0..MAX_STEPS_PER_PASS)
            .all(|_| self.step_guaranteed(grants) | self.step_opportunistic(grants));
    }

    /// When [`Self::schedule`] has work again, if nothing changes before. It is the time of the
    /// last pass if that one stopped at its limit.
    pub fn next_wake(&self) -> Option<Timestamp> {
        let parked = self.parking.next_due().map(|(due, _)| due);
        let saving = self.savings.by_end.first().map(|(until, ..)| *until);
        let timers = [self.unfinished.then_some(self.now), parked, saving, self.borrowing_review];
        let rounds = [self.gangs.next_review, self.preemption.next_round()];
        timers
            .into_iter()
            .chain(rounds)
            .flatten()
            .chain(self.holds.values().map(|hold| hold.until))
            .min()
    }

    /// Acts on the time that has passed, and on a change of the cluster's size.
    fn catch_up(&mut self) {
        while let Some((due, ask)) = self.parking.next_due()
            && due <= self.now
        {
            self.unpark(ask);
        }
        if self.borrowing_review.take_if(|due| *due <= self.now).is_some() {
            self.masters_to_review.append(&mut self.borrowing_masters);
        }
        self.review_gangs();
        self.remove_drained_queues();
        if std::mem::take(&mut self.resized) {
            self.review_yardstick();
            self.review_limits();
        }
    }

    /// Looks again at all that waits because of a limit, after the limits have changed.
    pub(crate) fn review_limits(&mut self) {
        let lines: Vec<_> = self.cluster.lines().collect();
        for queue in self.queues.keys().collect::<Vec<_>>() {
            self.note_masters_limit_changed(queue);
            for &line in &lines {
                self.review_offers(queue, line);
                self.review_standing(queue, line);
                while let Some(&(_, user)) = self.queues[queue].accounts[line].blocked_users.first()
                {
                    self.unblock(user, line);
                }
            }
        }
    }

    /// Serves the next ask in line, or files it under what stops it. False if nothing was left.
    fn step_guaranteed(&mut self, grants: &mut Vec<Grant>) -> bool {
        work::step();
        while let Some(leaf) = self.masters_to_review.pop_first() {
            self.admit_masters(leaf);
        }
        while let Some((leaf, line)) = self.users_to_review.pop_first() {
            self.review_users(leaf, line);
        }
        self.end_stale_savings();
        let Some((key, size)) = self.next_in_line() else {
            return self.end_stale_holds() || self.preempt(grants);
        };
        let (ask, line) = (&self.asks[key], self.sizes[size].line);
        let application = &self.applications[ask.app];
        let (user, leaf, is_loan) = (application.user, application.queue, size != ask.size);
        if self.is_over_limit(user, line) {
            self.block(user, line);
        } else if let Some(node) = self.find_node_in(ask, line.partition) {
            if !self.gang_intervenes(key, node, grants) && !self.saves_instead(leaf, size) {
                self.sizes.note_grant(size);
                grants.push(self.grant(key, node));
                self.end_hold(size);
            }
        } else if self.cluster.with_room(line.partition, self.sizes[size].amount).next().is_none() {
            self.sizes.note_no_room(size, self.now);
            if !is_loan {
                self.consider_hold(key);
            }
        } else if is_loan {
            self.decline_loan(key, size);
        } else {
            self.asks[key].passed_over.get_or_insert(self.now);
            self.park(key, &self.reach(&self.asks[key]));
        }
        true
    }

    /// Gives one container to the opportunistic ask whose turn it is. False if none can have one.
    fn step_opportunistic(&mut self, grants: &mut Vec<Grant>) -> bool {
        let Some((_, &key)) = self.opportunistic_turns.first_key_value() else { return false };
        let open =
            |partition| self.cluster.by_opportunistic_load(partition, MAX_OPPORTUNISTIC_PER_NODE);
        if self.cluster.partition_keys().flat_map(open).next().is_none() {
            return false;
        }
        match self.find_opportunistic_node(key) {
            Some(node) => {
                grants.push(self.grant(key, node));
                if self.asks[key].seat != Seat::Idle {
                    self.stand(key);
                    self.sit(key);
                }
            }
            None => self.park(key, &Reach { farthest: Locality::Anywhere, widens: None }),
        }
        true
    }

    pub(crate) fn find_opportunistic_node(&self, key: AskKey) -> Option<NodeKey> {
        let ask = &self.asks[key];
        let (size, partition) = (&self.sizes[ask.size].amount, self.partition_of(ask));
        self.cluster
            .ready_capacities(partition)
            .find(|capacity| self.measure.fits(size, capacity))?;
        self.cluster.by_opportunistic_load(partition, MAX_OPPORTUNISTIC_PER_NODE).find(|node| {
            self.is_large_enough(&self.cluster.nodes[*node], ask)
                && self.locality(ask, *node).is_some()
        })
    }

    /// Wakes what may have been waiting for this node's room.
    pub(crate) fn offer_room(&mut self, key: NodeKey) {
        if self.cluster.nodes[key].is_claimed {
            self.review_claims(key);
        }
        let node = &self.cluster.nodes[key];
        let free = node.free();
        if let Some(size) = node.held_for
            && self.sizes.all.get(size).is_none_or(|size| self.measure.fits(&size.amount, &free))
        {
            return self.end_hold(size);
        }
        if node.is_open() {
            self.sizes.retry(|key, size| {
                let could_hold = || size.is_starving(self.now) && !self.holds.contains_key(&key);
                size.line.partition == node.partition
                    && (self.measure.fits(&size.amount, &free) || could_hold())
            });
        }
        if node.is_ready() {
            let lends = self.cluster.partitions[node.partition].shared;
            self.unpark_for(key);
            if lends {
                self.renew_loans_for(key);
            }
        }
    }
}
