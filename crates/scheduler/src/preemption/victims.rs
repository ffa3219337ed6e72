//! Which containers go: no master if that can be helped, then the fewest, then those whose loss
//! hurts least.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::ExecutionType;

use super::grounds::{Party, Want};
use super::round::Round;
use crate::allocations::Allocation;
use crate::amount::Amount;
use crate::{AllocationKey, NodeKey, QueueKey, UserKey, work};

/// How many nodes with free room are tried for a container that only a limit keeps out.
const ROOMY_NODES: usize = 8;

/// The containers that may be chosen from. Each list has the least valuable first.
#[derive(Default)]
pub(super) struct Pool {
    all: Vec<AllocationKey>,
    by_node: BTreeMap<NodeKey, Vec<AllocationKey>>,
    nodes: Vec<NodeKey>,
}

/// Where room can be short.
#[derive(Clone, Copy)]
enum Scope {
    Node(NodeKey),
    /// Under the user limit.
    User(UserKey),
    /// Under a queue's maximum.
    Queue(QueueKey),
}

/// The less, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    masters: usize,
    containers: usize,
    /// How many come from queues that have no more than their part of the spare room.
    below_balance: usize,
}

impl Pool {
    pub(super) fn new(round: &Round<'_>, keys: impl Iterator<Item = AllocationKey>) -> Self {
        let scheduler = round.scheduler;
        let mut all = Vec::from_iter(keys.filter(|key| {
            let allocation = &scheduler.allocations[*key];
            allocation.execution_type == ExecutionType::Guaranteed
                && scheduler.cluster.nodes[allocation.node].partition == round.line.partition
        }));
        all.sort_by_cached_key(|key| {
            let allocation = &scheduler.allocations[*key];
            let owner = &scheduler.applications[allocation.app];
            let urgency = Reverse(allocation.priority);
            (
                allocation.is_master,
                owner.priority,
                Reverse(owner.id),
                urgency,
                Reverse(allocation.serial),
            )
        });
        let mut pool = Self::default();
        for key in &all {
            let node = scheduler.allocations[*key].node;
            let on_node = pool.by_node.entry(node).or_default();
            pool.nodes.extend(on_node.is_empty().then_some(node));
            on_node.push(*key);
        }
        Self { all, ..pool }
    }
}

