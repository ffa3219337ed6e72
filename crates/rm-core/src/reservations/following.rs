//! Keeping the leaves of a reservable queue in line with its plan.
//!
//! Nothing polls. The leaves are right until the next time at which some reservation's room
//! changes, unless the plan or the queue's guarantee changes first.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{
    Acl, Capacity, LabelCapacity, Portion, QueueDefinition, ReservationId, Resource, SchedulerKind,
    SchedulingRules, Timestamp,
};
use ironwool_plan::Phase;
use ironwool_scheduler::{QueueKey, RefreshError};

use super::{Followed, capacity, terms};
use crate::Cluster;
use crate::timers::Timer;

/// How long a queue may have less than it owes before reservations are dropped. A node that only
/// restarts is back by then. Meanwhile all get less, in proportion.
const SHRINK_PATIENCE: Duration = Duration::from_secs(30);
const NEVER: Timestamp = Timestamp(i64::MAX);

/// What a plan asks for at one moment.
struct Survey {
    /// The room of each reservation whose window is open.
    open: BTreeMap<ReservationId, Resource>,
    /// Those that have been listed for long enough after their deadlines.
    outdated: Vec<ReservationId>,
    /// When any of this changes.
    until: Timestamp,
    is_overbooked: bool,
}

impl Cluster {
    /// Runs after every call. It costs next to nothing while the leaves are right.
    pub(crate) fn follow_plans(&mut self) {
        let stale = self.reservations.plans.iter().filter(|(path, it)| !self.is_in_line(path, it));
        let stale = Vec::from_iter(stale.map(|(path, _)| path.clone()));
        if stale.is_empty() {
            return;
        }
        // The call under way has not read what is written here.
        let reliance = self.journal.reliance();
        for path in stale {
            self.follow(&path);
        }
        self.journal.set_reliance(reliance);
        self.watch_plans();
    }

    /// The timer has fired. It runs on the steady clock, and the calendar may lag behind that.
    pub(crate) fn plans_are_due(&mut self) {
        self.follow_plans();
        self.watch_plans();
    }

    fn watch_plans(&mut self) {
        let ends = self.reservations.plans.values().filter_map(|it| Some(it.holds?.1));
        match ends.min().filter(|next| *next < NEVER) {
            Some(next) => self.set_timer(Timer::Plans, next.since(self.now.wall)),
            None => self.timers.cancel(Timer::Plans),
        }
    }

    fn is_in_line(&self, path: &str, followed: &Followed) -> bool {
        let Some(queue) = self.queue(path) else { return true };
        let is_used = |leaf| self.scheduler.queue_applications(leaf).all > 0;
        followed.holds.is_some_and(|(from, until)| (from..until).contains(&self.now.wall))
            && followed.capacity == capacity(&self.scheduler, queue)
            && followed
                .lingering
                .iter()
                .all(|id| self.leaf_of(queue, Some(*id)).is_some_and(is_used))
    }

    fn follow(&mut self, path: &str) -> Option<()> {
        let queue = self.queue(path)?;
        let mut survey = self.survey(path, queue)?;
        let patience = self.patience_left(path, survey.is_overbooked)?;
        if patience == Some(Duration::ZERO) {
            self.shed_reservations(path, queue);
            survey = self.survey(path, queue)?;
        }
        for id in survey.outdated {
            self.forget_reservation(path, id);
        }

        let mut followed = self.reservations.plans.remove(path)?;
        let had = std::mem::replace(&mut followed.leaves, survey.open);
        let closed = had.keys().filter(|id| !followed.leaves.contains_key(id));
        followed.lingering.extend(closed);
        followed.lingering.retain(|id| !followed.leaves.contains_key(id));
        let now_has = capacity(&self.scheduler, queue);
        let is_resized = std::mem::replace(&mut followed.capacity, now_has) != followed.capacity;
        self.size_leaves(queue, &followed, |id, room| is_resized || had.get(id) != Some(room));
        followed.lingering.retain(|id| !self.close_leaf(queue, *id));

        let impatient = patience.filter(|left| !left.is_zero()).map(|left| self.now.wall + left);
        followed.holds = Some((self.now.wall, survey.until.min(impatient.unwrap_or(NEVER))));
        self.reservations.plans.insert(path.to_owned(), followed);
        Some(())
    }

