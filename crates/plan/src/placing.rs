//! Finding times for a definition's gangs.
//!
//! There are two ways, as in Apache. *Spreading* cuts the window into slots as long as a gang's
//! duration, and fills the emptiest first. If that fails, *packing* puts each gang as early as it
//! fits. To put them as late as they fit, both run on time that is mirrored.

use std::collections::BTreeSet;

use ironwool_model::{
    Reservation, ReservationInterpreter, ReservationRequest, ReservedRoom, Resource, Timestamp,
};

use crate::average::check_average;
use crate::load::leave_free;
use crate::profile::{Budget, FOREVER, Profile, Span, moment};
use crate::terms::times;
use crate::{Booking, MAX_PIECES, Rejection, Terms};

/// Spreading looks at no more slots than this, from the favoured end of the window.
const MAX_SLOTS: i64 = 1_000;
/// Spreading fills a slot in about this many rounds.
const ROUNDS: i64 = 10;

/// A definition that has passed its checks, and the plan that it is to join.
pub(crate) struct Admission<'a> {
    pub(crate) terms: &'a Terms<'a>,
    pub(crate) others: Vec<&'a Booking>,
    /// Those of `others` that are the same user's.
    pub(crate) own: Vec<&'a Booking>,
    /// Without its room.
    pub(crate) wanted: Reservation,
    pub(crate) period: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Spread,
    Pack,
}

/// Whole gangs, each lot for one span.
type Lots = Vec<(Span, Resource)>;

impl Admission<'_> {
    pub(crate) fn book(self) -> Result<Booking, Rejection> {
        let (terms, definition) = (self.terms, &self.wanted.definition);
        let budget = &mut Budget::default();
        let window = moment(definition.arrival)..moment(definition.deadline);
        let when = (&window, self.period);
        let mut in_plan = Profile::flat(terms.counted(&terms.capacity));
        leave_free(&mut in_plan, terms, (&self.others, &terms.capacity), when, budget)?;
        let limit = terms.part(terms.policy.instantaneous_limit);
        let mut for_user = in_plan.cut(&window, budget)?;
        if limit != terms.capacity {
            leave_free(&mut for_user, terms, (&self.own, &limit), when, budget)?;
        }

        let mut objection = None;
        for (way, window, earliest) in self.tries(&window) {
            let Some(booking) = self.place(&for_user, way, &window, earliest, budget)? else {
                continue;
            };
            let judged = match booking.reservation().room.len() {
                ..=MAX_PIECES => check_average(terms, &self.own, &booking, budget),
                _ => Err(Rejection::TooManyPieces),
            };
            match judged {
                Ok(()) => return Ok(booking),
                Err(why) => objection = Some(why),
            }
        }
        Err(objection.unwrap_or_else(|| {
            let mut tries = self.tries(&window).into_iter();
            let fits_the_plan = |(way, window, earliest)| {
                matches!(self.place(&in_plan, way, &window, earliest, budget), Ok(Some(_)))
            };
            match limit != terms.capacity && tries.any(fits_the_plan) {
                true => Rejection::InstantaneousLimit(limit),
                false => Rejection::NoRoom(terms.capacity.clone()),
            }
        }))
    }

    /// Each way to try, with its window and whether it favours the start of that.
    fn tries(&self, window: &Span) -> Vec<(Way, Span, bool)> {
        let now = moment(self.wanted.accepted);
        let has_begun = self.period.is_none() && window.start < now;
        let ahead = if has_begun { now..window.end } else { window.clone() };
        let ways = [Way::Spread, Way::Pack].into_iter();
        let ways = ways.filter(|way| self.terms.policy.spread || *way == Way::Pack);
        let earliest = self.terms.rules.earliest_first;
        let mut tries = Vec::from_iter(ways.map(|way| (way, ahead.clone(), earliest)));
        // Apache plans in the past too. A client whose window is a tight fit relies on that, and so
        // does one that updates a reservation that is under way. As little as possible is lost.
        tries.extend(has_begun.then(|| (Way::Pack, window.clone(), false)));
        tries
    }

    fn place(
        &self,
        free: &Profile,
        way: Way,
        window: &Span,
        earliest: bool,
        budget: &mut Budget,
    ) -> Result<Option<Booking>, Rejection> {
        let (terms, definition) = (self.terms, &self.wanted.definition);
        let mut stages = Vec::from_iter(definition.requests.iter().map(|r| Stage::new(terms, r)));
        let turned = |span: &Span| if earliest { span.clone() } else { -span.end..-span.start };
        let free = if earliest { free.cut(window, budget)? } else { free.mirror(window, budget)? };
        if !earliest {
            stages.reverse();
        }
        let mut search = Search { terms, way, free, budget };
        let Some(lots) = search.all(definition.interpreter, &stages, &turned(window))? else {
            return Ok(None);
        };
        let sum = Profile::sum(lots.into_iter().map(|(span, lot)| (turned(&span), lot)));
        let pieces = sum.read(window, budget)?.into_iter();
        let room = pieces.filter(|(_, room)| **room != Resource::ZERO).map(|(span, room)| {
            let (start, end) = (Timestamp(span.start), Timestamp(span.end));
            ReservedRoom { start, end, resource: room.clone() }
        });
        let room = Vec::from_iter(room);
        let is_of_use = self.period.is_some()
            || room.last().is_some_and(|last| last.end > self.wanted.accepted);
        Ok(is_of_use.then(|| Booking::new(Reservation { room, ..self.wanted.clone() })))
    }
}

