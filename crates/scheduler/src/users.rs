//! Users within a leaf. One who is over the user limit leaves the line with all its asks at once.

use std::collections::{BTreeMap, BTreeSet};

use crate::amount::{Amount, Weight};
use crate::line::Rank;
use crate::{QueueKey, Scheduler, SizeKey, UserKey, work};

#[derive(Debug, Default)]
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) queue: QueueKey,
    pub(crate) applications: u32,
    pub(crate) used: Amount,
    /// The size of its masters that have been admitted.
    pub(crate) masters: Amount,
    /// How many of its asks wait for guaranteed containers. With any, the user is active.
    pub(crate) asking: u32,
    /// Its asks that stand in line, by size.
    pub(crate) lanes: BTreeMap<SizeKey, BTreeSet<Rank>>,
    /// Its entry in its queue's `blocked_users`.
    pub(crate) blocked: Option<Weight>,
}

impl Scheduler {
    /// Counts one more application for a user of a leaf.
    pub(crate) fn check_in(&mut self, leaf: QueueKey, name: &str) -> UserKey {
        let tenants = &mut self.queues[leaf].tenants;
        let key = *tenants.users.entry(name.to_owned()).or_insert_with(|| {
            self.users.insert(User { name: name.to_owned(), queue: leaf, ..User::default() })
        });
        tenants.applications += 1;
        self.users[key].applications += 1;
        key
    }

    /// Counts one fewer, and forgets a user who has none.
    pub(crate) fn check_out(&mut self, key: UserKey) {
        self.unblock(key);
        let user = &mut self.users[key];
        let tenants = &mut self.queues[user.queue].tenants;
        tenants.applications -= 1;
        user.applications -= 1;
        if user.applications == 0 {
            tenants.users.remove(&user.name);
            self.users.remove(key);
        }
    }

    /// Counts an ask that starts or stops waiting.
    pub(crate) fn count_asking(&mut self, key: UserKey, starts: bool) {
        let user = &mut self.users[key];
        let (leaf, tenants) = (user.queue, &mut self.queues[user.queue].tenants);
        user.asking = if starts { user.asking + 1 } else { user.asking - 1 };
        match (starts, user.asking) {
            (true, 1) => {
                tenants.active_users += 1;
                tenants.active_used += user.used;
            }
            (false, 0) => {
                tenants.active_users -= 1;
                tenants.active_used -= user.used;
                self.note_masters_limit_changed(leaf);
            }
            _ => return,
        }
        self.note_user_limit_changed(leaf);
    }

    pub(crate) fn charge_user(&mut self, key: UserKey, change: Amount) {
        let user = &mut self.users[key];
        let leaf = user.queue;
        user.used += change;
        if user.asking > 0 {
            self.queues[leaf].tenants.active_used += change;
        }
        if user.blocked.is_some() {
            self.block(key);
        }
        self.note_user_limit_changed(leaf);
    }

    fn note_user_limit_changed(&mut self, leaf: QueueKey) {
        if !self.queues[leaf].tenants.blocked_users.is_empty() {
            self.users_to_review.insert(leaf);
        }
    }

    /// Takes a user out of the line, or files a blocked one under what it has now.
    pub(crate) fn block(&mut self, key: UserKey) {
        let user = &mut self.users[key];
        let weight = self.measure.weight(&user.used, &self.cluster.total);
        let blocked = &mut self.queues[user.queue].tenants.blocked_users;
        let old = user.blocked.replace(weight);
        if let Some(old) = old {
            blocked.remove(&(old, key));
        }
        blocked.insert((weight, key));
        if old.is_none() {
            let leaf = user.queue;
            for (size, head) in self.heads(key) {
                self.replace_head(leaf, size, Some(head), None);
            }
        }
    }

    pub(crate) fn unblock(&mut self, key: UserKey) {
        let user = &mut self.users[key];
        let (leaf, Some(weight)) = (user.queue, user.blocked.take()) else { return };
        self.queues[leaf].tenants.blocked_users.remove(&(weight, key));
        for (size, head) in self.heads(key) {
            self.replace_head(leaf, size, None, Some(head));
        }
    }

    /// Lets back into the line the users whom the limit no longer binds.
    pub(crate) fn review_users(&mut self, leaf: QueueKey) {
        let limit = self.measure.weight(&self.user_limit(leaf).0, &self.cluster.total);
        while let Some(&(weight, user)) = self.queues[leaf].tenants.blocked_users.first()
            && weight <= limit
        {
            work::step();
            self.unblock(user);
        }
    }

    fn heads(&self, user: UserKey) -> Vec<(SizeKey, Rank)> {
        let lanes = self.users[user].lanes.iter().inspect(|_| work::step());
        lanes.filter_map(|(size, lane)| Some((*size, *lane.first()?))).collect()
    }
}
