//! What a gang still needs, and whether it fits now or ever could.
//!
//! A master starts before its gang, and stays while that waits. So the master of a further gang
//! waits if an earlier gang could not fit beside it. The earliest can then always start.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{ExecutionType, Gang};

use crate::amount::Amount;
use crate::asks::{Ask, Purpose, Seat};
use crate::limits::UserBound;
use crate::partitions::Line;
use crate::waiting::Obstacle;
use crate::{AppKey, AskKey, NodeKey, NodeStatus, QueueKey, Scheduler, UserKey};

/// How long later gangs wait for a master to say what its gang needs.
const TIME_TO_ASK: Duration = Duration::from_secs(60);

/// The containers of one ask that a gang still needs.
pub(super) struct Member {
    pub(super) ask: AskKey,
    pub(super) count: u32,
    size: Amount,
    line: Line,
}

/// Room that will not be freed before its own gang has run.
#[derive(Clone, Copy)]
struct Fixture {
    app: AppKey,
    line: Line,
    node: Option<NodeKey>,
    size: Amount,
}

/// What is too small for a gang.
#[derive(Clone, Copy)]
pub(super) enum Lack {
    Nodes(Line),
    Queue(QueueKey, Line),
    User(Line),
}

impl Scheduler {
    /// The largest first. `None` until the gang has been asked for whole.
    pub(super) fn members(&self, app: AppKey) -> Option<Vec<Member>> {
        let (has, asked, size) = self.gang_counts(app)?;
        let mut missing = size.checked_sub(has.min(size)).filter(|_| asked >= size.max(1))?;
        let mut members = Vec::new();
        for (ask, wanted) in self.gang_asks(app) {
            let (count, size) = (wanted.min(missing), &self.sizes[self.asks[ask].size]);
            members.extend((count > 0).then_some(Member {
                ask,
                count,
                size: size.amount,
                line: size.line,
            }));
            missing -= count;
        }
        members.sort_by_key(|member| Reverse(member.size));
        Some(members)
    }

    fn gang_asks(&self, app: AppKey) -> impl Iterator<Item = (AskKey, u32)> {
        let asks = self.applications[app].asks.values().map(|key| (*key, &self.asks[*key]));
        asks.filter(|(_, ask)| self.is_of_gang(ask))
            .map(|(key, ask)| (key, ask.anywhere.outstanding()))
    }

    /// How many containers a gang has, how many with those asked for, and how many make it whole.
    fn gang_counts(&self, app: AppKey) -> Option<(u32, u32, u32)> {
        let size = self.gangs.forming.get(&app)?.gang.size;
        let own = self.applications[app].allocations.iter().map(|key| &self.allocations[*key]);
        let has = own.filter(|it| !it.is_master && it.execution_type == ExecutionType::Guaranteed);
        let has = has.count() as u32;
        let asked = self.gang_asks(app).fold(has, |sum, (_, wanted)| sum.saturating_add(wanted));
        Some((has, asked, size.map_or(asked.min(Gang::MAX_SIZE), u32::from)))
    }

    /// The room that the gang of an ask still needs in that ask's partition.
    pub(crate) fn rest_of_gang(&self, ask: &Ask) -> Option<Amount> {
        let members = self.is_of_gang(ask).then(|| self.members(ask.app))??;
        Some(needs(&members).get(&self.sizes[ask.size].line).copied().unwrap_or_default())
    }

    /// What keeps the whole from fitting now, as far as totals tell.
    pub(super) fn lack_for(&self, app: AppKey, members: &[Member]) -> Option<Lack> {
        let application = &self.applications[app];
        needs(members).into_iter().find_map(|(line, need)| {
            let is_full = |queue: &QueueKey| !self.measure.fits(&need, &self.room(*queue, line));
            let full = self.lineage(application.queue).filter(is_full).last();
            let free = *self.total(line) - self.used(self.root, line);
            let lacks_nodes = !self.measure.fits(&need, &free);
            full.map(|queue| Lack::Queue(queue, line)).or(lacks_nodes.then_some(Lack::Nodes(line)))
        })
    }