    fn survey(&self, path: &str, queue: QueueKey) -> Option<Survey> {
        let (terms, now) = (terms(&self.scheduler, queue)?, self.now.wall);
        let (mut open, mut outdated, mut next) = (BTreeMap::new(), Vec::new(), NEVER);
        let mut owed = Resource::ZERO;
        for booking in self.reservations.plans.get(path)?.plan.bookings() {
            let listed_until = booking.reservation().definition.deadline + terms.policy.window;
            match booking.phase(now, terms.rules.step) {
                Phase::Waiting { opens } => next = next.min(opens),
                Phase::Open { room, until, .. } => {
                    next = next.min(until);
                    owed += &terms.counted(&room);
                    open.insert(booking.id(), room);
                }
                Phase::Over if listed_until <= now => outdated.push(booking.id()),
                Phase::Over => next = next.min(listed_until),
            }
        }
        // Without any node, dropping a reservation would help no other.
        let is_overbooked = terms.capacity.memory_mb > 0 && !owed.fits_in(&terms.capacity);
        Some(Survey { open, outdated, until: next, is_overbooked })
    }

    /// How much longer the plan may stay overbooked, if it is.
    fn patience_left(&mut self, path: &str, is_overbooked: bool) -> Option<Option<Duration>> {
        let since = &mut self.reservations.plans.get_mut(path)?.overbooked_since;
        *since = is_overbooked.then(|| since.unwrap_or(self.now.steady));
        // After a restart of the whole cluster, nodes have as long to return as they always do.
        let nodes_are_due = Timestamp(self.run.timestamp) + self.config.node_expiry;
        let grace = (self.run.epoch > 0).then(|| nodes_are_due.since(self.now.wall));
        let left = |since: Timestamp| (since + SHRINK_PATIENCE).since(self.now.steady);
        Some(since.map(|since| left(since).max(grace.unwrap_or_default())))
    }

    fn shed_reservations(&mut self, path: &str, queue: QueueKey) -> Option<()> {
        let (terms, followed) =
            (terms(&self.scheduler, queue)?, self.reservations.plans.get_mut(path)?);
        followed.overbooked_since = None;
        let why = format!(
            "queue {path} has shrunk to {}, and older reservations need that",
            terms.capacity
        );
        for id in followed.plan.excess(&terms, self.now.wall) {
            self.drop_reservation(path, id, why.clone());
        }
        Some(())
    }

    /// Makes the leaves that are missing, and gives those that have changed their guarantees.
    fn size_leaves(
        &mut self,
        queue: QueueKey,
        followed: &Followed,
        has_changed: impl Fn(&ReservationId, &Resource) -> bool,
    ) -> Option<()> {
        let (terms, kind) = (terms(&self.scheduler, queue)?, self.scheduler.rules().kind);
        // Amounts are scaled down together when the queue has too little, and so are weights.
        let guarantee = |room: &Resource| match kind {
            SchedulerKind::Capacity => Capacity::absolute(room, Portion::Absolute(0)),
            SchedulerKind::Fair => Capacity::weight(terms.share(room)),
        };
        let mut left = terms.capacity.clone();
        followed.leaves.values().for_each(|room| left -= room);
        let left = left.amounts().fold(Resource::ZERO, |all, (name, it)| all.with(name, it.max(0)));
        let reserved: f64 = followed.leaves.values().map(|room| terms.share(room)).sum();
        let rest = match kind {
            SchedulerKind::Capacity => guarantee(&left),
            SchedulerKind::Fair => Capacity::weight((1.0 - reserved).max(0.0)),
        };
        let open = followed.leaves.iter().filter(|(id, room)| has_changed(id, room));
        let sizes = open.map(|(id, room)| (Some(*id), guarantee(room)));
        let closed = followed.lingering.iter().map(|id| (Some(*id), guarantee(&Resource::ZERO)));
        for (id, capacity) in Vec::from_iter(closed.chain(sizes).chain([(None, rest)])) {
            match self.leaf_of(queue, id) {
                Some(leaf) if self.scheduler.queue_definition(leaf).capacity == capacity => {}
                Some(leaf) => {
                    self.scheduler.set_queue_capacity(leaf, capacity, Capacity::share(1.0))
                }
                None => {
                    let plan = self.scheduler.queue_definition(queue);
                    let leaf = leaf_definition(self.scheduler.rules(), plan, id, capacity);
                    // Without it, an application that needs it fails, and is told of that.
                    let _missing = self.scheduler.add_queue(queue, leaf);
                }
            }
        }
        Some(())
    }

