//! The line: whose turn it is.
//!
//! Each application keeps its asks in order, by size. A user knows only the first ask of each
//! application and size, and a leaf only the first of each user and size. Each queue offers its
//! parent the sizes that fit under its maximum, and a parent keeps the children with offers in
//! order. So the next ask is found in one descent, which never meets an ask that its size, its user
//! or its queue rules out.

use std::collections::BTreeSet;

use ironwool_model::ApplicationId;

use crate::amount::{Amount, Tally};
use crate::applications::Application;
use crate::asks::AskId;
use crate::maps::shed_if_empty;
use crate::partitions::Line;
use crate::standing::Place;
use crate::{AppKey, AskKey, QueueKey, Scheduler, SizeKey, UserKey, work};

/// An ask's place within its leaf. The least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) place: Place,
    pub(crate) application: ApplicationId,
    pub(crate) id: AskId,
    pub(crate) ask: AskKey,
}

/// One size that stands in line in or below a queue.
#[derive(Debug, Default)]
pub(crate) struct Demand {
    /// How many children offer it or, in a leaf, how many users want it.
    pub(crate) sources: u32,
    /// It fits under the queue's maximum, and the queue is not saving up for another.
    pub(crate) offered: bool,
    /// In a leaf, the first ask of each of those users.
    pub(crate) heads: BTreeSet<Rank>,
}

impl Application {
    /// Its first ask of this size that stands in line.
    pub(crate) fn head(&self, size: SizeKey) -> Option<Rank> {
        let (&(found, id), &ask) = self.in_line.range((size, AskId::MASTER)..).next()?;
        (found == size).then_some(Rank { place: self.place, application: self.id, id, ask })
    }
}

impl Scheduler {
    /// The first ask that no queue's maximum forbids and whose size is not crowded out, and the
    /// size under which it stands in line.
    pub(crate) fn next_in_line(&self) -> Option<(AskKey, SizeKey)> {
        self.cluster.lines().find_map(|line| self.first_in(line))
    }

    fn first_in(&self, line: Line) -> Option<(AskKey, SizeKey)> {
        // `only` is the one size that a queue on the way grants, if it is saving up.
        let (mut queue, mut room, mut only) = (self.root, Amount::UNLIMITED, None);
        self.viable(queue, line, &room, only).next()?;
        while !self.queues[queue].children.is_empty() {
            if self.is_capped(queue, line) {
                room = room.meet(self.room(queue, line));
            }
            let account = &self.queues[queue].accounts[line];
            only = only.or(account.saving.map(|saving| saving.size));
            let mut children = account.contenders.iter().map(|child| child.queue);
            queue =
                children.find(|child| self.viable(*child, line, &room, only).next().is_some())?;
        }
        let viable = self.viable(queue, line, &room, only);
        let heads = viable.filter_map(|(size, demand)| Some((demand.heads.first()?, size)));
        heads.min().map(|(head, size)| (head.ask, size))
    }

    fn viable(
        &self,
        queue: QueueKey,
        line: Line,
        room: &Amount,
        only: Option<SizeKey>,
    ) -> impl Iterator<Item = (SizeKey, &Demand)> {
        self.queues[queue].accounts[line].demand.iter().filter_map(move |(key, demand)| {
            work::step();
            let size = &self.sizes[*key];
            let viable = demand.offered
                && !size.crowded_out
                && only.is_none_or(|only| only == *key)
                && self.measure.fits(&size.amount, room);
            viable.then_some((*key, demand))
        })
    }

    pub(crate) fn join_line(&mut self, key: AskKey, size: SizeKey) {
        let ask = &self.asks[key];
        let application = &mut self.applications[ask.app];
        let old = application.head(size);
        application.in_line.insert((size, ask.id), key);
        if old.is_none_or(|head| ask.id < head.id) {
            let (user, new) = (application.user, self.rank(key));
            self.replace_in_lane(user, size, old, Some(new));
        }
    }

    pub(crate) fn leave_line(&mut self, key: AskKey, size: SizeKey) {
        let ask = &self.asks[key];
        let application = &mut self.applications[ask.app];
        application.in_line.remove(&(size, ask.id));
        shed_if_empty(&mut application.in_line);
        let new = application.head(size);
        if new.is_none_or(|head| ask.id < head.id) {
            let (user, old) = (application.user, self.rank(key));
            self.replace_in_lane(user, size, Some(old), new);
        }
    }

    /// Moves an application to the place that its priority or its use now gives it.
    pub(crate) fn reorder(&mut self, app: AppKey) {
        let new = self.place(&self.applications[app]);
        let old = std::mem::replace(&mut self.applications[app].place, new);
        if old == new {
            return;
        }
        let mut last = self.applications[app].in_line.keys().next_back().copied();
        while let Some((size, _)) = last {
            work::step();
            let application = &self.applications[app];
            last =
                application.in_line.range(..(size, AskId::MASTER)).next_back().map(|(at, _)| *at);
            let head = application.head(size);
            let before = head.map(|head| Rank { place: old, ..head });
            self.replace_in_lane(application.user, size, before, head);
        }
    }

