//! Works out why an application waits, from the limits themselves and only when asked.

use crate::amount::Amount;
use crate::asks::{Ask, AskId, Purpose, Seat};
use crate::masters::Barrier;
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
        let found = self.lack_of_nodes(size).or_else(|| match ask.seat {
            Seat::Admission => self.masters_obstacle(ask, size),
            _ if ask.is_opportunistic() => self.opportunistic_obstacle(key),
            _ => self.limit_obstacle(ask, size).or_else(|| self.room_obstacle(ask, size)),
        });
        found.unwrap_or(Obstacle::Turn)
    }

    fn lack_of_nodes(&self, size: Amount) -> Option<Obstacle> {
        let Some(largest) = self.cluster.ready_capacities().next() else {
            return Some(Obstacle::NoNode { registered: self.cluster.nodes.len() });
        };
        let fits = self.cluster.ready_capacities().any(|node| self.measure.fits(&size, node));
        (!fits).then(|| Obstacle::NoNodeLargeEnough { largest: self.measure.resource(*largest) })
    }

    fn masters_obstacle(&self, ask: &Ask, size: Amount) -> Option<Obstacle> {
        let application = &self.applications[ask.app];
        let (queue, user) = (&self.queues[application.queue], &self.users[application.user]);
        let limits = self.masters_limits(application.queue);
        let (user, used, limit) = match self.barrier(application.user, size, &limits)? {
            Barrier::Queue => (None, queue.tenants.masters, limits.queue),
            Barrier::User => (Some(user.name.clone()), user.masters, limits.user),
        };
        let (used, limit) = (self.measure.resource(used), self.measure.resource(limit));
        Some(Obstacle::MastersShare { queue: queue.path.clone(), user, used, limit })
    }

    fn limit_obstacle(&self, ask: &Ask, size: Amount) -> Option<Obstacle> {
        let (application, measure) = (&self.applications[ask.app], &self.measure);
        let leaf = application.queue;
        // The highest full queue, since a queue's maximum is a share of its parent's.
        let full = self.lineage(leaf).filter(|queue| !measure.fits(&size, &self.room(*queue)));
        if let Some(full) = full.last() {
            return Some(Obstacle::QueueMaximum {
                queue: self.queues[full].path.clone(),
                used: measure.resource(self.queues[full].used.amount),
                limit: measure.resource(self.maximum(full)),
            });
        }
        let (user, (limit, bound)) = (&self.users[application.user], self.user_limit(leaf));
        self.is_over_limit(application.user).then(|| Obstacle::UserLimit {
            queue: self.queues[leaf].path.clone(),
            user: user.name.clone(),
            used: measure.resource(user.used),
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
            let roomy = self.cluster.with_room(size);
            self.location_obstacle(ask, roomy).unwrap_or_else(|| Obstacle::ClusterFull {
                used: self.measure.resource(self.queues[self.root].used.amount),
                capacity: self.measure.resource(self.cluster.total),
            })
        })
    }

    fn opportunistic_obstacle(&self, key: AskKey) -> Option<Obstacle> {
        if self.find_opportunistic_node(key).is_some() {
            return None;
        }
        let ask = &self.asks[key];
        let nodes = self.cluster.by_opportunistic_load(MAX_OPPORTUNISTIC_PER_NODE);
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
