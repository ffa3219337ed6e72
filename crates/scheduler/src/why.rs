//! Works out why an application waits, from the limits themselves and only when asked.

use crate::amount::Amount;
use crate::asks::{Ask, AskId, Purpose, Seat};
use crate::masters::Barrier;
use crate::running::RunningLimit;
use crate::{AppKey, AskKey, MAX_OPPORTUNISTIC_PER_NODE, NodeKey, Obstacle, Scheduler, WaitReason};

impl Scheduler {
    /// Why an application's most urgent request waits. `None` if it wants nothing.
    pub fn wait_reason(&self, app: AppKey) -> Option<WaitReason> {
        let mut asks = self.applications.get(app)?.asks.values();
        let key = *asks.find(|ask| self.asks[**ask].seat != Seat::Idle)?;
        let ask = &self.asks[key];
        Some(WaitReason {
            is_master: ask.id == AskId::MASTER,
            size: self.measure.resource(self.sizes[ask.size].amount),
            obstacle: self.obstacle(key),
        })
    }

    pub(crate) fn obstacle(&self, key: AskKey) -> Obstacle {
        let ask = &self.asks[key];
        let size = self.sizes[ask.size].amount;
        let found = self.lack_of_nodes(ask, size).or_else(|| match ask.seat {
            Seat::Lobby => self.lobby_obstacle(ask),
            Seat::Admission => self.masters_obstacle(ask, size),
            _ if ask.is_opportunistic() => self.opportunistic_obstacle(key),
            _ => self.limit_obstacle(ask, size).or_else(|| self.room_obstacle(ask, size)),
        });
        found.unwrap_or(Obstacle::Turn)
    }

    fn lack_of_nodes(&self, ask: &Ask, size: Amount) -> Option<Obstacle> {
        let partition = self.partition_of(ask);
        let Some(largest) = self.cluster.ready_capacities(partition).next() else {
            return Some(match self.cluster.ready_count() {
                0 => Obstacle::NoNode { registered: self.cluster.nodes.len() },
                _ => Obstacle::NoNodeWithLabel(self.label(partition).to_owned()),
            });
        };
        let fits =
            self.cluster.ready_capacities(partition).any(|node| self.measure.fits(&size, node));
        (!fits).then(|| Obstacle::NoNodeLargeEnough { largest: self.measure.resource(*largest) })
    }

    fn lobby_obstacle(&self, ask: &Ask) -> Option<Obstacle> {
        let user = self.applications[ask.app].user;
        let RunningLimit { queue, limit } = self.running_limit(user)?;
        let queue = queue.map(|queue| self.queues[queue].path.clone());
        Some(Obstacle::RunningLimit { queue, user: self.users[user].name.clone(), limit })
    }

    fn masters_obstacle(&self, ask: &Ask, size: Amount) -> Option<Obstacle> {
        let (application, line) = (&self.applications[ask.app], self.sizes[ask.size].line);
        let (queue, user) = (&self.queues[application.queue], &self.users[application.user]);
        let limit = self.masters_limit(application.queue, line);
        let (user, used, limit) = match self.barrier(application.user, line, size, &limit)? {
            Barrier::Queue => (None, queue.accounts[line].masters, limit),
            Barrier::User => {
                let limit = self.user_masters_limit(application.queue, line, Some(user));
                (Some(user.name.clone()), user.accounts[line].masters, limit)
            }
        };
        let (used, limit) = (self.measure.resource(used), self.measure.resource(limit));
        Some(Obstacle::MastersShare { queue: queue.path.clone(), user, used, limit })
    }

    fn limit_obstacle(&self, ask: &Ask, size: Amount) -> Option<Obstacle> {
        let (application, measure) = (&self.applications[ask.app], &self.measure);
        let (leaf, line) = (application.queue, self.sizes[ask.size].line);
        // The highest full queue, since a queue's maximum is a share of its parent's.
        let full =
            self.lineage(leaf).filter(|queue| !measure.fits(&size, &self.room(*queue, line)));
        if let Some(full) = full.last() {
            return Some(Obstacle::QueueMaximum {
                queue: self.queues[full].path.clone(),
                used: measure.resource(self.used(full, line)),
                limit: measure.resource(self.maximum(full, line)),
            });
        }
        if let Some(saving) = self.lineage(leaf).find(|queue| !self.may_offer(*queue, ask.size)) {
            return Some(Obstacle::QueueSaving(self.queues[saving].path.clone()));
        }
        let (user, (limit, bound)) =
            (&self.users[application.user], self.limit_of_user(application.user, line));
        self.is_over_limit(application.user, line).then(|| Obstacle::UserLimit {
            queue: self.queues[leaf].path.clone(),
            user: user.name.clone(),
            used: measure.resource(user.accounts[line].used),
            limit: measure.resource(limit),
            bound,
        })
    }

    fn room_obstacle(&self, ask: &Ask, size: Amount) -> Option<Obstacle> {
        if self.find_node(ask).is_some() {
            return None;
        }
        let mut held = self.holds.values().map(|hold| hold.node);
        let would_do = |node: &NodeKey| {
            self.measure.fits(&size, &self.cluster.nodes[*node].free())
                && self.locality(ask, *node).is_some()
        };
        Some(if let Some(node) = held.find(would_do) {
            Obstacle::RoomHeld(self.cluster.nodes[node].id.clone())
        } else if let Purpose::Growth(allocation) = ask.id.purpose {
            Obstacle::NodeFull(self.cluster.nodes[self.allocations[allocation].node].id.clone())
        } else {
            let line = self.sizes[ask.size].line;
            let roomy = self.cluster.with_room(line.partition, size);
            self.location_obstacle(ask, roomy).unwrap_or_else(|| Obstacle::ClusterFull {
                used: self.measure.resource(self.used(self.root, line)),
                capacity: self.measure.resource(*self.total(line)),
            })
        })
    }

    fn opportunistic_obstacle(&self, key: AskKey) -> Option<Obstacle> {
        if self.find_opportunistic_node(key).is_some() {
            return None;
        }
        let ask = &self.asks[key];
        let nodes =
            self.cluster.by_opportunistic_load(self.partition_of(ask), MAX_OPPORTUNISTIC_PER_NODE);
        let roomy = nodes.filter(|node| self.is_large_enough(&self.cluster.nodes[*node], ask));
        Some(self.location_obstacle(ask, roomy).unwrap_or(Obstacle::OpportunisticLimit))
    }

    /// Why an ask takes none of the nodes that have room. `None` if there are none.
    fn location_obstacle(
        &self,
        ask: &Ask,
        roomy: impl Iterator<Item = NodeKey>,
    ) -> Option<Obstacle> {
        let mut roomy = roomy.peekable();
        roomy.peek()?;
        let application = &self.applications[ask.app];
        Some(if roomy.all(|node| application.blacklists(ask.id, &self.cluster.nodes[node])) {
            Obstacle::Blacklist
        } else if ask.anywhere.strict || ask.is_opportunistic() || self.reach(ask).widens.is_none()
        {
            Obstacle::StrictLocality
        } else {
            Obstacle::LocalityDelay
        })
    }
}