    pub(super) fn could_ever_start(&self, app: AppKey) -> bool {
        self.lasting_lack(app, &Vec::from_iter(self.master_of(app))).is_none()
    }

    fn master_of(&self, app: AppKey) -> Option<Fixture> {
        let mut own = self.applications[app].allocations.iter().map(|key| &self.allocations[*key]);
        let master = own.find(|allocation| allocation.is_master)?;
        let line = self.cluster.nodes[master.node].partition.line();
        Some(Fixture { app, line, node: Some(master.node), size: master.size })
    }

    /// The earlier gang that a master on this node would be in the way of.
    pub(super) fn gang_before(&self, master: &Ask, node: Option<NodeKey>) -> Option<AppKey> {
        let size = &self.sizes[master.size];
        let mut masters =
            Vec::from_iter(self.gangs.forming.keys().filter_map(|it| self.master_of(*it)));
        let earlier = Vec::from_iter(masters.iter().map(|master| master.app));
        masters.push(Fixture { app: master.app, line: size.line, node, size: size.amount });
        earlier.into_iter().find(|app| match self.members(*app) {
            None => self.gangs.forming[app].placed.is_some_and(|at| self.now < at + TIME_TO_ASK),
            Some(_) => self.lasting_lack(*app, &masters).is_some() && self.could_ever_start(*app),
        })
    }

    /// What would be too small for a gang even if nothing ran but these masters.
    fn lasting_lack(&self, app: AppKey, masters: &[Fixture]) -> Option<Lack> {
        let mut members = self.members(app)?;
        for origin in self.pieces_of(app).filter_map(|piece| self.allocations[piece].origin) {
            let size = &self.sizes[self.asks[origin.ask].size];
            match members.iter_mut().find(|member| member.ask == origin.ask) {
                Some(member) => member.count += 1,
                None => members.push(Member {
                    ask: origin.ask,
                    count: 1,
                    size: size.amount,
                    line: size.line,
                }),
            }
        }
        let application = &self.applications[app];
        needs(&members).into_iter().find_map(|(line, need)| {
            let with_masters = |counts: &dyn Fn(AppKey) -> bool| {
                let counted = masters.iter().filter(|it| it.line == line && counts(it.app));
                counted.fold(need, |sum, master| sum + master.size)
            };
            let members = || members.iter().filter(|member| member.line == line);
            if !self.measure.fits(&with_masters(&|_| true), self.total(line))
                || !members().all(|member| self.has_places(member, members(), masters))
            {
                return Some(Lack::Nodes(line));
            }
            let is_too_small = |queue: &QueueKey| {
                let below =
                    |app: AppKey| self.lineage(self.applications[app].queue).any(|it| it == *queue);
                !self.measure.fits(&with_masters(&below), &self.maximum(*queue, line))
            };
            if let Some(queue) = self.lineage(application.queue).filter(is_too_small).last() {
                return Some(Lack::Queue(queue, line));
            }
            // A user is served while it is within its limit, so the last container may pass that.
            let last = members().map(|member| member.size).min().unwrap_or_default();
            let before_last =
                with_masters(&|it| self.applications[it].user == application.user) - last;
            let weight = |amount: &Amount| self.measure.weight(amount, self.total(line));
            let ceiling = self.user_ceiling(application.user, line)?;
            (weight(&before_last) > weight(&ceiling)).then_some(Lack::User(line))
        })
    }

    /// The user limit when nobody else waits, unless that is the queue's maximum.
    fn user_ceiling(&self, user: UserKey, line: Line) -> Option<Amount> {
        let user = &self.users[user];
        let guaranteed = self.guaranteed(user.queue, line);
        let factor = self.queues[user.queue].definition.user_limit_factor;
        let factor = factor.filter(|_| !self.is_fair() && guaranteed != Amount::ZERO)?;
        let base = self.measure.heavier(guaranteed, self.measure.minimum, self.total(line));
        Some(self.measure.round_up(base.scaled(factor)).scaled(user.factor()))
    }

