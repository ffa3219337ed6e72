//! Who holds what a request waits for, and who stands before it.
//!
//! Grants keep no index for this. It is counted when somebody asks, and kept in a [`Census`], so
//! that a listing of many waiting applications counts once.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{ApplicationId, Holder, Reason, Timestamp};

use super::{Obstacle, WaitReason};
use crate::amount::Amount;
use crate::asks::Seat;
use crate::line::Rank;
use crate::partitions::Line;
use crate::{AppKey, QueueKey, Scheduler, UserKey, work};

/// How many holders a reason names.
const NAMED: usize = 3;
/// Among how many of the largest it looks for those that the caller may view.
const KEPT: usize = 32;
/// A census is kept for a millisecond for each so many applications, so that however often people
/// ask, counting takes a small part of the time. That of a small cluster is always fresh.
const APPLICATIONS_PER_MILLISECOND: usize = 50;

/// What [`Scheduler::explain`] has counted, for its next calls.
#[derive(Debug, Default)]
pub struct Census {
    until: Timestamp,
    now: Timestamp,
    by_user: Option<BTreeMap<UserKey, Vec<AppKey>>>,
    /// The largest holders, and how many there are in all.
    holders: BTreeMap<(Circle, Stake), (Vec<AppKey>, usize)>,
    /// The first waiting ask of each application in a leaf, in their order.
    lines: BTreeMap<QueueKey, Vec<(Stage, Rank)>>,
}

/// The applications that a limit is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Circle {
    Queue(QueueKey),
    User(UserKey),
    /// One user's, in all queues.
    Name(String),
}

/// What of theirs counts against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stake {
    Room(Line),
    Master,
    Running,
}

/// Applications compete only with those that have come as far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Lobby,
    Admission,
    Line,
}

impl Census {
    /// Forgets what was counted too long ago. Call it before each question.
    pub fn expire(&mut self, now: Timestamp) {
        if now >= self.until {
            *self = Self::default();
        }
        self.now = now;
    }
}

impl Scheduler {
    /// A reason with the applications in its way. It names only those that pass `may_view`.
    pub fn explain(
        &self,
        wait: &WaitReason,
        census: &mut Census,
        may_view: impl Fn(ApplicationId) -> bool,
    ) -> Reason {
        let mut reason = wait.reason();
        let Some((circle, stake)) = self.rivals(wait, &wait.obstacle) else { return reason };
        if census.by_user.is_none() {
            let lifetime = self.applications.len() / APPLICATIONS_PER_MILLISECOND;
            census.until = census.now + Duration::from_millis(lifetime as u64);
        }
        let by_user = census.by_user.get_or_insert_with(|| self.applications_by_user());
        let count = || self.count_holders(by_user, &circle, stake);
        let (largest, all) = census.holders.entry((circle.clone(), stake)).or_insert_with(count);
        let others = largest.iter().filter(|app| **app != wait.app);
        let holders = others.filter_map(|app| self.holder(*app, stake));
        reason.holders = holders.filter(|it| may_view(it.application)).take(NAMED).collect();
        let own = usize::from(self.stake_of(wait.app, stake).is_some());
        reason.other_holders = all.saturating_sub(own + reason.holders.len()) as u32;

        let leaf = self.applications[wait.app].queue;
        let line = census.lines.entry(leaf).or_insert_with(|| {
            let apps = self.members_of(by_user, &Circle::Queue(leaf));
            let mut line = Vec::from_iter(apps.into_iter().filter_map(|app| self.place_of(app)));
            line.sort_unstable();
            line
        });
        if let Some(own) = self.place_of(wait.app) {
            let before = line.partition_point(|other| *other < own);
            reason.ahead = (before - line.partition_point(|other| other.0 < own.0)) as u32;
        }
        reason
    }