impl Round<'_> {
    /// All that a want, and the like of it, could take.
    pub(super) fn pool_for(&self, want: &Want) -> Pool {
        let scheduler = self.scheduler;
        if want.ground.is_within_queue() {
            let apps = self.tenants(want.leaf).iter().map(|app| &scheduler.applications[*app]);
            return Pool::new(self, apps.flat_map(|app| app.allocations.iter().copied()));
        }
        let lenders = BTreeSet::from_iter(scheduler.queues.keys().filter(|it| self.is_lender(*it)));
        let nodes =
            scheduler.cluster.nodes.values().filter(|it| it.partition == self.line.partition);
        let all = nodes.flat_map(|node| node.allocations.iter().copied()).inspect(|_| work::step());
        let lent = all.filter(|key| {
            let allocation = &scheduler.allocations[*key];
            self.is_borrowed(allocation)
                || lenders.contains(&scheduler.applications[allocation.app].queue)
        });
        Pool::new(self, lent)
    }

    pub(super) fn cheapest_node(
        &mut self,
        want: &Want,
        pool: &Pool,
    ) -> Option<(NodeKey, Vec<AllocationKey>)> {
        const ONE_CONTAINER: Cost = Cost { masters: 0, containers: 1, below_balance: 0 };
        // The latest victims may leave room for this one too.
        let latest = self.claims.last().map(|claim| claim.node);
        let roomy = self.scheduler.cluster.with_room(self.line.partition, want.size);
        let nodes =
            latest.into_iter().chain(roomy.take(ROOMY_NODES)).chain(pool.nodes.iter().copied());
        let mut best: Option<(Cost, NodeKey, Vec<AllocationKey>)> = None;
        for node in nodes {
            if !self.look() || best.as_ref().is_some_and(|(cost, ..)| *cost <= ONE_CONTAINER) {
                break;
            }
            let Some(victims) = self.victims_on(want, node, pool) else { continue };
            let cost = self.cost(&victims);
            if best.as_ref().is_none_or(|(least, ..)| cost < *least) {
                best = Some((cost, node, victims));
            }
        }
        best.map(|(_, node, victims)| (node, victims))
    }

    fn cost(&self, victims: &[AllocationKey]) -> Cost {
        let all = || victims.iter().map(|key| &self.scheduler.allocations[*key]);
        Cost {
            masters: all().filter(|victim| victim.is_master).count(),
            containers: victims.len(),
            below_balance: all().filter(|victim| self.is_below_balance(victim)).count(),
        }
    }

    fn is_below_balance(&self, victim: &Allocation) -> bool {
        let leaf = self.scheduler.applications[victim.app].queue;
        !self.is_borrowed(victim)
            && self.is_lender(leaf)
            && self.against_balance(leaf, self.would_have(Party::Queue(leaf))).is_le()
    }

    /// The containers whose end lets a want run on this node. It leaves the ledger as it was.
    pub(super) fn victims_on(
        &mut self,
        want: &Want,
        node: NodeKey,
        pool: &Pool,
    ) -> Option<Vec<AllocationKey>> {
        if !self.scheduler.may_clear(&self.scheduler.asks[want.ask], node) {
            return None;
        }
        let queues = self.scheduler.lineage(want.leaf).map(Scope::Queue);
        let limits = [Scope::User(want.user)].into_iter().chain(queues);
        let limits = Vec::from_iter(limits.filter(|it| self.shortfall(want, *it).is_some()));
        let on_node = pool.by_node.get(&node).map_or(&[][..], Vec::as_slice);
        for masters in [false, true] {
            let mut victims = Vec::new();
            let mut cover = |scope, among, within| {
                self.cover(want, (scope, within), among, masters, &mut victims)
            };
            // A container that frees both the node and a limit is worth two.
            let is_enough =
                (limits.first().is_some_and(|it| cover(Scope::Node(node), on_node, *it))
                    || cover(Scope::Node(node), on_node, Scope::Node(node)))
                    && limits.iter().all(|limit| cover(*limit, &pool.all, *limit));
            // The end of other users' containers can lower the user limit.
            let is_enough = is_enough && self.excess_of(want.user).is_none();
            victims.iter().for_each(|victim| self.spare(*victim));
            if is_enough {
                // Without victims, it would only jump the line for room that is held for another.
                let follows_others = self.claims.iter().rev().any(|claim| claim.node == node);
                return (!victims.is_empty() || follows_others).then_some(victims);
            }
        }
        None
    }

    /// Chooses containers that lie `within` a scope until `scope` has room. Each time it takes the
    /// one that helps most, and the smallest of those, which for one resource type is the fewest.
    fn cover(
        &mut self,
        want: &Want,
        (scope, within): (Scope, Scope),
        among: &[AllocationKey],
        masters: bool,
        victims: &mut Vec<AllocationKey>,
    ) -> bool {
        let (scheduler, total) = (self.scheduler, self.total);
        let weight = |amount: Amount| scheduler.measure.weight(&amount, &total);
        while let Some(short) = self.shortfall(want, scope) {
            let candidates = among.iter().take_while(|_| self.look());
            let candidates = candidates.filter(|key| !self.chosen.contains(key));
            let allowed =
                candidates.map(|key| (*key, &scheduler.allocations[*key])).filter(|(_, it)| {
                    !scheduler.measure.fits(&it.size.meet(short), &Amount::ZERO)
                        && self.lies_in(within, it)
                        && (!it.is_master || masters && self.may_take_master(want, it))
                        && self.may_take(want, it)
                });
            let best = allowed.min_by_key(|(_, it)| {
                let help = Reverse(weight(it.size.meet(short)));
                (help, it.is_master, self.is_below_balance(it), weight(it.size))
            });
            let Some((victim, _)) = best else { return false };
            self.choose(victim);
            victims.push(victim);
        }
        true
    }

    /// What a want would still lack there.
    fn shortfall(&self, want: &Want, scope: Scope) -> Option<Amount> {
        let scheduler = self.scheduler;
        let room = match scope {
            Scope::User(user) => return self.excess_of(user),
            Scope::Node(node) => {
                let change = self.node_changes.get(&node).copied().unwrap_or_default();
                scheduler.cluster.nodes[node].free() + change
            }
            Scope::Queue(queue) => {
                let party = Party::Queue(queue);
                scheduler.room(queue, self.line) - (self.would_have(party) - self.has(party))
            }
        };
        (!scheduler.measure.fits(&want.size, &room)).then(|| (want.size - room).join(Amount::ZERO))
    }

    fn lies_in(&self, scope: Scope, victim: &Allocation) -> bool {
        let owner = &self.scheduler.applications[victim.app];
        match scope {
            Scope::Node(node) => victim.node == node,
            Scope::User(user) => owner.user == user,
            Scope::Queue(queue) => self.scheduler.lineage(owner.queue).any(|it| it == queue),
        }
    }
}
