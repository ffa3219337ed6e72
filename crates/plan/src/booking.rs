//! One reservation over time. A recurring one has a turn in each period, from its arrival on.

use std::time::Duration;

use ironwool_model::{Reservation, ReservationId, ReservedRoom, Resource, Timestamp};

use crate::Rejection;
use crate::profile::{Budget, FOREVER, Span, milliseconds, moment, overlap};

/// A reservation in a plan.
#[derive(Clone, Debug)]
pub struct Booking {
    /// Its room is that of its first turn: in order, within the window, and never empty.
    reservation: Reservation,
    window: Span,
    period: Option<i64>,
}

/// Where a reservation is at some time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Its window has yet to open, for the first time or again.
    Waiting {
        /// When it does.
        opens: Timestamp,
    },
    /// Applications may run in it.
    Open {
        /// What it is owed now, which may be nothing.
        room: Resource,
        /// When that changes, or the window closes.
        until: Timestamp,
        /// Its next room in this window, if it has none now.
        coming: Option<ReservedRoom>,
    },
    /// Its only window has closed.
    Over,
}

impl Booking {
    pub(crate) fn new(mut reservation: Reservation) -> Self {
        let definition = &reservation.definition;
        let window = moment(definition.arrival)..moment(definition.deadline);
        let period = definition.recurrence.as_deref().and_then(|text| text.parse().ok());
        let period = period.filter(|period| (1..=FOREVER).contains(period));
        reservation.room.retain(|room| !overlap(&span_of(room), &window).is_empty());
        reservation.room.sort_by_key(|room| room.start);
        Self { reservation, window, period }
    }

    /// What is stored of it.
    pub fn reservation(&self) -> &Reservation {
        &self.reservation
    }

    /// Its id.
    pub fn id(&self) -> ReservationId {
        self.reservation.id
    }

    /// Whose it is.
    pub fn user(&self) -> &str {
        &self.reservation.user
    }

    /// Where it is now. Its window opens `lead` early, and its room does not.
    pub fn phase(&self, now: Timestamp, lead: Duration) -> Phase {
        let Some(shift) = self.turn_ending_after(moment(now)) else { return Phase::Over };
        let opens = self.window.start + shift - milliseconds(lead);
        if moment(now) < opens {
            return Phase::Waiting { opens: Timestamp(opens) };
        }
        let (now, shifted) = (moment(now) - shift, |time| Timestamp(time + shift));
        let Some(next) = self.room_ending_after(now).first() else {
            return Phase::Open {
                room: Resource::ZERO,
                until: shifted(self.window.end),
                coming: None,
            };
        };
        let (span, resource) = (span_of(next), next.resource.clone());
        let (start, end) = (shifted(span.start), shifted(span.end));
        if span.start <= now {
            return Phase::Open { room: resource, until: end, coming: None };
        }
        let coming = Some(ReservedRoom { start, end, resource });
        Phase::Open { room: Resource::ZERO, until: start, coming }
    }

    /// Whether a window of its opens by `until` and closes after `from`.
    pub fn meets(&self, from: Timestamp, until: Timestamp) -> bool {
        let shift = self.turn_ending_after(moment(from));
        shift.is_some_and(|shift| self.window.start + shift <= until.0)
    }

    /// As Apache lists it: a pause is a piece of no room, and the times of a recurring reservation
    /// count from the start of a period.
    pub fn listed(&self, with_room: bool) -> Reservation {
        let Reservation { id, user, accepted, definition, .. } = &self.reservation;
        let room = if with_room { self.listed_room() } else { Vec::new() };
        let (user, definition) = (user.clone(), definition.clone());
        Reservation { id: *id, user, accepted: *accepted, definition, room }
    }

    fn listed_room(&self) -> Vec<ReservedRoom> {
        let origin = self.period.map_or(0, |period| (self.window.start / period + 1) * period);
        let whole = self.period.map_or(self.window.clone(), |period| origin..origin + period);
        let mut listed = Vec::<ReservedRoom>::new();
        // Two turns at most are read, which no budget stops.
        for (span, room) in self.pieces(&whole, &mut Budget::default()).unwrap_or_default() {
            let (start, end) = (Timestamp(span.start - origin), Timestamp(span.end - origin));
            if let Some(last) = listed.last().filter(|last| last.end < start) {
                listed.push(ReservedRoom { start: last.end, end: start, resource: Resource::ZERO });
            }
            listed.push(ReservedRoom { start, end, resource: room.clone() });
        }
        listed
    }

    pub(crate) fn period(&self) -> Option<i64> {
        self.period
    }

    /// The times at which it may have more than it had a period earlier.
    pub(crate) fn beginnings(&self) -> Vec<i64> {
        match self.period {
            Some(_) => vec![self.window.start],
            None => self.reservation.room.iter().map(|room| moment(room.start)).collect(),
        }
    }

    /// Its room within the span, in order, over all turns.
    pub(crate) fn pieces(
        &self,
        span: &Span,
        budget: &mut Budget,
    ) -> Result<Vec<(Span, &Resource)>, Rejection> {
        let (mut pieces, mut turn) = (Vec::new(), self.turn_ending_after(span.start));
        while let Some(shift) = turn.filter(|shift| self.window.start + shift < span.end) {
            let before = pieces.len();
            let rooms = self.room_ending_after(span.start - shift).iter().map(|room| {
                let Span { start, end } = span_of(room);
                (overlap(&(start + shift..end + shift), span), &room.resource)
            });
            pieces.extend(rooms.take_while(|(piece, _)| !piece.is_empty()));
            budget.spend((pieces.len() - before).max(1))?;
            turn = self.period.map(|period| shift + period);
        }
        Ok(pieces)
    }

    /// How long after the first turn that one comes.
    fn turn_ending_after(&self, time: i64) -> Option<i64> {
        if time < self.window.end {
            return Some(0);
        }
        self.period.map(|period| ((time - self.window.end) / period + 1) * period)
    }

    fn room_ending_after(&self, time: i64) -> &[ReservedRoom] {
        let room = &self.reservation.room;
        &room[room.partition_point(|room| moment(room.end) <= time)..]
    }
}

fn span_of(room: &ReservedRoom) -> Span {
    moment(room.start)..moment(room.end)
}
