//! The limit on what one user has reserved on average, over any stretch as long as the window.

use ironwool_model::Resource;

use crate::load::{load, worst_stretches};
use crate::profile::{Budget, Span, milliseconds, moment};
use crate::{Booking, Rejection, Terms};

/// Refuses `new` if it would take its user, who has `own` already, above the limit.
pub(crate) fn check_average(
    terms: &Terms,
    own: &[&Booking],
    new: &Booking,
    budget: &mut Budget,
) -> Result<(), Rejection> {
    let (policy, room) = (terms.policy, &new.reservation().room);
    let window_ms = milliseconds(policy.window);
    let Some((first, last)) = room.first().zip(room.last()) else { return Ok(()) };
    // An average is never above the peak.
    if window_ms == 0 || policy.average_limit >= policy.instantaneous_limit.min(1.0) {
        return Ok(());
    }
    let (start, end) = (moment(first.start), moment(last.end));
    let stretches = match new.period() {
        None => Vec::from([Span { start: start - window_ms, end: end + window_ms }]),
        Some(period) => worst_stretches(own, start, period, window_ms, budget)?,
    };
    let load = load(terms, &[own, &[new]].concat(), &stretches, budget)?;
    let limit = terms.part(policy.average_limit);
    for stretch in &stretches {
        let pieces = load.read(stretch, budget)?;
        let allowed = |amount| i128::from(amount) * i128::from(window_ms);
        if limit.amounts().any(|(name, most)| peak(&pieces, name, window_ms) > allowed(most)) {
            return Err(Rejection::AverageLimit { limit, window_ms });
        }
    }
    Ok(())
}

/// The most amount times milliseconds in any part of this length. Such a part starts or ends where
/// the amount changes.
fn peak(pieces: &[(Span, &Resource)], name: &str, length: i64) -> i128 {
    let area = |amount: &Resource, length: i64| i128::from(amount.get(name)) * i128::from(length);
    let mut before = vec![0];
    for (span, amount) in pieces {
        before.push(before[before.len() - 1] + area(amount, span.end - span.start));
    }
    let until = |time: i64| {
        let whole = pieces.partition_point(|(span, _)| span.end <= time);
        let part = pieces.get(whole).map(|(span, amount)| area(amount, (time - span.start).max(0)));
        before[whole] + part.unwrap_or(0)
    };
    let starts = pieces.iter().flat_map(|(span, _)| [span.start, span.end - length]);
    starts.map(|start| until(start + length) - until(start)).max().unwrap_or(0)
}
