//! Recounts every total and index from the allocations and the asks.

use std::collections::{BTreeMap, BTreeSet};

use super::rig::*;
use crate::amount::{Amount, Tally};
use crate::asks::{Ask, AskId, Row, Seat};
use crate::cluster::Node;
use crate::line::Rank;
use crate::parking::Parking;

impl Scheduler {
    /// Holds after any pass.
    pub(super) fn audit(&self) {
        self.nodes_agree();
        self.node_indexes_agree();
        self.applications_agree();
        self.seats_agree();
        self.sizes_agree();
        self.users.keys().for_each(|user| self.user_agrees(user));
        for queue in self.queues.keys() {
            self.tenants_agree(queue);
            self.line_agrees(queue);
        }
    }

    fn tally(&self, kind: ExecutionType, counts: impl Fn(AppKey, NodeKey) -> bool) -> Tally {
        let mut tally = Tally::default();
        for allocation in self.allocations.values() {
            if allocation.execution_type == kind && counts(allocation.app, allocation.node) {
                tally += Tally::one(allocation.size);
            }
        }
        tally
    }

    fn nodes_agree(&self) {
        for (key, node) in &self.cluster.nodes {
            assert_eq!(node.guaranteed, self.tally(ExecutionType::Guaranteed, |_, on| on == key));
            assert_eq!(
                node.opportunistic,
                self.tally(ExecutionType::Opportunistic, |_, on| on == key)
            );
            let here = || self.allocations.iter().filter(|(_, allocation)| allocation.node == key);
            assert_eq!(node.allocations, here().map(|(key, _)| key).collect());
            let masters = here().filter(|(_, allocation)| {
                allocation.is_master && allocation.execution_type == ExecutionType::Guaranteed
            });
            assert_eq!(node.masters, sum(masters.map(|(_, allocation)| allocation.size)));
            let hold = self.holds.iter().find(|(_, hold)| hold.node == key);
            assert_eq!(node.held_for, hold.map(|(size, _)| *size));
        }
        assert!(self.holds.values().all(|hold| self.cluster.nodes[hold.node].is_ready()));
        assert_eq!(self.opportunistic, self.tally(ExecutionType::Opportunistic, |_, _| true));
    }

    fn node_indexes_agree(&self) {
        let cluster = &self.cluster;
        let keys = |listed: &dyn Fn(&Node) -> bool| -> Vec<_> {
            cluster.nodes.iter().filter(|(_, node)| listed(node)).map(|(key, _)| key).collect()
        };
        let capacities =
            |keys: Vec<NodeKey>| keys.into_iter().map(|key| cluster.nodes[key].capacity);
        let counted = || capacities(keys(&|node| node.status != NodeStatus::Unhealthy));
        assert_eq!(cluster.total, sum(counted()));
        assert_eq!(cluster.largest, counted().fold(Amount::ZERO, Amount::join));
        let ready: BTreeSet<_> = capacities(keys(&Node::is_ready)).collect();
        assert_eq!(ready, cluster.ready_capacities().copied().collect());

        let mut open =
            keys(&|node| node.is_open() && self.measure.fits(&Amount::ZERO, &node.free()));
        open.sort_by_key(|node| std::cmp::Reverse(cluster.emptiness(*node)));
        assert_eq!(open, cluster.with_room(Amount::ZERO).collect::<Vec<_>>());
        let mut ready = keys(&Node::is_ready);
        ready.sort_by_key(|node| (cluster.nodes[*node].opportunistic.containers, *node));
        assert_eq!(ready, cluster.by_opportunistic_load(i64::MAX).collect::<Vec<_>>());
        for node in cluster.nodes.values() {
            let in_rack = keys(&|other| other.rack == node.rack);
            assert_eq!(in_rack, cluster.at(&node.rack).collect::<Vec<_>>());
        }
    }

    fn applications_agree(&self) {
        for (key, application) in &self.applications {
            assert_eq!(
                application.guaranteed,
                self.tally(ExecutionType::Guaranteed, |app, _| app == key)
            );
            let own = || self.allocations.iter().filter(|(_, allocation)| allocation.app == key);
            assert_eq!(application.allocations, own().map(|(key, _)| key).collect());
            let undelivered = own().filter(|(_, allocation)| allocation.origin.is_some());
            assert_eq!(application.undelivered, undelivered.map(|(key, _)| key).collect());
            let asks = || self.asks.iter().filter(|(_, ask)| ask.app == key);
            assert_eq!(application.asks, asks().map(|(key, ask)| (ask.id, key)).collect());
            assert_eq!(application.rows, asks().map(|(_, ask)| ask.row_count()).sum::<usize>());
            assert_eq!(self.users[application.user].queue, application.queue);
        }
        for (key, ask) in &self.asks {
            let origins = || {
                let all = self.allocations.values().filter_map(|allocation| allocation.origin);
                all.filter(|origin| origin.ask == key && origin.edition == ask.edition)
            };
            let undelivered = |row: &Row| row.undelivered as usize;
            assert_eq!(undelivered(&ask.anywhere), origins().count());
            let (hosts, racks) = (origins().filter(|at| at.host), origins().filter(|at| at.rack));
            assert_eq!(ask.hosts.values().map(undelivered).sum::<usize>(), hosts.count());
            assert_eq!(ask.racks.values().map(undelivered).sum::<usize>(), racks.count());
            assert!(!ask.hosts.values().chain(ask.racks.values()).any(Row::is_spent));
            assert!(!ask.anywhere.is_spent() || ask.row_count() > 1, "a spent ask is kept");
        }
    }

