//! Gangs: an application's first containers are granted together, or not at all.
//!
//! A gang's asks stand in line like any others. When the turn of one comes, all are tried, and if
//! any finds no room, all are put back. So that small requests cannot starve it, the gang that has
//! waited longest keeps what it finds, unknown to its master, until it is whole. Only one does so
//! at a time, and only for a while, so gangs cannot hold room against each other. Nor can their
//! masters: see [`fit`].

mod fit;

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use ironwool_model::{Gang, Timestamp};

use crate::amount::Tally;
use crate::asks::{Ask, Purpose, Seat};
use crate::holds::{PATIENCE, hold_time};
use crate::{AllocationKey, AppKey, AskKey, Grant, NodeKey, Scheduler};

/// Waiting gangs are tried again this often, and more seldom when there are many.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
const GANGS_PER_INTERVAL: usize = 20;
/// Long enough ago for every locality delay to be over.
const LONG_AGO: Timestamp = Timestamp(i64::MIN / 2);

#[derive(Debug, Default)]
pub(crate) struct Gangs {
    /// Those that have yet to start.
    forming: BTreeMap<AppKey, Forming>,
    gatherer: Option<Gatherer>,
    pub(crate) next_review: Option<Timestamp>,
}

#[derive(Debug, Default)]
struct Forming {
    gang: Gang,
    /// When its master got room.
    placed: Option<Timestamp>,
    /// Since when it has been asked for whole, or last gave up gathering.
    since: Option<Timestamp>,
    lapses: u32,
    /// The earlier gang that its master would have been in the way of, at its last turn.
    yields_to: Option<AppKey>,
}

#[derive(Debug)]
struct Gatherer {
    app: AppKey,
    until: Timestamp,
    /// Booked like any other, but neither disclosed nor ever delivered.
    pieces: BTreeMap<AllocationKey, Grant>,
}

impl Scheduler {
    /// Makes the next guaranteed containers of the application's present attempt a gang.
    pub fn set_gang(&mut self, app: AppKey, gang: Gang) {
        if self.applications.contains_key(app) {
            self.gangs.forming.insert(app, Forming { gang, ..Forming::default() });
            self.gangs.next_review.get_or_insert(self.now + REVIEW_INTERVAL);
        }
    }

    #[cfg(test)]
    pub(crate) fn forming_gangs(&self) -> impl Iterator<Item = (AppKey, Gang)> {
        self.gangs.forming.iter().map(|(app, forming)| (*app, forming.gang))
    }

    /// Its attempt has ended.
    pub(crate) fn dissolve_gang(&mut self, app: AppKey) {
        self.scatter(app);
        self.gangs.gatherer.take_if(|gatherer| gatherer.app == app);
        if self.gangs.forming.remove(&app).is_some() {
            self.gangs.next_review = Some(self.now);
        }
    }

    /// Gives back what an application has gathered, because that may no longer be what it wants.
    pub(crate) fn scatter(&mut self, app: AppKey) {
        if let Some(gatherer) = self.gangs.gatherer.as_mut().filter(|it| it.app == app) {
            mem::take(&mut gatherer.pieces).into_keys().for_each(|piece| self.revoke(piece));
        }
    }

    /// An allocation is about to be released. A gang that loses a piece gathers anew.
    pub(crate) fn lose_piece(&mut self, key: AllocationKey) {
        if self.is_gathered(key) {
            self.scatter(self.allocations[key].app);
        }
    }

    pub(crate) fn is_gathered(&self, key: AllocationKey) -> bool {
        self.gangs.gatherer.as_ref().is_some_and(|gatherer| gatherer.pieces.contains_key(&key))
    }

    /// The room that is set aside for an application's gang.
    pub(crate) fn gathered(&self, app: AppKey) -> Tally {
        let mut tally = Tally::default();
        for piece in self.pieces_of(app) {
            tally += Tally::one(self.allocations[piece].size);
        }
        tally
    }

    fn pieces_of(&self, app: AppKey) -> impl Iterator<Item = AllocationKey> {
        let gatherer = self.gangs.gatherer.iter().filter(move |gatherer| gatherer.app == app);
        gatherer.flat_map(|gatherer| gatherer.pieces.keys().copied())
    }

