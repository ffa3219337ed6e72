//! Works out why an application waits, from the limits themselves and only when asked.

use ironwool_model::WaitingRequest;

use super::{Obstacle, WaitReason};
use crate::amount::Amount;
use crate::asks::{Ask, AskId, Purpose, Seat};
use crate::masters::Barrier;
use crate::partitions::Line;
use crate::running::RunningLimit;
use crate::schedule::MAX_OPPORTUNISTIC_PER_NODE;
use crate::{AppKey, AskKey, NodeKey, QueueKey, Scheduler, UserKey};

/// A round of preemption can close thousands of nodes, and a listing asks for many reasons.
const CLAIMED_NODES_TRIED: usize = 64;

impl Scheduler {
    /// Why an application's most urgent request waits. `None` if it wants nothing.
    pub fn wait_reason(&self, app: AppKey) -> Option<WaitReason> {
        self.wait_reasons(app).next()
    }

    /// Why each of an application's requests waits, the most urgent first.
    pub fn wait_reasons(&self, app: AppKey) -> impl Iterator<Item = WaitReason> {
        self.waiting_asks(app).map(move |key| WaitReason {
            request: self.waiting_request(&self.asks[key]),
            obstacle: self.obstacle(key),
            app,
            line: self.sizes[self.asks[key].size].line,
            kind: self.rules.kind,
            template: self.template_of(self.applications[app].queue),
        })
    }

    /// How many of an application's requests wait.
    pub fn waiting_requests(&self, app: AppKey) -> usize {
        self.waiting_asks(app).count()
    }

    /// Whether any does.
    pub fn is_waiting(&self, app: AppKey) -> bool {
        self.waiting_asks(app).next().is_some()
    }

    fn waiting_asks(&self, app: AppKey) -> impl Iterator<Item = AskKey> {
        let asks = self.applications.get(app).into_iter().flat_map(|app| app.asks.values());
        asks.copied().filter(|ask| self.asks[*ask].seat != Seat::Idle)
    }

    fn waiting_request(&self, ask: &Ask) -> WaitingRequest {
        let (priority, request_id) = ask.id.as_requested();
        let label = self.label(self.partition_of(ask));
        WaitingRequest {
            is_master: ask.id == AskId::MASTER,
            priority,
            request_id,
            count: ask.anywhere.outstanding(),
            size: self.measure.resource(self.sizes[ask.size].amount),
            label: (!label.is_empty()).then(|| label.to_owned()),
        }
    }

    fn template_of(&self, leaf: QueueKey) -> Option<(String, String)> {
        let leaf = &self.queues[leaf];
        let parent = &self.queues[leaf.parent.filter(|_| leaf.definition.dynamic)?];
        let template = match leaf.definition.rationed {
            // A reservation's queue has the settings of its plan.
            _ if parent.definition.reservable.is_some() => return None,
            true => "leaf-queue-template",
            false => "auto-queue-creation-v2.template",
        };
        Some((leaf.path.clone(), format!("{}.{template}", parent.path)))
    }

    pub(crate) fn obstacle(&self, key: AskKey) -> Obstacle {
        let ask = &self.asks[key];
        let size = self.sizes[ask.size].amount;
        let found = self.lack_of_nodes(ask, size).or_else(|| match ask.seat {
            Seat::Lobby => self.lobby_obstacle(ask),
            Seat::Admission => self.masters_obstacle(ask, size),
            _ if ask.is_opportunistic() => self.opportunistic_obstacle(key),
            _ => (self.preemption_obstacle(key))
                .or_else(|| self.gang_obstacle(ask))
                .or_else(|| self.limit_obstacle(ask, size))
                .or_else(|| self.room_obstacle(ask)),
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
        let user = self.users[user].name.clone();
        let running = match queue {
            Some(queue) => self.queue_applications(queue).runnable,
            None => self.lobby.runnable_by_user.get(&user).copied().unwrap_or(0),
        };
        let queue = queue.map(|queue| self.queues[queue].path.clone());
        Some(Obstacle::RunningLimit { queue, user, running, limit })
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
            return Some(self.queue_maximum(full, line));
        }
        if let Some(saving) = self.lineage(leaf).find(|queue| !self.may_offer(*queue, ask.size)) {
            return Some(Obstacle::QueueSaving(self.queues[saving].path.clone()));
        }
        let is_over = self.is_over_limit(application.user, line);
        is_over.then(|| self.user_limit_obstacle(application.user, line))
    }

    pub(crate) fn queue_maximum(&self, queue: QueueKey, line: Line) -> Obstacle {
        Obstacle::QueueMaximum {
            queue: self.queues[queue].path.clone(),
            used: self.measure.resource(self.used(queue, line)),
            limit: self.measure.resource(self.maximum(queue, line)),
        }
    }

    pub(crate) fn user_limit_obstacle(&self, user: UserKey, line: Line) -> Obstacle {
        let ((limit, bound), user) = (self.limit_of_user(user, line), &self.users[user]);
        Obstacle::UserLimit {
            queue: self.queues[user.queue].path.clone(),
            user: user.name.clone(),
            used: self.measure.resource(user.accounts[line].used),
            limit: self.measure.resource(limit),
            bound,
        }
    }

    pub(crate) fn cluster_full(&self, line: Line) -> Obstacle {
        Obstacle::ClusterFull {
            used: self.measure.resource(self.used(self.root, line)),
            capacity: self.measure.resource(*self.total(line)),
        }
    }

    pub(crate) fn room_obstacle(&self, ask: &Ask) -> Option<Obstacle> {
        let size = self.sizes[ask.size].amount;
        if self.find_node(ask).is_some() {
            return None;
        }
        let mut held = self.holds.values().map(|hold| hold.node);
        let would_do = |node: &NodeKey| {
            self.may_clear(ask, *node)
                && self.measure.fits(&size, &self.cluster.nodes[*node].free())
        };
        Some(if let Some(node) = held.find(would_do) {
            Obstacle::RoomHeld(self.cluster.nodes[node].id.clone())
        } else if let Some(node) = self.claimed_nodes().take(CLAIMED_NODES_TRIED).find(would_do) {
            Obstacle::RoomClaimed(self.cluster.nodes[node].id.clone())
        } else if let Purpose::Growth(allocation) = ask.id.purpose {
            Obstacle::NodeFull(self.cluster.nodes[self.allocations[allocation].node].id.clone())
        } else {
            let line = self.sizes[ask.size].line;
            let roomy = self.cluster.with_room(line.partition, size);
            self.location_obstacle(ask, roomy).unwrap_or_else(|| self.cluster_full(line))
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
        } else if let Some(terms) = &ask.terms {
            Obstacle::Constraint { rule: terms.text.clone() }
        } else if ask.anywhere.strict || ask.is_opportunistic() || self.reach(ask).widens.is_none()
        {
            Obstacle::StrictLocality
        } else {
            Obstacle::LocalityDelay
        })
    }
}
