//! What reservations take together, and what that leaves for another.
//!
//! A recurring reservation must fit in every turn, for ever, and yet little time needs looking at.
//! All periods divide one cycle. Where nothing has begun for a cycle, the load is no higher than it
//! was a cycle earlier. So the worst comes within one cycle of some beginning.

use ironwool_model::Resource;

use crate::profile::{Budget, FOREVER, Profile, Span, overlap};
use crate::{Booking, Rejection, Terms};

/// The stretches in which the load is worst, for a reservation that recurs from `arrival` on. Each
/// is widened by `margin`. They are in order, and apart.
pub(crate) fn worst_stretches(
    bookings: &[&Booking],
    arrival: i64,
    period: i64,
    margin: i64,
    budget: &mut Budget,
) -> Result<Vec<Span>, Rejection> {
    let cycle = bookings.iter().filter_map(|other| other.period()).fold(period, common_multiple);
    let mut beginnings = vec![arrival];
    for booking in bookings {
        let later = booking.beginnings();
        budget.spend(later.len())?;
        beginnings.extend(later.into_iter().filter(|time| *time > arrival));
    }
    beginnings.sort_unstable();
    let mut stretches = Vec::<Span>::new();
    for time in beginnings {
        let (start, end) = (time - margin, time + cycle + margin);
        match stretches.last_mut().filter(|last| last.end >= start) {
            Some(last) => last.end = end,
            None => stretches.push(start..end),
        }
    }
    Ok(stretches)
}

/// What the reservations take together. It is right within the stretches.
pub(crate) fn load(
    terms: &Terms,
    bookings: &[&Booking],
    stretches: &[Span],
    budget: &mut Budget,
) -> Result<Profile, Rejection> {
    let hull = stretches.first().zip(stretches.last()).map(|(first, last)| first.start..last.end);
    let mut pieces = Vec::new();
    for booking in bookings {
        let spans = if booking.period().is_some() { stretches } else { hull.as_slice() };
        for span in spans {
            budget.spend(1)?;
            let found = booking.pieces(span, budget)?;
            pieces.extend(found.into_iter().map(|(span, room)| (span, terms.counted(room))));
        }
    }
    Ok(Profile::sum(pieces))
}

/// Lowers `free`, within the window, to what the reservations leave of `limit` in every turn.
pub(crate) fn leave_free(
    free: &mut Profile,
    terms: &Terms,
    (bookings, limit): (&[&Booking], &Resource),
    (window, period): (&Span, Option<i64>),
    budget: &mut Budget,
) -> Result<(), Rejection> {
    let stretches = match period {
        None => vec![window.clone()],
        Some(period) => worst_stretches(bookings, window.start, period, 0, budget)?,
    };
    let (load, limit) = (load(terms, bookings, &stretches, budget)?, terms.counted(limit));
    free.change(window, budget, |free| lower(free, &limit))?;
    for stretch in &stretches {
        let pieces = load.read(stretch, budget)?;
        for (span, taken) in pieces.into_iter().filter(|(_, taken)| **taken != Resource::ZERO) {
            let mut left = limit.clone();
            left -= taken;
            for part in in_first_turn(span, window, period) {
                free.change(&part, budget, |free| lower(free, &left))?;
            }
        }
    }
    Ok(())
}

/// The parts of the window that fall on the span in some turn.
fn in_first_turn(span: Span, window: &Span, period: Option<i64>) -> [Span; 2] {
    let Some(period) = period else { return [span, 0..0] };
    let start = window.start + (span.start - window.start).rem_euclid(period);
    let end = start + (span.end - span.start).min(period);
    [start..end, start - period..end - period].map(|part| overlap(&part, window))
}

fn lower(amount: &mut Resource, limit: &Resource) {
    let lowest = |all: Resource, (name, had): (&str, i64)| all.with(name, had.min(limit.get(name)));
    *amount = amount.amounts().fold(Resource::ZERO, lowest);
}

/// The site may have changed the maximum period since some were admitted, so it is not the cycle.
fn common_multiple(one: i64, other: i64) -> i64 {
    let (mut divisor, mut rest) = (one, other);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (one / divisor).saturating_mul(other).min(FOREVER)
}
