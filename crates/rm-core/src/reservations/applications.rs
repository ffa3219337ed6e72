//! Applications in a reservable queue: which leaf each gets, and what a closing window does to it.
//!
//! As in Apache, an application's report names the reservable queue, and not that leaf.

use ironwool_model::{ApplicationId, AttemptState, Cause, Reason, Refusal, ReservationId, User};
use ironwool_plan::Phase;
use ironwool_scheduler::QueueKey;

use super::calls::Right;
use super::policy;
use crate::application::Live;
use crate::dates::iso_8601;
use crate::{Cluster, Effect, Notice};

impl Cluster {
    /// Refuses a user who may not run in a reservable queue, with this reservation or with none.
    pub(crate) fn check_may_use_plan(
        &self,
        user: &User,
        queue: QueueKey,
        reservation: Option<ReservationId>,
    ) -> Result<(), Refusal> {
        let (queue, of_leaf) = self.plan_above(queue).unwrap_or((queue, None));
        self.check_right(user, Right::Submit, queue, of_leaf.or(reservation))
    }

    /// The leaf in which an application runs that names this queue and this reservation.
    pub(crate) fn leaf_for(
        &self,
        name: &str,
        reservation: Option<ReservationId>,
    ) -> Result<QueueKey, String> {
        let Some(queue) = self.reservable_queue(name) else {
            return self.scheduler.find_leaf(name).map_err(|why| why.to_string());
        };
        let path = self.scheduler.queue_path(queue);
        if let Some(id) = reservation {
            self.journal.rely_on(self.reservations.stored_in);
            let (at, booking) =
                self.reservations.find(id).ok_or_else(|| format!("there is no {id}"))?;
            if at != path {
                return Err(format!("{id} is in queue {at}, not in {path}"));
            }
            match booking.phase(self.now.wall, self.reservation_rules().step) {
                Phase::Open { .. } => {}
                Phase::Waiting { opens } => {
                    return Err(format!(
                        "the window of {id} does not open until {}",
                        iso_8601(opens)
                    ));
                }
                Phase::Over => {
                    let deadline = iso_8601(booking.reservation().definition.deadline);
                    return Err(format!("the window of {id} closed at {deadline}"));
                }
            }
        }
        self.leaf_of(queue, reservation)
            .ok_or_else(|| format!("queue {path} could not make a leaf for it"))
    }

    /// The same after a restart, during which its window may have closed.
    pub(crate) fn leaf_after_restart(
        &self,
        name: &str,
        reservation: Option<ReservationId>,
    ) -> Result<QueueKey, String> {
        let named_leaf = name.rsplit_once('.').and_then(|(above, leaf)| {
            Some((above, Some(leaf.parse().ok()?)))
                .filter(|_| self.reservable_queue(above).is_some())
        });
        let (name, reservation) = named_leaf.unwrap_or((name, reservation));
        self.leaf_for(name, reservation).or_else(|why| {
            let policy = self.queue(name).and_then(|queue| policy(&self.scheduler, queue));
            if policy.is_some_and(|policy| policy.move_on_expiry) {
                self.leaf_for(name, None)
            } else {
                Err(why)
            }
        })
    }

    /// Apache runs such an application as if it named no reservation. We do too, and say so.
    pub(crate) fn note_unused_reservation(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live(id) else { return };
        let queue = live.history.record.queue.clone();
        if let Some(reservation) = live.submission.reservation
            && self.reservable_queue(&queue).is_none()
        {
            let notice = Notice::ReservationIgnored { application: id, reservation, queue };
            self.effects.push_back(Effect::Notice(notice));
        }
    }

    /// Moves the applications of a closed window to the default leaf, or kills them. One that the
    /// default leaf will not take stays where it is, without a guarantee.
    pub(super) fn evict(&mut self, queue: QueueKey, leaf: QueueKey, reservation: ReservationId) {
        if self.scheduler.queue_applications(leaf).all == 0 {
            return;
        }
        let moves = policy(&self.scheduler, queue).is_none_or(|policy| policy.move_on_expiry);
        let inside = self
            .applications
            .each_live()
            .filter(|live| self.scheduler.queue_of(live.key) == Some(leaf));
        let inside =
            inside.map(|live| (live.id(), live.key, live.history.record.outcome.is_some()));
        for (id, key, has_outcome) in Vec::from_iter(inside) {
            match (self.leaf_of(queue, None).filter(|_| moves), has_outcome) {
                (Some(default), _) => {
                    let _it_may_stay = self.scheduler.move_application(key, default);
                    if let Some(live) = self.applications.live_mut(id) {
                        self.census.update(live, &self.scheduler);
                    }
                }
                (None, true) => self.close(id, AttemptState::Finished),
                (None, false) => self.kill_because(
                    id,
                    format!(
                        "{id} was killed because {reservation} has ended or is gone, and queue {} \
                         keeps no application after that (reservation-move-on-expiry)",
                        self.scheduler.queue_path(queue)
                    ),
                ),
            }
        }
    }

    /// The scheduler sees only a leaf with too small a guarantee, and knows no key that sets it.
    pub(crate) fn with_reservation(&self, live: &Live, reason: Reason) -> Reason {
        let leaf = self.scheduler.queue_of(live.key);
        let Some((leaf, (queue, id))) = leaf.and_then(|leaf| Some((leaf, self.plan_above(leaf)?)))
        else {
            return reason;
        };
        let [leaf, path] = [leaf, queue].map(|queue| self.scheduler.queue_path(queue));
        let setting = reason.setting.as_ref().map(|key| key.replace(leaf, path));
        let is_about_shares = matches!(
            reason.cause,
            Cause::MastersShare
                | Cause::UserLimit
                | Cause::QueueFull
                | Cause::ClusterFull
                | Cause::Line
        );
        let Some(id) = id.filter(|_| is_about_shares) else { return Reason { setting, ..reason } };
        let step = self.reservation_rules().step;
        let phase =
            self.reservations.find(id).map(|(_, booking)| booking.phase(self.now.wall, step));
        let (summary, remedy) = match phase {
            Some(Phase::Open { coming: Some(room), .. }) => (
                format!(
                    "{id} gives it no room before {}, and then {}",
                    iso_8601(room.start),
                    room.resource
                ),
                "that time",
            ),
            Some(Phase::Open { room, until, .. }) if room.memory_mb > 0 => {
                let summary =
                    format!("{}; {id} gives it {room} until {}", reason.summary, iso_8601(until));
                return Reason { summary, setting, ..reason };
            }
            _ => (
                format!("the room of {id} has ended"),
                "an update of the reservation, or a move to another queue",
            ),
        };
        let queue = Some(path.to_owned());
        Reason {
            request: reason.request,
            queue,
            ..Reason::new(Cause::Reservation, summary, remedy)
        }
    }

    /// The reservable queue that has this leaf, and the leaf's reservation unless it is the default.
    fn plan_above(&self, leaf: QueueKey) -> Option<(QueueKey, Option<ReservationId>)> {
        let queue = self.scheduler.lineage(leaf).nth(1)?;
        policy(&self.scheduler, queue)?;
        Some((queue, self.scheduler.queue_definition(leaf).name.parse().ok()))
    }
}