    /// Empties and removes the leaf of a reservation whose window has closed, if that can be done.
    fn close_leaf(&mut self, queue: QueueKey, id: ReservationId) -> bool {
        let Some(leaf) = self.leaf_of(queue, Some(id)) else { return true };
        self.evict(queue, leaf, id);
        let is_removed = self.scheduler.remove_queue(leaf).is_ok();
        if is_removed {
            self.tallies.remove(&leaf);
        }
        is_removed
    }

    /// Adds the leaves of plans to a new tree of queues, so that they get its rules for users and
    /// applications. Refuses a tree that would break a promise.
    pub(crate) fn keep_plans(
        &self,
        rules: &SchedulingRules,
        root: &mut QueueDefinition,
    ) -> Result<(), RefreshError> {
        for (path, followed) in &self.reservations.plans {
            let plan = path.split('.').skip(1).try_fold(&mut *root, |parent, name| {
                parent.children.iter_mut().find(|child| child.name == name)
            });
            let Some(plan) = plan.filter(|plan| plan.reservable.is_some()) else {
                let mut phases =
                    followed.plan.bookings().map(|it| it.phase(self.now.wall, Duration::ZERO));
                match phases.all(|phase| phase == Phase::Over) {
                    true => continue,
                    false => return Err(RefreshError::Reserved(path.clone())),
                }
            };
            let leaves = self.queue(path).map_or(&[][..], |queue| self.scheduler.children(queue));
            let renewed =
                leaves.iter().map(|leaf| self.scheduler.queue_definition(*leaf)).map(|old| {
                    leaf_definition(rules, plan, old.name.parse().ok(), old.capacity.clone())
                });
            plan.children = renewed.collect();
        }
        Ok(())
    }

    /// The leaf of this reservation, or the default leaf.
    pub(super) fn leaf_of(&self, queue: QueueKey, id: Option<ReservationId>) -> Option<QueueKey> {
        let name = leaf_name(self.scheduler.queue_definition(queue), id);
        self.queue(&format!("{}.{name}", self.scheduler.queue_path(queue)))
    }
}

fn leaf_name(plan: &QueueDefinition, id: Option<ReservationId>) -> String {
    id.map_or_else(|| format!("{}-default", plan.name), |id| id.to_string())
}

/// A leaf has its queue's rules for users and applications. Limits on the whole stay with the queue.
fn leaf_definition(
    rules: &SchedulingRules,
    plan: &QueueDefinition,
    id: Option<ReservationId>,
    capacity: Capacity,
) -> QueueDefinition {
    // Only the default partition is reserved.
    let labelled = |(label, of_plan): (&String, &LabelCapacity)| {
        let capacity = Capacity::share(if id.is_none() { 1.0 } else { 0.0 });
        let masters_share = of_plan.masters_share;
        (label.clone(), LabelCapacity { capacity, masters_share, ..LabelCapacity::default() })
    };
    QueueDefinition {
        name: leaf_name(plan, id),
        capacity,
        maximum_capacity: Capacity::share(1.0),
        minimum_resources: Resource::ZERO,
        label_capacities: plan.label_capacities.iter().map(labelled).collect(),
        submit_acl: Acl::default(),
        administer_acl: Acl::default(),
        // A share of the cluster's limit would be none while it has no room.
        maximum_applications: plan.maximum_applications.or(Some(rules.maximum_applications)),
        maximum_running: None,
        on_demand: None,
        reservable: None,
        always_parent: false,
        dynamic: true,
        children: Vec::new(),
        ..plan.clone()
    }
}
