//! One round in one partition. It changes nothing: it keeps a ledger of what everybody would have
//! once its claims were granted.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::PreemptionRules;

use super::Starving;
use super::claims::Claim;
use super::grounds::{Ground, Party, Want};
use super::victims::Pool;
use crate::amount::Amount;
use crate::asks::{Ask, Purpose, Seat};
use crate::partitions::{Line, PartitionKey};
use crate::{AllocationKey, AppKey, AskKey, NodeKey, QueueKey, Scheduler, UserKey, work};

/// Bounds on one round, so that it cannot hold up the ResourceManager. The next goes on.
const MAX_NEW_CLAIMS: usize = 1_000;
const MAX_LOOKS: u64 = 500_000;

pub(super) struct Round<'a> {
    pub(super) scheduler: &'a Scheduler,
    pub(super) rules: &'a PreemptionRules,
    pub(super) line: Line,
    pub(super) total: Amount,
    pub(super) starving: &'a mut Starving,
    pub(super) claims: Vec<Claim>,
    /// What each party would gain or lose.
    changes: BTreeMap<Party, Amount>,
    /// The free room that each node would gain or lose.
    pub(super) node_changes: BTreeMap<NodeKey, Amount>,
    pub(super) chosen: BTreeSet<AllocationKey>,
    claimed: BTreeMap<AskKey, u32>,
    /// What this round has newly chosen in each leaf, and under the root's key in all.
    pub(super) newly_chosen: BTreeMap<QueueKey, Amount>,
    /// Standing claims were paced by the rounds that made them.
    pub(super) is_renewing: bool,
    tenants: OnceCell<BTreeMap<QueueKey, Vec<AppKey>>>,
    /// What the applications of each leaf have here, once somebody has asked.
    pub(super) holdings: BTreeMap<QueueKey, Holdings>,
    pub(super) balance: OnceCell<BTreeMap<QueueKey, f64>>,
    looks: Cell<u64>,
}

/// The applications of a leaf that have or want room in the partition.
#[derive(Default)]
pub(super) struct Holdings {
    pub(super) by_application: BTreeMap<AppKey, Amount>,
    pub(super) applications_by_user: BTreeMap<UserKey, u32>,
    /// Those users' weights together.
    pub(super) weights: f64,
}

impl<'a> Round<'a> {
    pub(super) fn new(
        scheduler: &'a Scheduler,
        rules: &'a PreemptionRules,
        partition: PartitionKey,
        starving: &'a mut Starving,
    ) -> Self {
        let line = partition.line();
        let mut round = Self {
            scheduler,
            rules,
            line,
            total: *scheduler.total(line),
            starving,
            claims: Vec::new(),
            changes: BTreeMap::new(),
            node_changes: BTreeMap::new(),
            chosen: BTreeSet::new(),
            claimed: BTreeMap::new(),
            newly_chosen: BTreeMap::new(),
            is_renewing: true,
            tenants: OnceCell::new(),
            holdings: BTreeMap::new(),
            balance: OnceCell::new(),
            looks: Cell::new(0),
        };
        round.note_starvation();
        round
    }

    /// Keeps the standing claims that still have their ground, on their nodes and with no other
    /// victims than those that are under notice.
    pub(super) fn renew(&mut self) {
        let scheduler = self.scheduler;
        let noticed = scheduler.preemption.notices.keys().map(|(_, allocation)| *allocation);
        let pool = Pool::new(self, noticed);
        for old in scheduler.preemption.claims.values().flatten() {
            self.looks.set(0);
            if let Some(want) = self.want(old.ask, old.ground).filter(|it| it.size == old.size)
                && let Some(victims) = self.victims_on(&want, old.node, &pool)
            {
                self.commit(&want, old.node, victims);
            }
        }
        self.looks.set(0);
        self.is_renewing = false;
    }

    /// Makes new claims, first for the queues that are furthest below their guarantees.
    pub(super) fn search(&mut self) {
        let scheduler = self.scheduler;
        let in_use = scheduler.used(scheduler.root, self.line);
        if scheduler.measure.share(&in_use, &self.total) <= self.rules.least_utilization {
            return;
        }
        let mut leaves = Vec::from_iter(self.waiting_leaves());
        leaves.sort_by_cached_key(|leaf| self.load(*leaf, self.has(Party::Queue(*leaf))).to_bits());
        let limit = self.claims.len() + MAX_NEW_CLAIMS;
        let mut lent = None;
        for &leaf in &leaves {
            let grounds = self.grounds_between_queues(leaf);
            self.search_leaf(leaf, &grounds, limit, &mut lent);
        }
        for &leaf in &leaves {
            let grounds = self.grounds_within(leaf);
            self.search_leaf(leaf, &grounds, limit, &mut None);
        }
    }

