//! Running totals: what each application has held over time, and how fast containers are granted.

use ironwool_model::{Resource, Timestamp};

use crate::Cluster;
use crate::application::Live;

/// What an application holds now. Its record has what it held before `since`.
#[derive(Default)]
pub(crate) struct Meter {
    held: Resource,
    since: Timestamp,
}

impl Meter {
    pub(crate) fn restart(&mut self, now: Timestamp) {
        self.since = now;
    }
}

impl Live {
    /// Amount times milliseconds of all that it has held.
    pub(crate) fn resource_ms(&self, now: Timestamp) -> Resource {
        let elapsed_ms = now.0.saturating_sub(self.meter.since.0);
        let mut total = self.history.record.resource_ms.clone();
        for (name, amount) in self.meter.held.amounts() {
            total.set(name, total.get(name).saturating_add(amount.saturating_mul(elapsed_ms)));
        }
        total
    }

    pub(crate) fn meter_change(&mut self, now: Timestamp, gained: &Resource, lost: &Resource) {
        if now != self.meter.since {
            self.history.record.resource_ms = self.resource_ms(now);
            self.meter.since = now;
        }
        self.meter.held += gained;
        self.meter.held -= lost;
    }
}

/// Counts grants by the whole second.
#[derive(Default)]
pub(crate) struct GrantRate {
    second: i64,
    in_this_second: i64,
    in_the_one_before: i64,
}

impl GrantRate {
    pub(crate) fn add(&mut self, now: Timestamp, grants: usize) {
        if now.0 / 1000 != self.second {
            let in_the_one_before = self.in_second(now.0 / 1000 - 1);
            *self = Self { second: now.0 / 1000, in_this_second: 0, in_the_one_before };
        }
        self.in_this_second += grants as i64;
    }

    fn in_second(&self, second: i64) -> i64 {
        match self.second - second {
            0 => self.in_this_second,
            1 => self.in_the_one_before,
            _ => 0,
        }
    }
}

impl Cluster {
    /// How many containers were granted in the last whole second.
    pub fn grants_in_last_second(&self) -> i64 {
        self.grant_rate.in_second(self.now.steady.0 / 1000 - 1)
    }
}
