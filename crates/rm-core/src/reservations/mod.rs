//! Reservations: the plan of each reservable queue, and the leaves that carry it out.
//!
//! A reservable queue has one leaf for each reservation whose window is open, which is guaranteed
//! that reservation's room, and a default leaf with the rest. So the scheduler knows nothing of
//! time: its usual rules, preemption among them, get a reservation its room.

mod applications;
mod calls;
mod following;

use std::collections::BTreeMap;

use ironwool_model::{
    PlanPolicy, ReservationId, ReservationRules, Resource, SchedulerKind, Timestamp,
};
use ironwool_plan::{Booking, Plan, Terms};
use ironwool_scheduler::{QueueKey, Scheduler};

use crate::{Batch, Cluster, Effect, Notice, Record, ReservationRecord};

#[derive(Default)]
pub(crate) struct Reservations {
    /// By the path of their queue.
    plans: BTreeMap<String, Followed>,
    last_number: i64,
    /// The batch that holds the latest change. Nothing is said of a plan before that is stored.
    stored_in: Batch,
}

/// A plan, and how far its queue has been brought in line with it.
#[derive(Default)]
struct Followed {
    plan: Plan,
    /// The reservations that have a leaf, with the room that it was given.
    leaves: BTreeMap<ReservationId, Resource>,
    /// The leaves whose windows have closed, and whose applications could not be moved.
    lingering: Vec<ReservationId>,
    /// What the queue was guaranteed then.
    capacity: Resource,
    /// From when until when, by the calendar, the leaves are right. `None` if they are not.
    holds: Option<(Timestamp, Timestamp)>,
    /// Since when, by the steady clock, more has been owed than the queue has.
    overbooked_since: Option<Timestamp>,
}

impl Reservations {
    /// The reservation, and the path of its queue.
    fn find(&self, id: ReservationId) -> Option<(&str, &Booking)> {
        self.plans.iter().find_map(|(path, it)| Some((path.as_str(), it.plan.booking(id)?)))
    }
}

impl Cluster {
    /// Takes in the stored reservations, and gives each reservable queue its leaves. While the
    /// system is off, reservations stay in the store and nothing comes of them.
    pub(crate) fn restore_reservations(
        &mut self,
        stored: BTreeMap<ReservationId, ReservationRecord>,
    ) {
        let is_enabled = self.reservation_rules().enabled;
        for ReservationRecord { queue, reservation } in stored.into_values().filter(|_| is_enabled)
        {
            self.reservations.plans.entry(queue).or_default().plan.restore(reservation);
        }
        self.review_plans();
    }

    /// Brings the plans in line with queues that are new or have changed.
    pub(crate) fn review_plans(&mut self) {
        let queues = self.scheduler.subtree(self.scheduler.root_queue());
        let reservable = queues.filter(|queue| policy(&self.scheduler, *queue).is_some());
        for path in reservable.map(|queue| self.scheduler.queue_path(queue)) {
            self.reservations.plans.entry(path.to_owned()).or_default().holds = None;
        }
        for path in Vec::from_iter(self.reservations.plans.keys().cloned()) {
            if self.reservable_queue(&path).is_none() {
                let bookings = self.reservations.plans[&path].plan.bookings();
                for id in Vec::from_iter(bookings.map(Booking::id)) {
                    self.drop_reservation(
                        &path,
                        id,
                        format!("queue {path} is no longer reservable"),
                    );
                }
                self.reservations.plans.remove(&path);
            }
        }
        self.follow_plans();
    }

    fn reservation_rules(&self) -> &ReservationRules {
        &self.scheduler.rules().reservations
    }

    /// The queue with this name or path, if it is reservable.
    fn reservable_queue(&self, name: &str) -> Option<QueueKey> {
        self.queue(name).filter(|queue| policy(&self.scheduler, *queue).is_some())
    }

    fn forget_reservation(&mut self, path: &str, id: ReservationId) -> Option<Booking> {
        let followed = self.reservations.plans.get_mut(path)?;
        let booking = followed.plan.remove(id)?;
        followed.holds = None;
        self.reservations.stored_in = self.journal.write(Record::ReservationForgotten(id));
        Some(booking)
    }

    /// Breaks a promise, and says so in the log.
    fn drop_reservation(&mut self, path: &str, id: ReservationId, why: String) {
        let is_owed = |it: &Booking| it.meets(self.now.wall, Timestamp(i64::MAX));
        let was_owed = self.reservations.find(id).is_some_and(|(_, booking)| is_owed(booking));
        let Some(booking) = self.forget_reservation(path, id).filter(|_| was_owed) else { return };
        let notice = Notice::ReservationDropped { id, user: booking.user().to_owned(), why };
        self.held_effects.push_back((self.reservations.stored_in, Effect::Notice(notice)));
    }
}

fn policy(scheduler: &Scheduler, queue: QueueKey) -> Option<&PlanPolicy> {
    scheduler.queue_definition(queue).reservable.as_ref()
}

/// What can be reserved of a queue: what it is sure of in the default partition.
fn capacity(scheduler: &Scheduler, queue: QueueKey) -> Resource {
    let usage = scheduler.queue_usage(queue, "");
    match scheduler.rules().kind {
        SchedulerKind::Capacity => usage.guaranteed,
        SchedulerKind::Fair => usage.steady_share,
    }
}

fn terms(scheduler: &Scheduler, queue: QueueKey) -> Option<Terms<'_>> {
    Some(Terms {
        rules: &scheduler.rules().reservations,
        policy: policy(scheduler, queue)?,
        accounting: scheduler.rules().accounting,
        capacity: capacity(scheduler, queue),
        largest: scheduler.maximum_allocation(queue),
    })
}