    fn gathers(&self, app: AppKey) -> bool {
        self.gangs.gatherer.as_ref().is_some_and(|gatherer| gatherer.app == app)
    }

    fn is_of_gang(&self, ask: &Ask) -> bool {
        self.gangs.forming.contains_key(&ask.app)
            && matches!(ask.id.purpose, Purpose::Containers { .. })
            && !ask.is_opportunistic()
    }

    /// Whether a gang's rules let room be taken back for an ask.
    pub(crate) fn gang_may_claim(&self, ask: &Ask) -> bool {
        match ask.id.purpose {
            _ if !self.gangs.forming.contains_key(&ask.app) => true,
            Purpose::Master => self.gang_before(ask, None).is_none(),
            _ => self.gathers(ask.app),
        }
    }

    /// An ask's turn has come, and this node has room. True if a gang's rules have dealt with it.
    pub(crate) fn gang_intervenes(
        &mut self,
        key: AskKey,
        node: NodeKey,
        grants: &mut Vec<Grant>,
    ) -> bool {
        if self.gangs.forming.is_empty() {
            return false;
        }
        let (ask, app) = (&self.asks[key], self.asks[key].app);
        let leaf = self.applications[app].queue;
        // The gatherer goes first in its own queue, whatever that queue's order.
        if let Some(gatherer) = self.gangs.gatherer.as_ref().map(|gatherer| gatherer.app)
            && self.applications[gatherer].queue == leaf
            && (gatherer != app || self.is_of_gang(ask))
            && self.try_gang(gatherer, grants)
        {
            return true;
        }
        let ask = &self.asks[key];
        if self.is_of_gang(ask) {
            if self.gathers(app) {
                self.sit_out(key);
            } else if !self.try_gang(app, grants) {
                let own =
                    self.asks_of(app).into_iter().filter(|it| self.is_of_gang(&self.asks[*it]));
                Vec::from_iter(own).into_iter().for_each(|ask| self.sit_out(ask));
            }
            return true;
        }
        if ask.id.purpose != Purpose::Master || !self.gangs.forming.contains_key(&app) {
            return false;
        }
        let (earlier, now) = (self.gang_before(ask, Some(node)), self.now);
        self.gangs
            .forming
            .entry(app)
            .and_modify(|it| (it.yields_to, it.placed) = (earlier, Some(now)));
        earlier.inspect(|_| self.sit_out(key)).is_some()
    }

    /// Takes an ask out of all lines until the next review. A parked one may be in a lender's.
    fn sit_out(&mut self, key: AskKey) {
        if matches!(self.asks[key].seat, Seat::Line | Seat::Parked { .. }) {
            self.stand(key);
            self.asks[key].seat = Seat::Parked { locations: Vec::new(), until: None };
        }
    }

    /// Grants a container outside the line. One of a gang is kept until the gang is whole.
    pub(crate) fn award(&mut self, key: AskKey, node: NodeKey, grants: &mut Vec<Grant>) {
        let (app, is_of_gang) = (self.asks[key].app, self.is_of_gang(&self.asks[key]));
        let (grant, now) = (self.grant(key, node), self.now);
        if is_of_gang {
            self.keep(app, vec![grant], grants);
        } else {
            self.gangs.forming.entry(app).and_modify(|it| it.placed = Some(now));
            grants.push(grant);
        }
    }

    /// Finds room for as much of a gang as it can. False if it ends up with no more than before.
    fn try_gang(&mut self, app: AppKey, grants: &mut Vec<Grant>) -> bool {
        let Some(members) = self.members(app) else { return false };
        let (gathers, mut found) = (self.gathers(app), Vec::new());
        if !gathers && self.lack_for(app, &members).is_some() {
            return false;
        }
        let mut is_whole = true;
        for member in &members {
            // Waiting for a nearer node would put back all the others.
            self.asks[member.ask].passed_over = Some(LONG_AGO);
            for _ in 0..member.count {
                let node =
                    self.limits_allow(member.ask).then(|| self.find_node(&self.asks[member.ask]));
                let Some(node) = node.flatten() else {
                    is_whole = false;
                    break;
                };
                found.push(self.grant(member.ask, node));
            }
        }
        let is_kept = is_whole || gathers && !found.is_empty();
        if gathers {
            self.keep(app, found, grants);
        } else if is_whole {
            self.start_gang(app, found, grants);
        } else {
            found.into_iter().for_each(|grant| self.revoke(grant.key));
        }
        is_kept
    }

