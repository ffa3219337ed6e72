//! An amount that changes over time, and the bound on the work done with such amounts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use ironwool_model::{Resource, Timestamp};

use crate::{MAX_STEPS, Rejection};

/// Milliseconds since 1970.
pub(crate) type Span = Range<i64>;

/// Times and lengths are cut to this, some 36 million years, so that a few can be added.
pub(crate) const FOREVER: i64 = 1 << 60;

pub(crate) fn moment(time: Timestamp) -> i64 {
    time.0.clamp(0, FOREVER)
}

pub(crate) fn milliseconds(duration: Duration) -> i64 {
    moment(Timestamp(0) + duration)
}

pub(crate) fn overlap(one: &Span, other: &Span) -> Span {
    one.start.max(other.start)..one.end.min(other.end)
}

/// The steps that one admission has taken.
#[derive(Default)]
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Rejection> {
        self.0 += steps;
        if self.0 > MAX_STEPS { Err(Rejection::TooMuchWork) } else { Ok(()) }
    }
}

/// Each amount holds from its time until the next. The first holds from the earliest time.
#[derive(Clone, Debug)]
pub(crate) struct Profile(BTreeMap<i64, Resource>);

impl Profile {
    pub(crate) fn flat(amount: Resource) -> Self {
        Self([(i64::MIN, amount)].into())
    }

    /// The sum of amounts that each hold for a span.
    pub(crate) fn sum(pieces: impl IntoIterator<Item = (Span, Resource)>) -> Self {
        let mut steps = Self::flat(Resource::ZERO).0;
        for (span, amount) in pieces {
            *steps.entry(span.start).or_default() += &amount;
            *steps.entry(span.end).or_default() -= &amount;
        }
        let mut total = Resource::ZERO;
        steps.retain(|time, step| {
            let is_change = *time == i64::MIN || *step != Resource::ZERO;
            total += step;
            step.clone_from(&total);
            is_change
        });
        Self(steps)
    }

    /// The span in order, cut wherever the amount may change.
    pub(crate) fn read(
        &self,
        span: &Span,
        budget: &mut Budget,
    ) -> Result<Vec<(Span, &Resource)>, Rejection> {
        let mut pieces = Vec::new();
        if !span.is_empty() {
            let (mut start, mut amount) = (span.start, self.at(span.start));
            for (time, next) in self.0.range(span.start + 1..span.end) {
                pieces.push((start..*time, amount));
                (start, amount) = (*time, next);
            }
            pieces.push((start..span.end, amount));
        }
        budget.spend(pieces.len().max(1))?;
        Ok(pieces)
    }

    pub(crate) fn change(
        &mut self,
        span: &Span,
        budget: &mut Budget,
        change: impl Fn(&mut Resource),
    ) -> Result<(), Rejection> {
        if span.is_empty() {
            return Ok(());
        }
        for time in [span.start, span.end] {
            self.0.insert(time, self.at(time).clone());
        }
        let mut changed = 0;
        for (_, amount) in self.0.range_mut(span.clone()) {
            change(amount);
            changed += 1;
        }
        budget.spend(changed)
    }

    /// The first time after this one at which the amount may change.
    pub(crate) fn next_change(&self, time: i64) -> i64 {
        self.0.range(time + 1..).next().map_or(i64::MAX, |(time, _)| *time)
    }

    /// A copy that is good within the span.
    pub(crate) fn cut(&self, span: &Span, budget: &mut Budget) -> Result<Self, Rejection> {
        let pieces = self.read(span, budget)?;
        Ok(Self::of(pieces.into_iter().map(|(span, amount)| (span.start, amount))))
    }

    /// The span with time running backwards: what held at `t` holds at `-t - 1`.
    pub(crate) fn mirror(&self, span: &Span, budget: &mut Budget) -> Result<Self, Rejection> {
        let pieces = self.read(span, budget)?;
        Ok(Self::of(pieces.into_iter().map(|(span, amount)| (-span.end, amount))))
    }

    fn of<'a>(steps: impl Iterator<Item = (i64, &'a Resource)>) -> Self {
        let mut profile = Self::flat(Resource::ZERO);
        profile.0.extend(steps.map(|(time, amount)| (time, amount.clone())));
        profile
    }

    fn at(&self, time: i64) -> &Resource {
        static NOTHING: Resource = Resource::ZERO;
        self.0.range(..=time).next_back().map_or(&NOTHING, |(_, amount)| amount)
    }
}
