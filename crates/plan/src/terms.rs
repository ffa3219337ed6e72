//! What a plan has to give, how that is counted, and what a definition must be like.

use ironwool_model::{
    Accounting, PlanPolicy, ReservationDefinition, ReservationInterpreter, ReservationRequest,
    ReservationRules, Resource, Timestamp,
};

use crate::profile::{milliseconds, moment};
use crate::{MAX_NAME_BYTES, MAX_REQUESTS, Rejection};

/// What a plan is judged by at this moment.
#[derive(Clone, Debug)]
pub struct Terms<'a> {
    /// The cluster's rules.
    pub rules: &'a ReservationRules,
    /// The queue's rules.
    pub policy: &'a PlanPolicy,
    /// Which types count.
    pub accounting: Accounting,
    /// What the queue is guaranteed.
    pub capacity: Resource,
    /// The queue's largest container.
    pub largest: Resource,
}

impl Terms<'_> {
    /// The amount without the types that do not count.
    pub fn counted(&self, amount: &Resource) -> Resource {
        match self.accounting {
            Accounting::Memory => Resource::new(amount.memory_mb, 0),
            Accounting::Dominant => amount.clone(),
        }
    }

    /// The largest share of the plan that the amount has of any type that counts.
    pub fn share(&self, amount: &Resource) -> f64 {
        let counted = self.counted(amount);
        let shares = counted.amounts().filter(|(_, amount)| *amount > 0);
        shares
            .map(|(name, amount)| amount as f64 / self.capacity.get(name).max(1) as f64)
            .fold(0.0, f64::max)
    }

    /// This share of the plan.
    pub(crate) fn part(&self, share: f64) -> Resource {
        // A site writes percentages, which binary fractions miss by a hair.
        let part = |amount| (amount as f64 * share.clamp(0.0, 1.0) + 1e-6) as i64;
        each(&self.capacity, |amount| part(amount).min(amount))
    }

    pub(crate) fn step(&self) -> i64 {
        milliseconds(self.rules.step).max(1)
    }

    pub(crate) fn round_down(&self, time: i64) -> i64 {
        time - time.rem_euclid(self.step())
    }

    pub(crate) fn round_up(&self, time: i64) -> i64 {
        self.round_down(time + self.step() - 1)
    }

    /// Refuses what no state of the plan could admit. Gives the period, if the definition has one.
    pub(crate) fn check(
        &self,
        definition: &ReservationDefinition,
        now: Timestamp,
    ) -> Result<Option<i64>, Rejection> {
        let ReservationDefinition { name, arrival, deadline, interpreter, requests, .. } =
            definition;
        if name.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return invalid(format!("its name is longer than {MAX_NAME_BYTES} bytes"));
        }
        if *deadline <= now {
            return invalid(format!("its deadline {} has passed: it is {}", deadline.0, now.0));
        }
        if deadline <= arrival {
            return invalid(format!("its deadline {} is not after its arrival", deadline.0));
        }
        if !(1..=MAX_REQUESTS).contains(&requests.len()) {
            return invalid(format!("it has {} requests, not 1 to {MAX_REQUESTS}", requests.len()));
        }
        requests.iter().try_for_each(|request| self.check_request(request))?;
        let window_ms = moment(*deadline) - moment(*arrival);
        let period = self.check_period(definition.recurrence.as_deref(), window_ms)?;

        let durations = requests.iter().map(|request| request.duration_ms);
        let needed_ms = match interpreter {
            ReservationInterpreter::Any => return Ok(period),
            ReservationInterpreter::All => durations.fold(0, i64::max),
            _ => durations.fold(0, i64::saturating_add),
        };
        if needed_ms > window_ms {
            return invalid(format!("it needs {needed_ms} ms, and its window has {window_ms} ms"));
        }
        let mut gangs = requests.iter().map(|one| times(&one.size, one.concurrency.into()));
        match gangs.find(|gang| !self.counted(gang).fits_in(&self.capacity)) {
            Some(gang) => Err(Rejection::GangTooLarge { gang, capacity: self.capacity.clone() }),
            None => Ok(period),
        }
    }

    fn check_request(&self, request: &ReservationRequest) -> Result<(), Rejection> {
        let ReservationRequest { size, containers, concurrency, duration_ms } = request;
        if *containers < 1 || *concurrency < 1 || containers % concurrency != 0 {
            return invalid(format!(
                "{containers} containers do not make whole gangs of {concurrency}, at least one"
            ));
        }
        if *duration_ms < 1 {
            return invalid(format!("a duration must be positive, and {duration_ms} ms is not"));
        }
        if size.memory_mb < 1 || size.amounts().any(|(_, amount)| amount < 0) {
            return invalid(format!("{size} has no memory, or a negative amount"));
        }
        if !size.fits_in(&self.largest) {
            return invalid(format!("{size} is above the maximum allocation {}", self.largest));
        }
        Ok(())
    }

    fn check_period(&self, text: Option<&str>, window_ms: i64) -> Result<Option<i64>, Rejection> {
        let maximum = milliseconds(self.rules.maximum_period).max(1);
        match text.map_or(Ok(0), str::parse::<i64>) {
            Ok(0) => Ok(None),
            Ok(..0) | Err(_) => invalid(format!(
                "its recurrence \"{:.40}\" is not 0 or a period in milliseconds",
                text.unwrap_or_default().escape_debug().to_string()
            )),
            Ok(period) if window_ms > period => {
                invalid(format!("its window of {window_ms} ms outlasts its period of {period} ms"))
            }
            Ok(period) if maximum % period != 0 => invalid(format!(
                "its period of {period} ms does not divide {maximum} ms \
                 (yarn.resourcemanager.reservation-system.max-periodicity)"
            )),
            Ok(period) => Ok(Some(period)),
        }
    }
}

fn invalid<T>(why: String) -> Result<T, Rejection> {
    Err(Rejection::Invalid(why))
}

fn each(amount: &Resource, change: impl Fn(i64) -> i64) -> Resource {
    amount.amounts().fold(Resource::ZERO, |all, (name, amount)| all.with(name, change(amount)))
}

pub(crate) fn times(amount: &Resource, count: i64) -> Resource {
    each(amount, |amount| amount.saturating_mul(count))
}
