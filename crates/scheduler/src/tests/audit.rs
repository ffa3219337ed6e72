//! Recounts every total and index from the allocations and the asks.

use std::collections::{BTreeMap, BTreeSet};

use super::rig::*;
use crate::amount::{Amount, Tally};
use crate::asks::{Ask, AskId, Row, Seat};
use crate::cluster::Node;
use crate::line::Rank;
use crate::parking::Parking;
use crate::partitions::{Line, PartitionKey};

impl Scheduler {
    /// Holds after any pass.
    pub(super) fn audit(&self) {
        self.nodes_agree();
        self.totals_agree();
        self.cluster.partition_keys().for_each(|partition| self.node_indexes_agree(partition));
        self.applications_agree();
        self.seats_agree();
        self.sizes_agree();
        self.constraints_agree();
        self.lobby_agrees();
        self.tree_agrees();
        self.queues.keys().for_each(|queue| self.tenants_agree(queue));
        for line in self.cluster.lines() {
            self.users.keys().for_each(|user| self.user_agrees(user, line));
            for queue in self.queues.keys() {
                self.account_agrees(queue, line);
                self.line_agrees(queue, line);
            }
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
            assert_eq!(node.allocations.len(), here().count());
            assert!(here().all(|(key, it)| node.allocations[it.filing.on_node as usize] == key));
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

    fn totals_agree(&self) {
        let cluster = &self.cluster;
        let healthy = || cluster.nodes.values().filter(|node| node.status != NodeStatus::Unhealthy);
        assert_eq!(cluster.total, sum(healthy().map(|node| node.capacity)));
        assert_eq!(
            cluster.largest,
            healthy().map(|it| it.capacity).fold(Amount::ZERO, Amount::join)
        );
        for node in cluster.nodes.values() {
            let in_rack = cluster.nodes.iter().filter(|(_, other)| other.rack == node.rack);
            assert!(in_rack.map(|(key, _)| key).eq(cluster.at(&node.rack)));
            assert!(cluster.partitions[node.partition].declared);
        }
    }

    fn node_indexes_agree(&self, partition: PartitionKey) {
        let cluster = &self.cluster;
        let keys = |listed: &dyn Fn(&Node) -> bool| -> Vec<_> {
            let here = cluster.nodes.iter().filter(|(_, node)| node.partition == partition);
            here.filter(|(_, node)| listed(node)).map(|(key, _)| key).collect()
        };
        let capacities =
            |keys: Vec<NodeKey>| keys.into_iter().map(|key| cluster.nodes[key].capacity);
        let counted = capacities(keys(&|node| node.status != NodeStatus::Unhealthy));
        assert_eq!(cluster.partitions[partition].total, sum(counted));
        let ready: BTreeSet<_> = capacities(keys(&Node::is_ready)).collect();
        assert_eq!(ready, cluster.ready_capacities(partition).copied().collect());

        let mut open =
            keys(&|node| node.is_open() && self.measure.fits(&Amount::ZERO, &node.free()));
        open.sort_by_key(|node| std::cmp::Reverse(cluster.emptiness(*node)));
        assert_eq!(open, cluster.with_room(partition, Amount::ZERO).collect::<Vec<_>>());
        let mut ready = keys(&Node::is_ready);
        ready.sort_by_key(|node| (cluster.nodes[*node].opportunistic.containers, *node));
        assert_eq!(ready, cluster.by_opportunistic_load(partition, i64::MAX).collect::<Vec<_>>());
    }

    fn applications_agree(&self) {
        for (key, application) in &self.applications {
            assert_eq!(
                application.guaranteed,
                self.tally(ExecutionType::Guaranteed, |app, _| app == key)
            );
            let own = || self.allocations.iter().filter(|(_, allocation)| allocation.app == key);
            assert_eq!(application.allocations.len(), own().count());
            assert!(
                own()
                    .all(|(key, it)| application.allocations[it.filing.in_application as usize]
                        == key)
            );
            let undelivered =
                own().filter(|(key, it)| it.origin.is_some() && !self.is_gathered(*key));
            assert_eq!(application.undelivered, undelivered.map(|(key, _)| key).collect());
            let asks = || self.asks.iter().filter(|(_, ask)| ask.app == key);
            assert_eq!(application.asks, asks().map(|(key, ask)| (ask.id, key)).collect());
            assert_eq!(application.rows, asks().map(|(_, ask)| ask.row_count()).sum::<usize>());
            assert_eq!(self.users[application.user].queue, application.queue);
            assert_eq!(application.place, self.place(application));
            let in_line = asks().flat_map(|(key, ask)| {
                let own = (ask.seat == Seat::Line).then_some(&ask.size);
                own.into_iter().chain(&ask.loans).map(move |size| ((*size, ask.id), key))
            });
            assert_eq!(application.in_line, in_line.collect());
            let wanted = asks().filter(|(_, ask)| !ask.is_opportunistic()).map(|(_, ask)| {
                i128::from(self.sizes[ask.size].amount.memory())
                    * i128::from(ask.anywhere.outstanding())
            });
            assert_eq!(application.wanted_memory, wanted.sum::<i128>());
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
            let application = &self.applications[ask.app];
            assert_eq!(ask.seat == Seat::Lobby, ask.seat != Seat::Idle && !application.runnable);
            let unadmitted = application.runnable && application.admitted_master().is_none();
            assert_eq!(ask.seat == Seat::Admission, ask.id == AskId::MASTER && unadmitted);
            let seeks = matches!(ask.seat, Seat::Line | Seat::Parked { until: None, .. });
            let lenders =
                if seeks && self.may_borrow(ask) { self.cluster.lending.len() } else { 0 };
            assert!(ask.loans.len() <= lenders);
            let may_sit_out = self.forming_gangs().any(|(app, _)| app == ask.app);
            assert!(
                may_sit_out || self.choosy_borrowers.contains(&key) == (ask.loans.len() < lenders)
            );
            match &ask.seat {
                Seat::Parked { locations, until } => parking.insert(key, locations, *until),
                Seat::Opportunistic { turn } => assert_eq!(turns.insert(*turn, key), None),
                Seat::Idle | Seat::Lobby | Seat::Admission | Seat::Line => {}
            }
        }
        assert_eq!(self.parking, parking);
        assert_eq!(self.opportunistic_turns, turns);
    }

    fn sizes_agree(&self) {
        for (key, size) in &self.sizes.all {
            let asks = self.asks.values().filter(|ask| ask.size == key || ask.loans.contains(&key));
            assert!(size.asks > 0 && size.asks as usize == asks.count());
            let mut roomy = self.cluster.with_room(size.line.partition, size.amount);
            assert!(!size.crowded_out || roomy.next().is_none());
            assert!(self.cluster.lines().any(|line| line == size.line));
        }
    }

    fn lobby_agrees(&self) {
        let (mut waiting, mut runnable) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
        for (key, application) in &self.applications {
            if application.runnable {
                *runnable.entry(self.users[application.user].name.clone()).or_default() += 1;
            } else {
                waiting.entry(application.user).or_default().insert((application.id, key));
                assert!(self.running_limit(application.user).is_some());
                assert!(application.allocations.is_empty());
            }
        }
        assert_eq!((&self.lobby.waiting, &self.lobby.runnable_by_user), (&waiting, &runnable));
    }

    fn tree_agrees(&self) {
        assert_eq!(self.subtree(self.root).collect::<BTreeSet<_>>(), self.queues.keys().collect());
        assert!(self.queue_names.values().flatten().all(|queue| self.has_queue(*queue)));
        let mut savings = BTreeSet::new();
        for (key, queue) in &self.queues {
            assert_eq!(self.find_queue(&queue.path), Ok(key));
            assert!(queue.children.iter().all(|child| self.queues[*child].parent == Some(key)));
            assert!(if self.is_leaf(key) {
                queue.children.is_empty()
            } else {
                queue.tenants.users.is_empty()
            });
            let below = || self.applications.values().filter(|app| self.lies_below(app.queue, key));
            assert_eq!(queue.applications as usize, below().count());
            assert_eq!(queue.runnable as usize, below().filter(|app| app.runnable).count());
            for (line, account) in queue.accounts.iter() {
                savings.extend(account.saving.map(|saving| (saving.until, key, line)));
            }
        }
        assert_eq!(self.savings.by_end, savings);
    }

    fn lies_below(&self, queue: QueueKey, top: QueueKey) -> bool {
        self.lineage(queue).any(|above| above == top)
    }

    /// What some applications have in a line, and what their masters count for there.
    fn recount(&self, line: Line, counts: impl Fn(AppKey) -> bool) -> (Tally, Amount) {
        let here = |node| self.cluster.nodes[node].partition == line.partition;
        let masters = self.applications.iter().filter(|(app, _)| counts(*app));
        let masters = masters.filter_map(|(_, application)| application.master.as_ref());
        let masters = masters.filter(|master| master.admitted && master.partition.line() == line);
        let used = self.tally(ExecutionType::Guaranteed, |app, node| counts(app) && here(node));
        (used, sum(masters.map(|master| master.size)))
    }

    fn user_agrees(&self, key: UserKey, line: Line) {
        let (user, owns) = (&self.users[key], |app| self.applications[app].user == key);
        let own = || self.applications.values().filter(|application| application.user == key);
        assert!(user.applications > 0 && user.applications as usize == own().count());
        assert_eq!(user.weight, self.user_weight(user.queue, &user.name));
        let asking = self.asks.values().filter(|ask| {
            owns(ask.app)
                && !ask.is_opportunistic()
                && !matches!(ask.seat, Seat::Idle | Seat::Lobby | Seat::Admission)
        });
        assert_eq!(user.asking as usize, asking.count());

        let (account, (used, masters)) = (&user.accounts[line], self.recount(line, owns));
        assert_eq!((account.used, account.masters), (used.amount, masters));
        let mut lanes = BTreeMap::<SizeKey, BTreeSet<Rank>>::new();
        for application in own() {
            for (size, _) in application.in_line.keys().filter(|at| self.sizes[at.0].line == line) {
                lanes.entry(*size).or_default().extend(application.head(*size));
            }
        }
        assert_eq!(account.lanes, lanes);
        assert!(account.blocked.is_none() || self.unfinished || self.is_over_limit(key, line));
    }

    fn tenants_agree(&self, key: QueueKey) {
        let tenants = &self.queues[key].tenants;
        let users = || self.users.iter().filter(|(_, user)| user.queue == key);
        let active = || users().filter(|(_, user)| user.asking > 0);
        assert_eq!(tenants.users, users().map(|(key, user)| (user.name.clone(), key)).collect());
        assert_eq!(tenants.active_users as usize, active().count());
        assert_eq!(tenants.active_weight, active().map(|(_, user)| user.weight).sum::<u64>());

        let (mut waiting, mut wanted) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
        let here = |ask: &Ask| self.applications[ask.app].queue == key && !ask.is_opportunistic();
        for (key, ask) in self.asks.iter().filter(|(_, ask)| here(ask)) {
            *wanted.entry(ask.size).or_default() += u64::from(ask.anywhere.outstanding());
            if ask.seat == Seat::Admission {
                let group = (self.applications[ask.app].user, ask.size);
                waiting.entry(group).or_default().insert(self.admission_rank(key));
            }
        }
        wanted.retain(|_, count| *count > 0);
        assert_eq!((&tenants.waiting_masters, &tenants.wanted), (&waiting, &wanted));
    }

    fn account_agrees(&self, key: QueueKey, line: Line) {
        let (queue, account) = (&self.queues[key], &self.queues[key].accounts[line]);
        let held = self.recount(line, |app| self.lies_below(self.applications[app].queue, key));
        assert_eq!((account.used, account.masters), held);
        let users = || self.users.iter().filter(|(_, user)| user.queue == key);
        let active = users().filter(|(_, user)| user.asking > 0);
        assert_eq!(account.active_used, sum(active.map(|(_, user)| user.accounts[line].used)));
        if !self.is_fair() {
            let limit = self.measure.share(&self.user_limit(key, line).0, self.total(line));
            let (least, most) = account.user_limit_range;
            assert!((least..=most).contains(&limit), "{limit} is not between {least} and {most}");
        }
        let blocked = users().filter(|(_, user)| user.accounts[line].blocked.is_some());
        assert_eq!(
            account.blocked_users,
            blocked.map(|(key, _)| (self.user_load(key, line), key)).collect()
        );

        let children = || queue.children.iter().map(|child| &self.queues[*child]);
        let within = |part: Amount, whole: Amount| part.meet(whole) == part;
        assert!(children().all(|child| within(child.accounts[line].maximum, account.maximum)));
        // Minimums may add up to more than there is, and each amount is rounded on its own.
        let promised = sum(children().map(|child| child.accounts[line].guaranteed));
        let slack = sum(children().map(|child| child.minimum + Amount::ONE));
        assert!(within(promised, account.guaranteed + slack));
        if self.is_fair() && queue.runnable == 0 && key != self.root {
            assert_eq!(account.guaranteed, Amount::ZERO);
        }
    }

    fn line_agrees(&self, key: QueueKey, line: Line) {
        let (queue, account) = (&self.queues[key], &self.queues[key].accounts[line]);
        let mut expected = BTreeMap::<SizeKey, (u32, BTreeSet<Rank>)>::new();
        let users = self.users.values().filter(|user| user.queue == key);
        let users = users.map(|user| &user.accounts[line]).filter(|user| user.blocked.is_none());
        for (size, lane) in users.flat_map(|user| &user.lanes) {
            let (sources, heads) = expected.entry(*size).or_default();
            *sources += 1;
            heads.extend(lane.first());
        }
        let children = || queue.children.iter().map(|child| &self.queues[*child].accounts[line]);
        for (size, _) in children().flat_map(|child| &child.demand).filter(|(_, one)| one.offered) {
            expected.entry(*size).or_default().0 += 1;
        }
        let demand =
            account.demand.iter().map(|(size, one)| (*size, (one.sources, one.heads.clone())));
        assert_eq!(expected, demand.collect());

        for (size, demand) in &account.demand {
            let fits = self.measure.fits(&self.sizes[*size].amount, &self.room(key, line));
            assert_eq!(demand.offered, fits && account.saving.is_none_or(|it| it.size == *size));
        }
        assert_eq!(
            account.offers as usize,
            account.demand.values().filter(|one| one.offered).count()
        );
        let contends = account.offers > 0 && queue.parent.is_some();
        assert_eq!(account.standing, contends.then(|| self.standing(key, line)));
        assert_eq!(account.contenders, children().filter_map(|child| child.standing).collect());
    }
}

fn sum(amounts: impl Iterator<Item = Amount>) -> Amount {
    amounts.fold(Amount::ZERO, |sum, amount| sum + amount)
}
