//! The plan of a reservable queue: who has been promised how much, and when.
//!
//! It is pure, and knows nothing of nodes or applications. [`Plan::admit`] finds room for a
//! definition, and a [`Booking`] tells what a reservation is owed at any time:
//!
//! ```
//! use std::time::Duration;
//! use ironwool_model::*;
//! use ironwool_plan::{Phase, Plan, Terms};
//!
//! let (rules, policy) = (ReservationRules::default(), PlanPolicy::default());
//! let (capacity, largest) = (Resource::new(4096, 4), Resource::new(2048, 2));
//! let accounting = Accounting::Memory;
//! let terms = Terms { rules: &rules, policy: &policy, accounting, capacity, largest };
//! let gang = ReservationRequest::gang(Resource::new(1024, 1), 3, Duration::from_secs(60));
//! let definition = ReservationDefinition {
//!     arrival: Timestamp(60_000),
//!     deadline: Timestamp(120_000),
//!     requests: vec![gang],
//!     ..ReservationDefinition::default()
//! };
//!
//! let mut plan = Plan::default();
//! let booking = plan.admit(&terms, ReservationId::default(), "alice", definition, Timestamp(0))?;
//! let Phase::Open { room, .. } = booking.phase(Timestamp(90_000), rules.step) else { panic!() };
//! assert_eq!(room, Resource::new(3072, 3));
//! # Ok::<(), ironwool_plan::Rejection>(())
//! ```

#![warn(missing_docs)]

mod average;
mod booking;
mod load;
mod placing;
mod profile;
mod rejection;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use ironwool_model::{Reservation, ReservationDefinition, ReservationId, Timestamp};

pub use booking::{Booking, Phase};
pub use rejection::Rejection;
pub use terms::Terms;

use crate::placing::Admission;
use crate::profile::{Budget, Profile, Span, milliseconds, moment};

/// How many reservations a plan holds, with those that have ended and are still listed.
pub const MAX_RESERVATIONS: usize = 10_000;
/// How many of those one user may have.
pub const MAX_RESERVATIONS_PER_USER: usize = 2_000;
/// How many windows a new one may overlap. Each open window costs the scheduler a queue.
pub const MAX_OVERLAPS: usize = 1_000;
/// How many requests a definition may have.
pub const MAX_REQUESTS: usize = 100;
/// How often the room of one reservation may change within its window.
pub const MAX_PIECES: usize = 1_000;
/// How often that of all reservations together may.
pub const MAX_PIECES_IN_PLAN: usize = 200_000;
/// How many stretches of time one admission may look at.
pub const MAX_STEPS: usize = 500_000;
const MAX_NAME_BYTES: usize = 1024;

/// The reservations of one queue.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    bookings: BTreeMap<ReservationId, Booking>,
}

impl Plan {
    /// Finds room for a definition, and books it in place of whatever had this id. A rejection
    /// changes nothing.
    pub fn admit(
        &mut self,
        terms: &Terms,
        id: ReservationId,
        user: &str,
        definition: ReservationDefinition,
        now: Timestamp,
    ) -> Result<&Booking, Rejection> {
        let period = terms.check(&definition, now)?;
        let others = Vec::from_iter(self.bookings().filter(|other| other.id() != id));
        let own = Vec::from_iter(others.iter().copied().filter(|other| other.user() == user));
        let pieces: usize = others.iter().map(|other| other.reservation().room.len()).sum();
        if others.len() >= MAX_RESERVATIONS || pieces >= MAX_PIECES_IN_PLAN {
            return Err(Rejection::PlanIsFull);
        }
        if own.len() >= MAX_RESERVATIONS_PER_USER {
            return Err(Rejection::UserHasTooMany);
        }
        let until = if period.is_some() { Timestamp(i64::MAX) } else { definition.deadline };
        let from = definition.arrival.max(now);
        if others.iter().filter(|other| other.meets(from, until)).count() >= MAX_OVERLAPS {
            return Err(Rejection::TooManyOverlaps);
        }
        let user = user.to_owned();
        let wanted = Reservation { id, user, accepted: now, definition, room: Vec::new() };
        let booking = Admission { terms, others, own, wanted, period }.book()?;
        Ok(self.bookings.entry(id).insert_entry(booking).into_mut())
    }

    /// Takes back a reservation that was admitted earlier, whether or not it still fits.
    pub fn restore(&mut self, reservation: Reservation) {
        self.bookings.insert(reservation.id, Booking::new(reservation));
    }

    /// Gives up a reservation's room.
    pub fn remove(&mut self, id: ReservationId) -> Option<Booking> {
        self.bookings.remove(&id)
    }

    /// The reservation with this id.
    pub fn booking(&self, id: ReservationId) -> Option<&Booking> {
        self.bookings.get(&id)
    }

    /// Every reservation, by id.
    pub fn bookings(&self) -> impl Iterator<Item = &Booking> {
        self.bookings.values()
    }

    /// The reservations to drop so that the rest fit a capacity that has shrunk, from now to the
    /// end of the enforcement window. Those that were accepted first are kept first.
    pub fn excess(&self, terms: &Terms, now: Timestamp) -> Vec<ReservationId> {
        let (now, ahead) = (moment(now), milliseconds(terms.policy.enforcement_window));
        self.excess_within(terms, now..now + ahead.max(1))
            // If that is too much work, the later moments are judged when they come.
            .or_else(|_| self.excess_within(terms, now..now + 1))
            .unwrap_or_default()
    }

    fn excess_within(&self, terms: &Terms, span: Span) -> Result<Vec<ReservationId>, Rejection> {
        let budget = &mut Budget::default();
        let mut free = Profile::flat(terms.counted(&terms.capacity));
        let mut by_age = Vec::from_iter(self.bookings());
        by_age.sort_by_key(|booking| (booking.reservation().accepted, booking.id()));
        let mut dropped = Vec::new();
        for booking in by_age {
            let pieces = booking.pieces(&span, budget)?;
            let mut fits = true;
            for (span, room) in &pieces {
                let room = terms.counted(room);
                fits &= free.read(span, budget)?.iter().all(|(_, free)| room.fits_in(free));
            }
            if !fits {
                dropped.push(booking.id());
                continue;
            }
            for (span, room) in &pieces {
                let room = terms.counted(room);
                free.change(span, budget, |free| *free -= &room)?;
            }
        }
        Ok(dropped)
    }
}