    fn rivals(&self, wait: &WaitReason, obstacle: &Obstacle) -> Option<(Circle, Stake)> {
        let application = self.applications.get(wait.app)?;
        let (user, room) = (Circle::User(application.user), Stake::Room(wait.line));
        let mut lineage = self.lineage(application.queue);
        let mut named =
            |path: &str| lineage.find(|it| self.queues[*it].path == path).map(Circle::Queue);
        Some(match obstacle {
            Obstacle::RunningLimit { queue: Some(queue), .. } => (named(queue)?, Stake::Running),
            Obstacle::RunningLimit { .. } => {
                (Circle::Name(self.users[application.user].name.clone()), Stake::Running)
            }
            Obstacle::MastersShare { user: Some(_), .. } => (user, Stake::Master),
            Obstacle::MastersShare { queue, .. } => (named(queue)?, Stake::Master),
            Obstacle::UserLimit { .. } => (user, room),
            Obstacle::QueueMaximum { queue, .. } => (named(queue)?, room),
            Obstacle::ClusterFull { .. } | Obstacle::Turn => (Circle::Queue(self.root), room),
            Obstacle::GangWaits { behind, .. } => self.rivals(wait, behind)?,
            _ => return None,
        })
    }

    fn applications_by_user(&self) -> BTreeMap<UserKey, Vec<AppKey>> {
        let mut by_user = BTreeMap::<_, Vec<_>>::new();
        for (key, application) in &self.applications {
            work::step();
            by_user.entry(application.user).or_default().push(key);
        }
        by_user
    }

    fn members_of(&self, by_user: &BTreeMap<UserKey, Vec<AppKey>>, circle: &Circle) -> Vec<AppKey> {
        let tenants = |top| self.subtree(top).map(|queue| &self.queues[queue].tenants.users);
        let users = match circle {
            Circle::User(user) => vec![user],
            Circle::Queue(queue) => tenants(*queue).flat_map(|users| users.values()).collect(),
            Circle::Name(name) => tenants(self.root).filter_map(|users| users.get(name)).collect(),
        };
        let apps = users.into_iter().filter_map(|user| by_user.get(user)).flatten();
        apps.inspect(|_| work::step()).copied().collect()
    }

    fn count_holders(
        &self,
        by_user: &BTreeMap<UserKey, Vec<AppKey>>,
        circle: &Circle,
        stake: Stake,
    ) -> (Vec<AppKey>, usize) {
        let line = match stake {
            Stake::Room(line) => line,
            Stake::Master | Stake::Running => Line::DEFAULT,
        };
        let ranked = self.members_of(by_user, circle).into_iter().filter_map(|app| {
            let weight = self.measure.weight(&self.stake_of(app, stake)?, self.total(line));
            Some((Reverse(weight), self.applications[app].id, app))
        });
        let mut ranked = Vec::from_iter(ranked);
        ranked.sort_unstable();
        (ranked.iter().take(KEPT).map(|(.., app)| *app).collect(), ranked.len())
    }

    /// `None` if it has no part in it, or is gone.
    fn stake_of(&self, app: AppKey, stake: Stake) -> Option<Amount> {
        let application = self.applications.get(app)?;
        match stake {
            Stake::Room(line) => Some(self.held_in(app, line)).filter(|it| *it != Amount::ZERO),
            Stake::Master => application.admitted_master(),
            Stake::Running => application.runnable.then_some(application.guaranteed.amount),
        }
    }

    fn holder(&self, app: AppKey, stake: Stake) -> Option<Holder> {
        let used = self.measure.resource(self.stake_of(app, stake)?);
        let application = &self.applications[app];
        let user = self.users[application.user].name.clone();
        let queue = self.queues[application.queue].path.clone();
        Some(Holder { application: application.id, user, queue, used })
    }

    fn place_of(&self, app: AppKey) -> Option<(Stage, Rank)> {
        self.applications.get(app)?.asks.values().find_map(|key| {
            let stage = match self.asks[*key].seat {
                Seat::Lobby => Stage::Lobby,
                Seat::Admission => Stage::Admission,
                Seat::Line => Stage::Line,
                _ => return None,
            };
            Some((stage, self.rank(*key)))
        })
    }
}
