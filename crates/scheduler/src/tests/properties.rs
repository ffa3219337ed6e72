//! What holds in every history. Each pass is audited as well.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::histories::{Features, NOTICE, ROUND, cases, history};
use super::rig::*;
use crate::amount::Amount;
use crate::asks::{Ask, Seat};
use crate::partitions::Line;
use crate::schedule::MAX_OPPORTUNISTIC_PER_NODE;

/// A queue may be over its maximum after a move or the loss of a node, but never by a grant.
fn assert_within_limits(rig: &Rig, grants: &[Grant]) {
    for node in rig.cluster.nodes.values() {
        assert!(rig.measure.fits(&node.guaranteed.amount, &node.capacity));
    }
    for grant in grants {
        let (application, node) = (&rig.applications[grant.app], &rig.cluster.nodes[grant.node]);
        assert!(node.is_ready());
        if grant.kind == GrantKind::New && !grant.is_master {
            assert!(!application.blacklist.contains(&*node.id.host));
            assert!(!application.blacklist.contains(&*node.rack));
        }
        let partition = &rig.cluster.partitions[node.partition];
        let is_loan = grant.label.as_deref().unwrap_or_default() != &*partition.label;
        assert!(!is_loan || partition.shared || grant.kind != GrantKind::New);
        if grant.execution_type == ExecutionType::Guaranteed && !is_loan {
            let line = node.partition.line();
            for queue in rig.lineage(application.queue).filter(|queue| rig.is_capped(*queue, line))
            {
                assert!(rig.measure.fits(&rig.used(queue, line), &rig.maximum(queue, line)));
            }
        }
    }
}

/// Looks at every node, and uses none of the indexes.
fn could_run(rig: &Rig, ask: &Ask) -> bool {
    let (application, size) = (&rig.applications[ask.app], rig.sizes[ask.size].amount);
    let has_node = |room: &dyn Fn(&cluster::Node) -> Option<Amount>| {
        rig.cluster.nodes.iter().any(|(key, node)| {
            let near = rig.locality(ask, key).is_some_and(|near| near <= rig.reach(ask).farthest);
            near && room(node).is_some_and(|room| rig.measure.fits(&size, &room))
        })
    };
    if ask.is_opportunistic() {
        let has_place =
            |node: &cluster::Node| node.opportunistic.containers < MAX_OPPORTUNISTIC_PER_NODE;
        return has_node(&|node| (node.is_ready() && has_place(node)).then_some(node.capacity));
    }
    let own = rig.sizes[ask.size].line;
    let is_allowed = |partition| {
        let line = if partition == own.partition { own } else { Line { lends: true, partition } };
        let queues_allow = rig.lineage(application.queue).all(|it| rig.may_offer(it, ask.size));
        (queues_allow || line != own) && !rig.is_over_limit(application.user, line)
    };
    has_node(&|node| (node.is_open() && is_allowed(node.partition)).then(|| node.free()))
}

fn assert_nothing_waits_in_vain(rig: &Rig) {
    for (key, ask) in &rig.asks {
        let on_a_timer = match ask.seat {
            Seat::Idle => continue,
            Seat::Admission => rig.borrowing_review.is_some(),
            Seat::Parked { until, .. } => {
                until.is_some() || rig.forming_gangs().any(|it| it.0 == ask.app)
            }
            Seat::Lobby | Seat::Line | Seat::Opportunistic { .. } => false,
        };
        if on_a_timer {
            assert!(rig.next_wake().is_some_and(|wake| wake > rig.clock));
        } else {
            let is_outside = matches!(ask.seat, Seat::Lobby | Seat::Admission);
            assert!(is_outside || !could_run(rig, ask), "{ask:?} could run");
            assert_ne!(rig.obstacle(key), Obstacle::Turn, "{ask:?} has no reason to wait");
        }
    }
}