    /// Adds to what the gatherer has, and starts it if that makes it whole.
    fn keep(&mut self, app: AppKey, found: Vec<Grant>, grants: &mut Vec<Grant>) {
        let Some(gatherer) = &mut self.gangs.gatherer else { return };
        for grant in found {
            self.applications[app].undelivered.remove(&grant.key);
            gatherer.pieces.insert(grant.key, grant);
        }
        if !self.members(app).is_some_and(|members| members.is_empty()) {
            return;
        }
        let Some(gatherer) = &self.gangs.gatherer else { return };
        let will_do = |piece: &Grant| {
            let (node, origin) =
                (&self.cluster.nodes[piece.node], self.allocations[piece.key].origin);
            let ask = origin.and_then(|origin| self.asks.get(origin.ask));
            node.is_ready()
                && ask.is_some_and(|ask| {
                    node.partition == self.partition_of(ask)
                        && !self.applications[app].blacklists(ask.id, node)
                })
        };
        if !gatherer.pieces.values().all(will_do) {
            return self.scatter(app);
        }
        let pieces = self.gangs.gatherer.take().map(|it| it.pieces).unwrap_or_default();
        self.applications[app].undelivered.extend(pieces.keys());
        self.start_gang(app, pieces.into_values().collect(), grants);
    }

    fn start_gang(&mut self, app: AppKey, mut pieces: Vec<Grant>, grants: &mut Vec<Grant>) {
        pieces.iter_mut().take(1).for_each(|grant| grant.starts_gang = true);
        grants.append(&mut pieces);
        self.gangs.forming.remove(&app);
        self.gangs.next_review = Some(self.now);
        self.asks_of(app).into_iter().for_each(|ask| self.unpark(ask));
    }

    /// Gives every waiting gang another turn, and decides which one gathers.
    pub(crate) fn review_gangs(&mut self) {
        let now = self.now;
        if self.gangs.next_review.take_if(|due| *due <= now).is_none() {
            return;
        }
        if let Some(app) =
            self.gangs.gatherer.as_ref().filter(|it| it.until <= now).map(|it| it.app)
        {
            self.scatter(app);
            self.gangs.gatherer = None;
            let lapse =
                |it: &mut Forming| (it.since, it.lapses) = (None, it.lapses.saturating_add(1));
            self.gangs.forming.entry(app).and_modify(lapse);
        }
        for app in Vec::from_iter(self.gangs.forming.keys().copied()) {
            let is_asked = self.applications[app].runnable && self.members(app).is_some();
            let since = |it: &mut Forming| it.since = is_asked.then(|| it.since.unwrap_or(now));
            self.gangs.forming.entry(app).and_modify(since);
            self.asks_of(app).into_iter().for_each(|ask| self.unpark(ask));
        }
        if self.gangs.gatherer.is_none() {
            self.gangs.gatherer = self.next_gatherer();
        }
        if !self.gangs.forming.is_empty() {
            let intervals = 1 + self.gangs.forming.len() / GANGS_PER_INTERVAL;
            self.gangs.next_review = Some(now + REVIEW_INTERVAL.saturating_mul(intervals as u32));
        }
    }

    fn next_gatherer(&self) -> Option<Gatherer> {
        let waiting =
            self.gangs.forming.iter().filter_map(|(app, it)| Some((it.since?, *app, it.lapses)));
        let mut overdue =
            Vec::from_iter(waiting.filter(|(since, ..)| *since + PATIENCE <= self.now));
        overdue.sort_by_key(|(since, app, _)| (*since, self.applications[*app].id));
        let (_, app, lapses) =
            overdue.into_iter().find(|(_, app, _)| self.could_ever_start(*app))?;
        let until = self.now + hold_time(lapses);
        Some(Gatherer { app, until, pieces: BTreeMap::new() })
    }
}