    /// Whether the nodes have places for all containers that are at least as large as a member's.
    fn has_places<'a>(
        &self,
        member: &Member,
        all: impl Iterator<Item = &'a Member>,
        masters: &[Fixture],
    ) -> bool {
        let no_smaller = all.filter(|other| self.measure.fits(&member.size, &other.size));
        let mut missing: u64 = no_smaller.map(|other| u64::from(other.count)).sum();
        let mut nodes = self.cluster.nodes.iter().filter(|(_, node)| {
            node.partition == member.line.partition && node.status != NodeStatus::Unhealthy
        });
        nodes.any(|(key, node)| {
            let here = masters.iter().filter(|master| master.node == Some(key));
            let room = here.fold(node.capacity, |room, master| room - master.size);
            missing = missing.saturating_sub(self.places_in(room, member.size));
            missing == 0
        })
    }

    fn places_in(&self, room: Amount, size: Amount) -> u64 {
        let asked = (0..self.measure.counted()).filter(|slot| size.get(*slot) > 0);
        asked
            .map(|slot| (room.get(slot) / size.get(slot)).max(0).unsigned_abs())
            .min()
            .unwrap_or(u64::MAX)
    }

    /// Why an ask of a gang waits, or its master does for an earlier gang.
    pub(crate) fn gang_obstacle(&self, ask: &Ask) -> Option<Obstacle> {
        let forming = self.gangs.forming.get(&ask.app)?;
        if ask.id.purpose == Purpose::Master {
            let earlier = forming.yields_to.filter(|_| matches!(ask.seat, Seat::Parked { .. }));
            let earlier = self.applications.get(earlier?)?;
            return Some(Obstacle::EarlierGang { queue: self.queues[earlier.queue].path.clone() });
        }
        let (has, asked, size) = self.gang_counts(ask.app).filter(|_| self.is_of_gang(ask))?;
        let Some(members) = self.members(ask.app) else {
            return Some(Obstacle::GangUnasked { asked, size });
        };
        let application = &self.applications[ask.app];
        let behind = |lack| match lack {
            Lack::Nodes(line) => self.cluster_full(line),
            Lack::Queue(queue, line) => self.queue_maximum(queue, line),
            Lack::User(line) => self.user_limit_obstacle(application.user, line),
        };
        if let Some(lack) = self.lasting_lack(ask.app, &Vec::from_iter(self.master_of(ask.app))) {
            let mut limit = behind(lack);
            if let (Lack::User(line), Obstacle::UserLimit { limit, bound, .. }) = (lack, &mut limit)
            {
                let ceiling = self.user_ceiling(application.user, line).unwrap_or_default();
                (*limit, *bound) = (self.measure.resource(ceiling), UserBound::Factor);
            }
            return Some(Obstacle::GangTooLarge { size, limit: Box::new(limit) });
        }
        let line = self.sizes[ask.size].line;
        let need = needs(&members).get(&line).copied().unwrap_or_default();
        let weight = |amount: Amount| self.measure.weight(&amount, self.total(line));
        let before_last =
            self.users[application.user].accounts[line].used + need - self.sizes[ask.size].amount;
        let obstacle = match self.lack_for(ask.app, &members) {
            Some(lack) => behind(lack),
            None if !self.is_fair()
                && weight(before_last) > weight(self.limit_of_user(application.user, line).0) =>
            {
                behind(Lack::User(line))
            }
            None => self.room_obstacle(ask).unwrap_or_else(|| behind(Lack::Nodes(line))),
        };
        let need = self.measure.resource(need);
        Some(Obstacle::GangWaits { size, gathered: has, need, behind: Box::new(obstacle) })
    }
}

fn needs(members: &[Member]) -> BTreeMap<Line, Amount> {
    let mut needs = BTreeMap::<Line, Amount>::new();
    for member in members {
        *needs.entry(member.line).or_default() += member.size.times(member.count.into());
    }
    needs
}