    /// Tells a user that an application's first ask of this size has changed.
    fn replace_in_lane(
        &mut self,
        user: UserKey,
        size: SizeKey,
        old: Option<Rank>,
        new: Option<Rank>,
    ) {
        let user = &mut self.users[user];
        let (leaf, account) = (user.queue, &mut user.accounts[self.sizes[size].line]);
        let lane = account.lanes.entry(size).or_default();
        let before = lane.first().copied();
        if let Some(old) = old {
            lane.remove(&old);
        }
        lane.extend(new);
        let after = lane.first().copied();
        if after.is_none() {
            account.lanes.remove(&size);
            shed_if_empty(&mut account.lanes);
        }
        if account.blocked.is_none() && before != after {
            self.replace_head(leaf, size, before, after);
        }
    }

    /// Tells a leaf that a user's first ask of this size has changed.
    pub(crate) fn replace_head(
        &mut self,
        leaf: QueueKey,
        size: SizeKey,
        old: Option<Rank>,
        new: Option<Rank>,
    ) {
        let demand =
            self.queues[leaf].accounts[self.sizes[size].line].demand.entry(size).or_default();
        if let Some(old) = old {
            demand.heads.remove(&old);
        }
        demand.heads.extend(new);
        let before = std::mem::replace(&mut demand.sources, demand.heads.len() as u32);
        if before == 0 || demand.sources == 0 {
            self.review_offer(leaf, size);
        }
    }

    pub(crate) fn may_offer(&self, queue: QueueKey, key: SizeKey) -> bool {
        let size = &self.sizes[key];
        let account = &self.queues[queue].accounts[size.line];
        account.saving.is_none_or(|saving| saving.size == key)
            && (!account.capped
                || self.measure.fits(&(account.used.amount + size.amount), &account.maximum))
    }

    /// Decides whether a queue offers a size, and passes any change up the tree.
    fn review_offer(&mut self, mut key: QueueKey, size: SizeKey) {
        let line = self.sizes[size].line;
        loop {
            work::step();
            let (allowed, parent) = (self.may_offer(key, size), self.queues[key].parent);
            let account = &mut self.queues[key].accounts[line];
            let Some(demand) = account.demand.get_mut(&size) else { return };
            let offered = allowed && demand.sources > 0;
            let changed = std::mem::replace(&mut demand.offered, offered) != offered;
            if demand.sources == 0 {
                account.demand.remove(&size);
                shed_if_empty(&mut account.demand);
                if account.saving.is_some() {
                    self.savings.doubted.insert((key, line));
                }
            }
            if !changed {
                return;
            }
            account.offers = if offered { account.offers + 1 } else { account.offers - 1 };
            let Some(parent) = parent else { return };
            if (account.offers > 0) != account.standing.is_some() {
                self.review_standing(key, line);
            }
            let above = self.queues[parent].accounts[line].demand.entry(size).or_default();
            above.sources = if offered { above.sources + 1 } else { above.sources - 1 };
            if above.sources > u32::from(offered) {
                return;
            }
            key = parent;
        }
    }

    pub(crate) fn review_standing(&mut self, key: QueueKey, line: Line) {
        let queue = &self.queues[key];
        let (Some(parent), account) = (queue.parent, &queue.accounts[line]) else { return };
        let (old, new) = (account.standing, (account.offers > 0).then(|| self.standing(key, line)));
        if old != new {
            self.queues[key].accounts[line].standing = new;
            let contenders = &mut self.queues[parent].accounts[line].contenders;
            if let Some(old) = old {
                contenders.remove(&old);
            }
            contenders.extend(new);
        }
    }

    /// Charges a leaf and the queues above it.
    pub(crate) fn charge_queues(&mut self, leaf: QueueKey, line: Line, change: &Tally) {
        let mut next = Some(leaf);
        while let Some(key) = next {
            let queue = &mut self.queues[key];
            next = queue.parent;
            let account = &mut queue.accounts[line];
            account.used += *change;
            if account.capped {
                self.review_offers(key, line);
            }
            self.review_standing(key, line);
        }
    }

    /// Brings a queue's offers up to date with its use and its maximum.
    pub(crate) fn review_offers(&mut self, queue: QueueKey, line: Line) {
        let demand = self.queues[queue].accounts[line].demand.iter().inspect(|_| work::step());
        let changed =
            demand.filter(|(size, demand)| demand.offered != self.may_offer(queue, **size));
        for size in changed.map(|(size, _)| *size).collect::<Vec<_>>() {
            self.review_offer(queue, size);
        }
    }
}