    /// `pool` is filled when it is first needed.
    fn search_leaf(
        &mut self,
        leaf: QueueKey,
        grounds: &[Ground],
        limit: usize,
        pool: &mut Option<Pool>,
    ) {
        if grounds.is_empty() {
            return;
        }
        // What has failed for a plain ask fails for the like of it.
        let mut in_vain = BTreeSet::new();
        for key in self.waiting_asks(leaf) {
            let ask = &self.scheduler.asks[key];
            let application = &self.scheduler.applications[ask.app];
            for &ground in grounds {
                let likeness = (ground, ask.size, application.user, application.priority);
                while self.claims.len() < limit
                    && self.may_go_on()
                    && !in_vain.contains(&likeness)
                    && let Some(want) = self.want(key, ground)
                {
                    let pool = pool.get_or_insert_with(|| self.pool_for(&want));
                    let Some((node, victims)) = self.cheapest_node(&want, pool) else {
                        in_vain.extend(self.scheduler.goes_anywhere(ask).then_some(likeness));
                        break;
                    };
                    self.commit(&want, node, victims);
                }
            }
        }
    }

    fn may_go_on(&self) -> bool {
        let chosen = self.newly_chosen.get(&self.scheduler.root).copied().unwrap_or_default();
        self.scheduler.measure.share(&chosen, &self.total) < self.rules.share_per_round
            && self.look()
    }

    /// Counts one step of a search. False once the round has had its fill of them.
    pub(super) fn look(&self) -> bool {
        work::step();
        self.looks.set(self.looks.get() + 1);
        self.looks.get() <= MAX_LOOKS
    }