/// An application in a gang's first pass gets all of that gang.
fn assert_gangs_start_whole(rig: &Rig, forming: &BTreeMap<AppKey, Gang>, grants: &[Grant]) {
    let members = grants.iter().filter(|grant| {
        !grant.is_master
            && grant.kind == GrantKind::New
            && grant.execution_type == ExecutionType::Guaranteed
    });
    for (app, gang) in forming {
        let own = Vec::from_iter(members.clone().filter(|grant| grant.app == *app));
        assert!(own.iter().filter(|grant| grant.starts_gang).count() <= 1);
        if let (false, Some(size)) = (own.is_empty(), gang.size) {
            let has = rig.application_usage(*app).used_containers as u32;
            let lost = rig.last_taken.iter().filter(|taken| taken.app == *app).count() as u32;
            assert!(has + lost >= size.get(), "{has} of {size}");
        }
    }
}

/// Since when each allocation has been under notice.
#[derive(Default)]
struct Notices(BTreeMap<AllocationKey, Timestamp>);

impl Notices {
    fn assert_kept(&mut self, rig: &Rig) {
        for taken in &rig.last_taken {
            let since = self.0.get(&taken.allocation).expect("it had notice");
            assert!(*since + NOTICE <= rig.clock, "{taken:?} had notice only since {since:?}");
        }
        let noticed = rig.applications.keys().flat_map(|app| rig.under_notice(app));
        let noticed = BTreeSet::from_iter(noticed);
        self.0.retain(|key, _| noticed.contains(key));
        noticed.into_iter().for_each(|key| _ = self.0.entry(key).or_insert(rig.clock));
    }
}

/// Lets rounds pass in which every master asks again for what it has lost. Says how much that was.
fn rounds_of_asking_again(rig: &mut Rig, rounds: u32) -> usize {
    let mut lost = 0;
    for _ in 0..rounds {
        let before = rig.allocations.clone();
        let sizes =
            BTreeMap::from_iter(before.keys().map(|it| (it, rig.describe(it, GrantKind::New))));
        rig.after(ROUND.as_millis() as u64);
        for taken in rig.last_taken.clone() {
            let Grant { resource, label, is_master, .. } = sizes[&taken.allocation].clone();
            let node_label = label.map(|label| label.to_string());
            let mut row = ResourceRequest { node_label, ..ResourceRequest::anywhere(resource, 1) };
            if is_master {
                rig.clear_asks(taken.app, false);
                rig.ask_for_master(taken.app, &[row], &[]).unwrap();
            } else {
                row.request_id = 1 + before[taken.allocation].serial as i64;
                rig.update_asks(taken.app, &[row]).unwrap();
            }
            lost += 1;
        }
    }
    lost
}

fn assert_nothing_is_left(mut rig: Rig) {
    for app in rig.applications.keys().collect::<Vec<_>>() {
        rig.remove_application(app);
    }
    rig.after(NOTICE.as_millis() as u64);
    assert_eq!((rig.allocations.len(), rig.sizes.all.len(), rig.next_wake()), (0, 0, None));
    assert_eq!(rig.claimed_nodes().count(), 0);
}

proptest! {
    #![proptest_config(cases(120))]

    #[test]
    fn no_limit_is_exceeded_and_nothing_waits_that_could_run(
        history in history(Features::default(), 100),
    ) {
        assert_nothing_is_left(history.play(|rig| {
            let grants = rig.pass_undelivered();
            assert_within_limits(rig, &grants);
            assert_nothing_waits_in_vain(rig);
        }));
    }

    #[test]
    fn the_same_holds_where_containers_get_notice_and_gangs_start_whole(
        history in history(Features { preemption: true, gangs: true }, 100),
    ) {
        let mut notices = Notices::default();
        assert_nothing_is_left(history.play(|rig| {
            let forming = rig.forming_gangs().collect();
            let grants = rig.pass_undelivered();
            assert_within_limits(rig, &grants);
            assert_nothing_waits_in_vain(rig);
            assert_gangs_start_whole(rig, &forming, &grants);
            notices.assert_kept(rig);
        }));
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn preemption_settles(history in history(Features { preemption: true, gangs: false }, 80)) {
        let mut rig = history.play(|rig| drop(rig.pass()));
        // Longer than a notice, a timeout, and the patience of a large request together.
        let calms = (0..12).any(|_| rounds_of_asking_again(&mut rig, 45) == 0);
        prop_assert!(calms);
    }
}