    fn seats_agree(&self) {
        let (mut parking, mut turns) = (Parking::default(), BTreeMap::new());
        for (key, ask) in &self.asks {
            assert_eq!(ask.seat == Seat::Idle, ask.anywhere.outstanding() == 0);
            let admitted = self.applications[ask.app].admitted_master().is_some();
            assert_eq!(ask.seat == Seat::Admission, ask.id == AskId::MASTER && !admitted);
            match &ask.seat {
                Seat::Parked { locations, until } => parking.insert(key, locations, *until),
                Seat::Opportunistic { turn } => assert_eq!(turns.insert(*turn, key), None),
                Seat::Idle | Seat::Admission | Seat::Line => {}
            }
        }
        assert_eq!(self.parking, parking);
        assert_eq!(self.opportunistic_turns, turns);
    }

    fn sizes_agree(&self) {
        for (key, size) in &self.sizes.all {
            let asks = self.asks.values().filter(|ask| ask.size == key).count();
            assert!(asks > 0 && asks == size.asks as usize);
            assert!(!size.crowded_out || self.cluster.with_room(size.amount).next().is_none());
        }
    }

    /// The ranks of the asks in a seat, grouped.
    fn seated<K: Ord>(
        &self,
        seat: &Seat,
        group: impl Fn(&Ask) -> Option<K>,
    ) -> BTreeMap<K, BTreeSet<Rank>> {
        let mut groups = BTreeMap::<K, BTreeSet<Rank>>::new();
        for (key, ask) in self.asks.iter().filter(|(_, ask)| ask.seat == *seat) {
            if let Some(group) = group(ask) {
                groups.entry(group).or_default().insert(self.rank(key));
            }
        }
        groups
    }

    fn user_agrees(&self, key: UserKey) {
        let (user, owns) = (&self.users[key], |app| self.applications[app].user == key);
        let own = || self.applications.values().filter(|application| application.user == key);
        assert!(user.applications > 0 && user.applications as usize == own().count());
        assert_eq!(user.used, sum(own().map(|application| application.guaranteed.amount)));
        assert_eq!(
            user.masters,
            sum(own().filter_map(|application| application.admitted_master()))
        );
        let asking = self.asks.values().filter(|ask| {
            owns(ask.app)
                && !ask.is_opportunistic()
                && !matches!(ask.seat, Seat::Idle | Seat::Admission)
        });
        assert_eq!(user.asking as usize, asking.count());
        assert_eq!(user.lanes, self.seated(&Seat::Line, |ask| owns(ask.app).then_some(ask.size)));
        assert!(user.blocked.is_none() || self.unfinished || self.is_over_limit(key));
    }

    fn tenants_agree(&self, key: QueueKey) {
        let tenants = &self.queues[key].tenants;
        let users = || self.users.iter().filter(|(_, user)| user.queue == key);
        let active = || users().filter(|(_, user)| user.asking > 0);
        assert_eq!(tenants.users, users().map(|(key, user)| (user.name.clone(), key)).collect());
        assert_eq!(tenants.applications, users().map(|(_, user)| user.applications).sum::<u32>());
        assert_eq!(tenants.masters, sum(users().map(|(_, user)| user.masters)));
        assert_eq!(tenants.active_users as usize, active().count());
        assert_eq!(tenants.active_used, sum(active().map(|(_, user)| user.used)));
        let blocked = users().filter(|(_, user)| user.blocked.is_some());
        let weight = |used| self.measure.weight(used, &self.cluster.total);
        assert_eq!(
            tenants.blocked_users,
            blocked.map(|(key, user)| (weight(&user.used), key)).collect()
        );

        let here = |ask: &Ask| Some(&self.applications[ask.app]).filter(|app| app.queue == key);
        let waiting = self.seated(&Seat::Admission, |ask| Some((here(ask)?.user, ask.size)));
        assert_eq!(tenants.waiting_masters, waiting);
        let mut wanted = BTreeMap::new();
        for ask in self.asks.values().filter(|ask| here(ask).is_some() && !ask.is_opportunistic()) {
            *wanted.entry(ask.size).or_default() += u64::from(ask.anywhere.outstanding());
        }
        wanted.retain(|_, count| *count > 0);
        assert_eq!(tenants.wanted, wanted);
    }

    fn line_agrees(&self, key: QueueKey) {
        let queue = &self.queues[key];
        let below = |app, _| self.lineage(self.applications[app].queue).any(|above| above == key);
        assert_eq!(queue.used, self.tally(ExecutionType::Guaranteed, below));

        let mut expected = BTreeMap::<SizeKey, (u32, BTreeSet<Rank>)>::new();
        let users = self.users.values().filter(|user| user.queue == key && user.blocked.is_none());
        for (size, lane) in users.flat_map(|user| &user.lanes) {
            let (sources, heads) = expected.entry(*size).or_default();
            *sources += 1;
            heads.extend(lane.first());
        }
        let children = || queue.children.iter().map(|child| &self.queues[*child]);
        for (size, _) in children().flat_map(|child| &child.demand).filter(|(_, one)| one.offered) {
            expected.entry(*size).or_default().0 += 1;
        }
        let demand =
            queue.demand.iter().map(|(size, one)| (*size, (one.sources, one.heads.clone())));
        assert_eq!(expected, demand.collect());

        for (size, demand) in &queue.demand {
            assert_eq!(
                demand.offered,
                self.measure.fits(&self.sizes[*size].amount, &self.room(key))
            );
        }
        assert_eq!(queue.offers as usize, queue.demand.values().filter(|one| one.offered).count());
        let contends = queue.offers > 0 && queue.parent.is_some();
        assert_eq!(queue.standing, contends.then(|| self.standing(key)));
        assert_eq!(queue.contenders, children().filter_map(|child| child.standing).collect());
    }
}

fn sum(amounts: impl Iterator<Item = Amount>) -> Amount {
    amounts.fold(Amount::ZERO, |sum, amount| sum + amount)
}