/// One request, in gangs and in whole steps.
struct Stage {
    gang: Resource,
    /// The part of `gang` that counts. It has some memory.
    counted: Resource,
    gangs: i64,
    duration: i64,
}

impl Stage {
    fn new(terms: &Terms, request: &ReservationRequest) -> Self {
        let gang = times(&request.size, request.concurrency.into());
        Self {
            counted: terms.counted(&gang),
            gang,
            gangs: (request.containers / request.concurrency).into(),
            duration: terms.round_up(request.duration_ms.min(FOREVER)),
        }
    }

    fn gangs_in(&self, free: &Resource) -> i64 {
        let needs = self.counted.amounts().filter(|(_, amount)| *amount > 0);
        needs.map(|(name, amount)| free.get(name).max(0) / amount).min().unwrap_or(0)
    }

    fn work(&self) -> f64 {
        self.gang.memory_mb as f64 * self.gangs as f64 * self.duration as f64
    }
}

struct Search<'a> {
    terms: &'a Terms<'a>,
    way: Way,
    free: Profile,
    budget: &'a mut Budget,
}

impl Search<'_> {
    fn all(
        &mut self,
        interpreter: ReservationInterpreter,
        stages: &[Stage],
        window: &Span,
    ) -> Result<Option<Lots>, Rejection> {
        match interpreter {
            ReservationInterpreter::All => {
                let mut lots = Lots::new();
                for stage in stages {
                    let Some(more) = self.stage(stage, window)? else { return Ok(None) };
                    lots.extend(more);
                }
                Ok(Some(lots))
            }
            ReservationInterpreter::Any => {
                for stage in stages {
                    if let Some(lots) = self.tentatively(window, |it| it.stage(stage, window))? {
                        return Ok(Some(lots));
                    }
                }
                Ok(None)
            }
            ReservationInterpreter::Order => self.in_order(stages, window, false),
            ReservationInterpreter::OrderNoGap => {
                // A gap may close if the whole chain starts after whatever is in its way.
                let pieces = self.free.read(window, self.budget)?;
                let mut starts = Vec::from_iter(pieces.into_iter().map(|(span, _)| span.start));
                starts.truncate(if self.way == Way::Pack { usize::MAX } else { 1 });
                for start in starts {
                    let rest = start..window.end;
                    let chain = self.tentatively(window, |it| it.in_order(stages, &rest, true))?;
                    if chain.is_some() {
                        return Ok(chain);
                    }
                }
                Ok(None)
            }
        }
    }

    /// Runs a search, and gives back the room that it took.
    fn tentatively(
        &mut self,
        window: &Span,
        search: impl FnOnce(&mut Self) -> Result<Option<Lots>, Rejection>,
    ) -> Result<Option<Lots>, Rejection> {
        let untouched = self.free.cut(window, self.budget)?;
        let found = search(self);
        self.free = untouched;
        found
    }

    fn in_order(
        &mut self,
        stages: &[Stage],
        window: &Span,
        without_gaps: bool,
    ) -> Result<Option<Lots>, Rejection> {
        let (mut lots, mut time) = (Lots::new(), window.start);
        for (index, stage) in stages.iter().enumerate() {
            let end = match self.way {
                Way::Pack => window.end,
                Way::Spread => self.fair_end(&stages[index..], time..window.end),
            };
            let Some(mut more) = self.stage(stage, &(time..end))? else { return Ok(None) };
            more.sort_by_key(|(span, _)| span.start);
            for lot in more {
                if without_gaps && !lots.is_empty() && lot.0.start > time {
                    return Ok(None);
                }
                time = time.max(lot.0.end);
                lots.push(lot);
            }
        }
        Ok(Some(lots))
    }

    /// The stages share the window's spare time by their work. This is where the first one's ends.
    fn fair_end(&self, stages: &[Stage], window: Span) -> i64 {
        let [first, _, ..] = stages else { return window.end };
        let needed = stages.iter().map(|stage| stage.duration).fold(0, i64::saturating_add);
        let spare = (window.end - window.start).saturating_sub(needed).max(0);
        let share = first.work() / stages.iter().map(Stage::work).sum::<f64>();
        let end = window.start + first.duration + (spare as f64 * share) as i64;
        self.terms.round_down(end).min(window.end)
    }

    fn stage(&mut self, stage: &Stage, window: &Span) -> Result<Option<Lots>, Rejection> {
        match self.way {
            Way::Spread => self.spread(stage, window),
            Way::Pack => self.pack(stage, window),
        }
    }

    fn spread(&mut self, stage: &Stage, window: &Span) -> Result<Option<Lots>, Rejection> {
        let count = ((window.end - window.start) / stage.duration).min(MAX_SLOTS);
        let slot = |start| start..start + stage.duration;
        let mut slots = BTreeSet::new();
        for start in (0..count).map(|index| window.start + index * stage.duration) {
            slots.insert((self.fullness(&slot(start))?, start));
        }
        let per_round = (stage.gangs / count.max(1) / ROUNDS).max(1);
        let (mut lots, mut left) = (Lots::new(), stage.gangs);
        while let Some((_, start)) = slots.pop_first().filter(|_| left > 0) {
            let taken = self.take(stage, slot(start), left.min(per_round), &mut lots)?;
            if taken > 0 {
                left -= taken;
                slots.insert((self.fullness(&slot(start))?, start));
            }
        }
        Ok((left == 0).then_some(lots))
    }

    fn pack(&mut self, stage: &Stage, window: &Span) -> Result<Option<Lots>, Rejection> {
        let (mut lots, mut left, mut start) = (Lots::new(), stage.gangs, window.start);
        while left > 0 && start + stage.duration <= window.end {
            let span = start..start + stage.duration;
            left -= self.take(stage, span.clone(), left, &mut lots)?;
            let pieces = self.free.read(&span, self.budget)?;
            let full = pieces.iter().rfind(|(_, free)| stage.gangs_in(free) == 0);
            let Some((full, _)) = full else { continue };
            start = self.free.next_change(full.start).min(window.end);
        }
        Ok((left == 0).then_some(lots))
    }

    /// Books as many gangs as fit all through the span, up to `most`, and tells how many.
    fn take(
        &mut self,
        stage: &Stage,
        span: Span,
        most: i64,
        lots: &mut Lots,
    ) -> Result<i64, Rejection> {
        let pieces = self.free.read(&span, self.budget)?;
        let gangs = pieces.iter().map(|(_, free)| stage.gangs_in(free)).fold(most, i64::min);
        if gangs > 0 {
            let taken = times(&stage.counted, gangs);
            self.free.change(&span, self.budget, |free| *free -= &taken)?;
            lots.push((span, times(&stage.gang, gangs)));
        }
        Ok(gangs)
    }

    /// Billionths of the plan that are taken, times milliseconds.
    fn fullness(&mut self, span: &Span) -> Result<i128, Rejection> {
        let pieces = self.free.read(span, self.budget)?.into_iter().map(|(span, free)| {
            let mut taken = self.terms.capacity.clone();
            taken -= free;
            let billionths = (self.terms.share(&taken).min(1.0) * 1e9).round() as i128;
            billionths * i128::from(span.end - span.start)
        });
        Ok(pieces.sum())
    }
}
