//! Limits on how many applications run at once, in a queue or for a user. The others are accepted,
//! and wait in the lobby with all their asks. The oldest goes first.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::ApplicationId;

use crate::maps::remove_member;
use crate::{AppKey, QueueKey, Scheduler, UserKey, work};

#[derive(Debug, Default)]
pub(crate) struct Lobby {
    /// One limit or another keeps out each of these.
    pub(crate) waiting: BTreeMap<UserKey, BTreeSet<(ApplicationId, AppKey)>>,
    /// How many applications of each user may run, in all queues together.
    pub(crate) runnable_by_user: BTreeMap<String, u32>,
}

/// The limit that keeps an application in the lobby.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RunningLimit {
    /// The queue whose limit it is. `None` if it is the user's.
    pub(crate) queue: Option<QueueKey>,
    pub(crate) limit: u32,
}

impl Scheduler {
    /// What would keep one more application of this user of a leaf from running.
    pub(crate) fn running_limit(&self, user: UserKey) -> Option<RunningLimit> {
        let (rules, user) = (&self.rules, &self.users[user]);
        let own = rules.maximum_running_by_user.get(&user.name).copied();
        let runnable = || self.lobby.runnable_by_user.get(&user.name).copied().unwrap_or(0);
        let reached = own.or(rules.maximum_running_per_user).filter(|limit| runnable() >= *limit);
        let of_queues = || self.lineage(user.queue).find_map(|queue| self.full_of_running(queue));
        reached.map(|limit| RunningLimit { queue: None, limit }).or_else(of_queues)
    }

    pub(crate) fn full_of_running(&self, key: QueueKey) -> Option<RunningLimit> {
        let queue = &self.queues[key];
        let limit = queue.definition.maximum_running.filter(|limit| queue.runnable >= *limit)?;
        Some(RunningLimit { queue: Some(key), limit })
    }

    /// Lets an application that is new to its leaf run, or has it wait.
    pub(crate) fn arrive(&mut self, app: AppKey) {
        let application = &self.applications[app];
        if self.running_limit(application.user).is_none() {
            return self.let_run(app);
        }
        self.lobby.waiting.entry(application.user).or_default().insert((application.id, app));
    }

    /// Lets an application run, whatever the limits say.
    pub(crate) fn let_run(&mut self, app: AppKey) {
        let application = &self.applications[app];
        if !application.runnable {
            let user = application.user;
            remove_member(&mut self.lobby.waiting, &user, &(application.id, app));
            self.with_asks_withdrawn(app, |scheduler| scheduler.applications[app].runnable = true);
            self.count_runnable(user, 1);
        }
    }

    /// Takes an application whose asks are withdrawn out of the counts or the lobby. True if it
    /// leaves a place that another may be waiting for: see [`Self::open_lobby`].
    #[must_use]
    pub(crate) fn depart(&mut self, app: AppKey) -> bool {
        let application = &mut self.applications[app];
        let user = application.user;
        if !std::mem::take(&mut application.runnable) {
            remove_member(&mut self.lobby.waiting, &user, &(application.id, app));
            return false;
        }
        let was_full = self.running_limit(user).is_some();
        self.count_runnable(user, -1);
        was_full
    }

    /// Lets all run whom no limit keeps out any more.
    pub(crate) fn open_lobby(&mut self) {
        let lobby = self.lobby.waiting.iter().inspect(|_| work::step());
        let unbarred = lobby.filter(|(user, _)| self.running_limit(**user).is_none());
        let mut heads: BTreeSet<_> =
            unbarred.filter_map(|(_, waiting)| waiting.first().copied()).collect();
        while let Some((_, app)) = heads.pop_first() {
            let user = self.applications[app].user;
            if self.running_limit(user).is_none() {
                self.let_run(app);
                heads.extend(self.lobby.waiting.get(&user).and_then(BTreeSet::first));
            }
        }
    }

    fn count_runnable(&mut self, user: UserKey, change: i32) {
        let user = &self.users[user];
        let count = self.lobby.runnable_by_user.entry(user.name.clone()).or_default();
        *count = count.saturating_add_signed(change);
        if *count == 0 {
            self.lobby.runnable_by_user.remove(&user.name);
        }
        let (mut next, mut to_reshare) = (Some(user.queue), Vec::new());
        while let Some(key) = next {
            let queue = &mut self.queues[key];
            let before = queue.runnable;
            queue.runnable = before.saturating_add_signed(change);
            next = queue.parent;
            to_reshare.extend(next.filter(|_| before == 0 || queue.runnable == 0));
        }
        if self.is_fair() {
            for line in self.cluster.lines().collect::<Vec<_>>() {
                to_reshare.iter().rev().for_each(|parent| self.share_among_active(*parent, line));
            }
        }
    }
}
