//! Asks that found room only where they may not go wait outside the line, until room appears at a
//! place that will do or their locality delay runs out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::{ANY_LOCATION, Timestamp};

use crate::asks::Seat;
use crate::maps::remove_member;
use crate::placement::Reach;
use crate::{AskKey, NodeKey, Scheduler, work};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Parking {
    by_location: BTreeMap<Arc<str>, BTreeSet<AskKey>>,
    by_time: BTreeSet<(Timestamp, AskKey)>,
}

impl Parking {
    pub(crate) fn insert(&mut self, ask: AskKey, locations: &[Arc<str>], until: Option<Timestamp>) {
        for location in locations {
            self.by_location.entry(location.clone()).or_default().insert(ask);
        }
        self.by_time.extend(until.map(|until| (until, ask)));
    }

    pub(crate) fn remove(&mut self, ask: AskKey, locations: &[Arc<str>], until: Option<Timestamp>) {
        for location in locations {
            remove_member(&mut self.by_location, location, &ask);
        }
        if let Some(until) = until {
            self.by_time.remove(&(until, ask));
        }
    }

    pub(crate) fn next_due(&self) -> Option<(Timestamp, AskKey)> {
        self.by_time.first().copied()
    }
}

impl Scheduler {
    pub(crate) fn park(&mut self, key: AskKey, reach: &Reach) {
        self.stand(key);
        let locations = self.locations_within(&self.asks[key], reach.farthest);
        self.parking.insert(key, &locations, reach.widens);
        self.asks[key].seat = Seat::Parked { locations, until: reach.widens };
        if reach.widens.is_none() {
            self.seek_loans(key);
        }
    }

    /// Seats an ask for another try, if it is parked or has declined a loan.
    pub(crate) fn unpark(&mut self, key: AskKey) {
        if matches!(self.asks[key].seat, Seat::Parked { .. }) {
            self.stand(key);
            self.sit(key);
        }
        self.renew_loans(key);
    }

    /// Unparks the asks that this node could serve now.
    pub(crate) fn unpark_for(&mut self, key: NodeKey) {
        let node = &self.cluster.nodes[key];
        let locations = [&*node.id.host, &*node.rack, ANY_LOCATION];
        let locations = locations.into_iter().chain(node.attributes.iter().map(|value| &**value));
        let parked = locations.filter_map(|at| self.parking.by_location.get(at));
        let served = parked.flatten().copied().filter(|ask| {
            work::step();
            let ask = &self.asks[*ask];
            (ask.is_opportunistic() || self.has_room(key, ask)) && self.locality(ask, key).is_some()
        });
        for ask in served.collect::<Vec<_>>() {
            self.unpark(ask);
        }
    }
}
