//! Users within a leaf. One who is over the user limit leaves the line with all its asks at once.

use crate::accounts::{Accounts, UserAccount};
use crate::amount::{Amount, Weight};
use crate::line::Rank;
use crate::partitions::Line;
use crate::{QueueKey, Scheduler, SizeKey, UserKey, work};

/// Users' weights are held in millionths, so that their sum does not drift.
pub(crate) const ORDINARY_WEIGHT: u64 = 1_000_000;
const HEAVIEST: f64 = 1e6;

#[derive(Debug, Default)]
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) queue: QueueKey,
    pub(crate) applications: u32,
    /// How many of its asks wait for guaranteed containers. With any, the user is active.
    pub(crate) asking: u32,
    pub(crate) weight: u64,
    pub(crate) accounts: Accounts<UserAccount>,
}

impl User {
    /// Its limits are this multiple of an ordinary user's.
    pub(crate) fn factor(&self) -> f64 {
        self.weight as f64 / ORDINARY_WEIGHT as f64
    }
}

impl Scheduler {
    /// Counts one more application for a user of a leaf.
    pub(crate) fn check_in(&mut self, leaf: QueueKey, name: &str) -> UserKey {
        let weight = self.user_weight(leaf, name);
        let key = *self.queues[leaf].tenants.users.entry(name.to_owned()).or_insert_with(|| {
            self.users.insert(User {
                name: name.to_owned(),
                queue: leaf,
                weight,
                ..User::default()
            })
        });
        self.users[key].applications += 1;
        self.count_application(leaf, 1);
        key
    }

    /// Counts one fewer, and forgets a user who has none.
    pub(crate) fn check_out(&mut self, key: UserKey) {
        let user = &mut self.users[key];
        let leaf = user.queue;
        user.applications -= 1;
        if user.applications == 0 {
            self.queues[leaf].tenants.users.remove(&user.name);
            for line in user.accounts.iter().map(|(line, _)| line).collect::<Vec<_>>() {
                self.unblock(key, line);
            }
            self.users.remove(key);
        }
        self.count_application(leaf, -1);
    }

    pub(crate) fn user_weight(&self, leaf: QueueKey, name: &str) -> u64 {
        let weight = self.queues[leaf].definition.user_weights.get(name).copied().unwrap_or(1.0);
        (weight.min(HEAVIEST) * ORDINARY_WEIGHT as f64).round() as u64
    }

    /// Counts an ask that starts or stops waiting.
    pub(crate) fn count_asking(&mut self, key: UserKey, starts: bool) {
        let user = &mut self.users[key];
        user.asking = if starts { user.asking + 1 } else { user.asking - 1 };
        if user.asking != u32::from(starts) {
            return;
        }
        let (leaf, queue) = (user.queue, &mut self.queues[user.queue]);
        let tenants = &mut queue.tenants;
        (tenants.active_users, tenants.active_weight) = match starts {
            true => (tenants.active_users + 1, tenants.active_weight + user.weight),
            false => (tenants.active_users - 1, tenants.active_weight - user.weight),
        };
        for (line, account) in user.accounts.iter() {
            let active = &mut queue.accounts[line].active_used;
            *active = if starts { *active + account.used } else { *active - account.used };
        }
        for (line, account) in queue.accounts.iter() {
            if account.could_unblock() {
                self.users_to_review.insert((leaf, line));
            }
        }
        if !starts && queue.tenants.bars_a_users_master {
            self.note_masters_limit_changed(leaf);
        }
    }

    pub(crate) fn charge_user(&mut self, key: UserKey, line: Line, change: &Amount) {
        let user = &mut self.users[key];
        user.accounts[line].used += *change;
        if user.asking > 0 {
            self.queues[user.queue].accounts[line].active_used += *change;
        }
        let leaf = user.queue;
        if user.accounts[line].blocked.is_some() {
            self.block(key, line);
        }
        if self.queues[leaf].accounts[line].could_unblock() {
            self.users_to_review.insert((leaf, line));
        }
    }

    /// What a user has, as it counts against the limit of an ordinary user.
    pub(crate) fn user_load(&self, key: UserKey, line: Line) -> Weight {
        let (user, total) = (&self.users[key], self.total(line));
        let used = &user.accounts[line].used;
        match user.weight {
            ORDINARY_WEIGHT => self.measure.weight(used, total),
            _ => self.measure.weight(&used.scaled_up(1.0 / user.factor()), total),
        }
    }

    /// Takes a user out of the line, or files a blocked one under what it has now.
    pub(crate) fn block(&mut self, key: UserKey, line: Line) {
        let (load, user) = (self.user_load(key, line), &mut self.users[key]);
        let (leaf, old) = (user.queue, user.accounts[line].blocked.replace(load));
        let blocked = &mut self.queues[leaf].accounts[line].blocked_users;
        if let Some(old) = old {
            blocked.remove(&(old, key));
        }
        blocked.insert((load, key));
        if old.is_none() {
            for (size, head) in self.heads(key, line) {
                self.replace_head(leaf, size, Some(head), None);
            }
        }
    }

    pub(crate) fn unblock(&mut self, key: UserKey, line: Line) {
        let user = &mut self.users[key];
        let (leaf, Some(load)) = (user.queue, user.accounts[line].blocked.take()) else { return };
        self.queues[leaf].accounts[line].blocked_users.remove(&(load, key));
        for (size, head) in self.heads(key, line) {
            self.replace_head(leaf, size, None, Some(head));
        }
    }

    /// Lets back into the line the users whom the limit no longer binds.
    pub(crate) fn review_users(&mut self, leaf: QueueKey, line: Line) {
        let limit = self.measure.weight(&self.user_limit(leaf, line).0, self.total(line));
        while let Some(&(load, user)) = self.queues[leaf].accounts[line].blocked_users.first()
            && load <= limit
        {
            work::step();
            self.unblock(user, line);
        }
    }

    fn heads(&self, user: UserKey, line: Line) -> Vec<(SizeKey, Rank)> {
        let lanes = self.users[user].accounts[line].lanes.iter().inspect(|_| work::step());
        lanes.filter_map(|(size, lane)| Some((*size, *lane.first()?))).collect()
    }
}