    pub(super) fn waiting_leaves(&self) -> impl Iterator<Item = QueueKey> + use<'a> {
        let (scheduler, line) = (self.scheduler, self.line);
        let leaves = scheduler.queues.keys().filter(|queue| scheduler.is_leaf(*queue));
        leaves.filter(move |leaf| scheduler.pending(*leaf, line).containers > 0)
    }

    /// A leaf's applications.
    pub(super) fn tenants(&self, leaf: QueueKey) -> &[AppKey] {
        let by_leaf = self.tenants.get_or_init(|| {
            let mut by_leaf = BTreeMap::<_, Vec<_>>::new();
            for (key, application) in &self.scheduler.applications {
                work::step();
                by_leaf.entry(application.queue).or_default().push(key);
            }
            by_leaf
        });
        by_leaf.get(&leaf).map_or(&[], Vec::as_slice)
    }

    /// The asks of a leaf that stand in this partition's line, in their order.
    fn waiting_asks(&self, leaf: QueueKey) -> Vec<AskKey> {
        let scheduler = self.scheduler;
        let apps = self.tenants(leaf).iter().map(|app| &scheduler.applications[*app]);
        let asks = apps.flat_map(|application| application.asks.values().copied());
        let mut asks = Vec::from_iter(asks.filter(|key| self.stands_in_line(*key)));
        asks.sort_by_cached_key(|key| scheduler.rank(*key));
        asks
    }

    pub(super) fn stands_in_line(&self, key: AskKey) -> bool {
        self.scheduler.asks.get(key).is_some_and(|ask| {
            matches!(ask.seat, Seat::Line | Seat::Parked { .. })
                && self.scheduler.sizes[ask.size].line == self.line
        })
    }

    /// One more container of an ask, if it wants one and has this ground for it.
    fn want(&mut self, key: AskKey, ground: Ground) -> Option<Want> {
        let scheduler = self.scheduler;
        let claimed = self.claimed.get(&key).copied().unwrap_or(0);
        let ask = scheduler.asks.get(key).filter(|ask| claimed < ask.anywhere.outstanding())?;
        if !self.stands_in_line(key) || !scheduler.may_claim(key) {
            return None;
        }
        let application = &scheduler.applications[ask.app];
        let (leaf, user, size) =
            (application.queue, application.user, scheduler.sizes[ask.size].amount);
        if ground.is_within_queue() {
            self.count_holdings(leaf);
        }
        let want = Want { ask: key, app: ask.app, user, leaf, size, ground };
        // Room for part of a gang would be taken in vain.
        let claimed = self.changes.get(&Party::App(ask.app)).copied().unwrap_or_default();
        let needed = scheduler.rest_of_gang(ask).map_or(size, |rest| size.join(rest - claimed));
        self.is_entitled(&want, needed).then_some(want)
    }

    fn commit(&mut self, want: &Want, node: NodeKey, victims: Vec<AllocationKey>) {
        let scheduler = self.scheduler;
        for victim in &victims {
            self.choose(*victim);
            let allocation = &scheduler.allocations[*victim];
            if !self.is_renewing {
                for queue in [scheduler.applications[allocation.app].queue, scheduler.root] {
                    *self.newly_chosen.entry(queue).or_default() += allocation.size;
                }
            }
        }
        self.charge(want.app, want.size);
        *self.node_changes.entry(node).or_default() -= want.size;
        *self.claimed.entry(want.ask).or_default() += 1;
        let victims =
            victims.into_iter().map(|key| (scheduler.allocations[key].app, key)).collect();
        let Want { ask, size, ground, .. } = *want;
        self.claims.push(Claim { ask, size, ground, node, victims });
    }

    pub(super) fn choose(&mut self, victim: AllocationKey) {
        self.chosen.insert(victim);
        self.charge_loss(victim, self.scheduler.allocations[victim].size);
    }

    pub(super) fn spare(&mut self, victim: AllocationKey) {
        self.chosen.remove(&victim);
        self.charge_loss(victim, Amount::ZERO - self.scheduler.allocations[victim].size);
    }

    fn charge_loss(&mut self, victim: AllocationKey, loss: Amount) {
        let allocation = &self.scheduler.allocations[victim];
        *self.node_changes.entry(allocation.node).or_default() += loss;
        self.charge(allocation.app, Amount::ZERO - loss);
    }

    fn charge(&mut self, app: AppKey, change: Amount) {
        let application = &self.scheduler.applications[app];
        let queues = self.scheduler.lineage(application.queue).map(Party::Queue);
        for party in queues.chain([Party::User(application.user), Party::App(app)]) {
            *self.changes.entry(party).or_default() += change;
        }
    }

    /// What a party has now. An application's leaf must have had its holdings counted.
    pub(super) fn has(&self, party: Party) -> Amount {
        match party {
            Party::Queue(queue) => self.scheduler.used(queue, self.line),
            Party::User(user) => self.scheduler.users[user].accounts[self.line].used,
            Party::App(app) => {
                let holdings = self.holdings.get(&self.scheduler.applications[app].queue);
                holdings.and_then(|it| it.by_application.get(&app)).copied().unwrap_or_default()
            }
        }
    }

    pub(super) fn would_have(&self, party: Party) -> Amount {
        self.has(party) + self.changes.get(&party).copied().unwrap_or_default()
    }

    pub(super) fn count_holdings(&mut self, leaf: QueueKey) {
        if self.holdings.contains_key(&leaf) {
            return;
        }
        let scheduler = self.scheduler;
        let held = self.tenants(leaf).iter().map(|app| (*app, scheduler.held_in(*app, self.line)));
        let asks = |app: AppKey| scheduler.applications[app].asks.values();
        let active = held.filter(|(app, held)| {
            *held != Amount::ZERO || asks(*app).any(|ask| self.stands_in_line(*ask))
        });
        let mut holdings = Holdings { by_application: active.collect(), ..Holdings::default() };
        for app in holdings.by_application.keys() {
            let user = scheduler.applications[*app].user;
            *holdings.applications_by_user.entry(user).or_default() += 1;
        }
        holdings.weights = holdings.applications_by_user.keys().map(|it| self.weight_of(*it)).sum();
        self.holdings.insert(leaf, holdings);
    }
}

impl Scheduler {
    /// Whether an ask may have room cleared for it. One that waits a moment for a nearer node has
    /// room already.
    pub(super) fn may_claim(&self, key: AskKey) -> bool {
        let ask = &self.asks[key];
        matches!(ask.seat, Seat::Line | Seat::Parked { until: None, .. })
            && !ask.is_opportunistic()
            && !matches!(ask.id.purpose, Purpose::Growth(_))
            && self.gang_may_claim(ask)
    }

    /// Whether every node suits an ask as well as any other.
    fn goes_anywhere(&self, ask: &Ask) -> bool {
        ask.row_count() == 1
            && ask.terms.is_none()
            && !ask.anywhere.strict
            && ask.id.purpose != Purpose::Master
            && self.applications[ask.app].blacklist.is_empty()
    }
}
