//! The five calls about reservations, and who may make them.

use ironwool_model::{
    Refusal, RefusalKind, Reservation, ReservationDefinition, ReservationId, ReservationQuery,
    Timestamp, User,
};
use ironwool_plan::Rejection;
use ironwool_scheduler::QueueKey;

use super::{policy, terms};
use crate::{Cluster, Record, ReservationRecord, refuse};

/// What one of a reservable queue's ACLs allows.
#[derive(Clone, Copy)]
pub(super) enum Right {
    Submit,
    List,
    Administer,
}

impl Cluster {
    /// A fresh id.
    pub fn new_reservation(&mut self) -> Result<ReservationId, Refusal> {
        self.begin_reservation_call()?;
        self.reservations.last_number += 1;
        let number = self.reservations.last_number;
        Ok(ReservationId { cluster_timestamp: self.run.timestamp, number })
    }

    /// Admits a reservation. A repeat with the same definition succeeds, and changes nothing.
    pub fn reserve(
        &mut self,
        user: &User,
        id: ReservationId,
        queue: &str,
        definition: ReservationDefinition,
    ) -> Result<(), Refusal> {
        self.begin_reservation_call()?;
        if id.cluster_timestamp < 0 || id.number < 0 {
            return Err(refuse(format!("{id} is not an id: its numbers cannot be negative")));
        }
        let queue = self.plan_named(queue)?;
        if let Some((path, known)) = self.reservations.find(id) {
            let is_repeat = path == self.scheduler.queue_path(queue)
                && known.reservation().definition == definition;
            let taken =
                "already, in another queue or with another definition. Update it, or take a new id";
            return if is_repeat {
                Ok(())
            } else {
                Err(refuse(format!("There is a {id} {taken}")))
            };
        }
        self.check_right(user, Right::Submit, queue, None)?;
        self.book(user, id, queue, definition)
    }

    /// Plans a reservation anew. As in Apache, it then belongs to the user who did that.
    pub fn update_reservation(
        &mut self,
        user: &User,
        id: ReservationId,
        definition: ReservationDefinition,
    ) -> Result<(), Refusal> {
        let queue = self.plan_to_change(user, id)?;
        self.book(user, id, queue, definition)
    }

    /// Gives a reservation up.
    pub fn delete_reservation(&mut self, user: &User, id: ReservationId) -> Result<(), Refusal> {
        let path = self.scheduler.queue_path(self.plan_to_change(user, id)?).to_owned();
        self.forget_reservation(&path, id);
        Ok(())
    }

    /// The reservations of a queue that the query asks for, by id.
    pub fn reservations(
        &self,
        user: &User,
        query: &ReservationQuery,
    ) -> Result<Vec<Reservation>, Refusal> {
        self.begin_reservation_call()?;
        let (from, until) =
            (query.from.unwrap_or_default(), query.until.unwrap_or(Timestamp(i64::MAX)));
        if until < from {
            return Err(refuse(format!("The end {} is before the start {}", until.0, from.0)));
        }
        let queue = self.plan_named(&query.queue)?;
        self.check_right(user, Right::List, queue, query.id)?;
        let followed = self.reservations.plans.get(self.scheduler.queue_path(queue));
        let bookings = followed.into_iter().flat_map(|followed| followed.plan.bookings());
        let wanted = bookings.filter(|booking| match query.id {
            Some(id) => booking.id() == id,
            None => booking.meets(from, until),
        });
        Ok(wanted.map(|booking| booking.listed(query.room)).collect())
    }

    /// Refuses a user who has neither this right in the queue, nor made the reservation. As in
    /// Apache, `yarn.admin.acl` and the ACLs of the queues above give no right.
    pub(super) fn check_right(
        &self,
        user: &User,
        right: Right,
        queue: QueueKey,
        about: Option<ReservationId>,
    ) -> Result<(), Refusal> {
        let rules = self.reservation_rules();
        let is_checked =
            rules.enabled && rules.acls_enabled && self.config.administrators.is_some();
        let Some(policy) = policy(&self.scheduler, queue).filter(|_| is_checked) else {
            return Ok(());
        };
        let path = self.scheduler.queue_path(queue);
        let known = about.and_then(|id| self.reservations.find(id));
        let is_own = known.is_some_and(|(at, booking)| at == path && booking.user() == user.name);
        let (acl, name) = match right {
            Right::Submit => (&policy.submit_acl, "SUBMIT_RESERVATIONS"),
            Right::List => (&policy.list_acl, "LIST_RESERVATIONS"),
            Right::Administer => (&policy.administer_acl, "ADMINISTER_RESERVATIONS"),
        };
        if is_own || acl.admits(user) || policy.administer_acl.admits(user) {
            return Ok(());
        }
        Err(RefusalKind::AccessDenied.because(format!(
            "User {} lacks {name} on queue {path}: its reservation ACLs do not name that user",
            user.name
        )))
    }

    fn begin_reservation_call(&self) -> Result<(), Refusal> {
        self.journal.rely_on(self.reservations.stored_in);
        let off = "Reservations are off (yarn.resourcemanager.reservation-system.enable)";
        if self.reservation_rules().enabled { Ok(()) } else { Err(refuse(off)) }
    }

    fn plan_named(&self, name: &str) -> Result<QueueKey, Refusal> {
        self.reservable_queue(name).ok_or_else(|| {
            let known = Vec::from_iter(self.reservations.plans.keys().take(10).map(String::as_str));
            let name = String::from_iter(name.chars().take(200));
            refuse(format!("{name:?} is not a reservable queue. These are: [{}]", known.join(", ")))
        })
    }

    fn plan_to_change(&self, user: &User, id: ReservationId) -> Result<QueueKey, Refusal> {
        self.begin_reservation_call()?;
        let unknown = || refuse(format!("There is no {id}: it was never admitted, or it is gone"));
        let queue = self.plan_named(self.reservations.find(id).ok_or_else(unknown)?.0)?;
        self.check_right(user, Right::Administer, queue, Some(id))?;
        Ok(queue)
    }

    fn book(
        &mut self,
        user: &User,
        id: ReservationId,
        queue: QueueKey,
        definition: ReservationDefinition,
    ) -> Result<(), Refusal> {
        let path = self.scheduler.queue_path(queue);
        let terms =
            terms(&self.scheduler, queue).ok_or_else(|| refuse(format!("{path} has no plan")))?;
        let followed = self.reservations.plans.entry(path.to_owned()).or_default();
        let admitted = followed.plan.admit(&terms, id, &user.name, definition, self.now.wall);
        let booking = admitted.map_err(|why| {
            // After a restart the plan is too small until the nodes are back.
            let may_pass = self.recovery.nodes_holding_up_grants() > 0;
            let is_final = !may_pass || matches!(why, Rejection::Invalid(_));
            let kind = if is_final { RefusalKind::General } else { RefusalKind::Retriable };
            kind.because(format!("Queue {path} cannot admit {id}: {why}"))
        })?;
        let record = ReservationRecord {
            queue: path.to_owned(),
            reservation: booking.reservation().clone(),
        };
        followed.holds = None;
        self.reservations.stored_in = self.journal.write(Record::Reservation(Box::new(record)));
        Ok(())
    }
}
