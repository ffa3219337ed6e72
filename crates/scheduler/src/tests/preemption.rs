use std::time::Duration;

use super::rig::*;

/// Looks every second, gives 10 s of notice, and takes all that is needed in one round.
fn eager() -> PreemptionRules {
    PreemptionRules {
        interval: Duration::from_secs(1),
        notice: Duration::from_secs(10),
        share_per_round: 1.0,
        excess_per_round: 1.0,
        ..PreemptionRules::default()
    }
}

fn rig_with(preemption: PreemptionRules, queues: Vec<QueueDefinition>, nodes: &[i64]) -> Rig {
    Rig::with(SchedulingRules { preemption: Some(preemption), ..rules() }, queues, nodes)
}

fn halves() -> Vec<QueueDefinition> {
    vec![queue("lender", 0.5), queue("late", 0.5)]
}

/// An application in `lender` with these containers, and one in `late` with none.
fn lend(rig: &mut Rig, rows: &[ResourceRequest]) -> (AppKey, Vec<Grant>, AppKey) {
    let (lender, late) = (rig.app_in("alice", "lender"), rig.app_in("bob", "late"));
    (lender, rig.ask(lender, rows), late)
}

fn noticed(rig: &Rig, app: AppKey) -> Vec<AllocationKey> {
    rig.under_notice(app).collect()
}

fn sizes_under_notice(rig: &Rig, app: AppKey) -> Vec<i64> {
    rig.under_notice(app).map(|key| rig.allocations[key].size.memory() / GB).collect()
}

/// Lets a minute pass.
fn settle(rig: &mut Rig) {
    (0..60).for_each(|_| drop(rig.after(1000)));
}

#[test]
fn a_notice_comes_first_and_the_youngest_containers_go() {
    let mut rig = rig_with(eager(), halves(), &[8]);
    let (lender, held, late) = lend(&mut rig, &[any(1, 8)]);
    rig.ask(late, &[any(1, 2)]);
    assert_eq!(rig.after(1000), []);
    assert_eq!(noticed(&rig, lender), [held[6].key, held[7].key]);
    rig.assert_why(late, "2 of others' containers are under notice");

    assert_eq!(rig.after(9999), []);
    assert_eq!(rig.last_taken, []);
    assert_eq!(apps(&rig.after(1)), [late, late]);
    assert_eq!(rig.last_taken.len(), 2);
    assert!(rig.last_taken[0].why.contains("queue root.late, which was below its guaranteed"));
    assert_eq!(noticed(&rig, lender), []);
}

#[test]
fn a_queue_takes_no_more_than_its_guarantee() {
    let mut rig = rig_with(eager(), halves(), &[8]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 8)]);
    rig.ask(late, &[any(1, 8)]);
    settle(&mut rig);
    assert_eq!([lender, late].map(|app| rig.used_gb(app)), [4, 4]);
}

#[test]
fn a_user_limit_that_rises_with_use_does_not_slow_the_notices() {
    let late = QueueDefinition { minimum_user_share: 0.1, ..queue("late", 0.5) };
    let mut rig = rig_with(eager(), vec![queue("lender", 0.5), late], &[40]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 40)]);
    rig.ask(late, &[any(1, 40)]);
    rig.after(1000);
    assert_eq!(noticed(&rig, lender).len(), 20);
    assert_eq!(rig.after(10_000).len(), 20);
}

#[test]
fn one_large_container_goes_rather_than_several_small_ones() {
    let mut rig = rig_with(eager(), halves(), &[8]);
    let (lender, _, late) = lend(&mut rig, &[any(3, 1), priority(1, any(1, 5))]);
    rig.ask(late, &[any(3, 1)]);
    rig.after(1000);
    assert_eq!(sizes_under_notice(&rig, lender), [3]);
}

#[test]
fn all_victims_of_one_request_are_on_one_node() {
    let mut rig = rig_with(eager(), halves(), &[4, 4]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 8)]);
    rig.ask(late, &[any(3, 1)]);
    rig.after(1000);
    let nodes = Vec::from_iter(rig.under_notice(lender).map(|key| rig.allocations[key].node));
    assert_eq!(nodes, [nodes[0]; 3]);
}

#[test]
fn nothing_is_taken_for_a_request_that_could_not_run_there() {
    let mut rig = rig_with(eager(), halves(), &[4, 4, 4]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 12)]);
    rig.ask(late, &[any(5, 1), priority(1, at("absent", 1)), priority(1, strict(any(1, 1)))]);
    settle(&mut rig);
    assert_eq!(rig.used_gb(lender), 12);
}

#[test]
fn freed_room_is_held_for_the_one_that_it_was_freed_for() {
    let mut rig = rig_with(eager(), halves(), &[8]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 20)]);
    rig.ask(late, &[any(3, 1)]);
    rig.after(1000);
    let doomed = noticed(&rig, lender);
    for key in &doomed[..2] {
        rig.release(*key);
        assert_eq!(rig.pass(), []);
    }
    rig.assert_why(lender, "held for a container that others are preempted for");
    rig.release(doomed[2]);
    assert_eq!(apps(&rig.pass()), [late]);
}

#[test]
fn a_notice_is_withdrawn_when_room_comes_otherwise_or_the_request_goes() {
    let endings: [fn(&mut Rig, AppKey); 3] = [
        |rig, _| _ = rig.node(&Resource::new(GB, 1)),
        |rig, late| rig.update_asks(late, &[any(1, 0)]).unwrap(),
        |rig, late| rig.remove_application(late),
    ];
    for end in endings {
        let mut rig = rig_with(eager(), halves(), &[8]);
        let (lender, _, late) = lend(&mut rig, &[any(1, 8)]);
        rig.ask(late, &[any(1, 1)]);
        rig.after(1000);
        assert_eq!(noticed(&rig, lender).len(), 1);
        end(&mut rig, late);
        settle(&mut rig);
        assert_eq!((rig.used_gb(lender), noticed(&rig, lender)), (8, vec![]));
    }
}

#[test]
fn a_master_goes_only_where_nothing_else_will_do() {
    for (takes_masters, others, left) in [(true, 2, 6), (true, 0, 0), (false, 0, 6)] {
        let nodes = [6 + others];
        let mut rig = rig_with(PreemptionRules { takes_masters, ..eager() }, halves(), &nodes);
        let lender = rig.app_in("alice", "lender");
        rig.master(lender, 6);
        rig.ask(lender, &[any(1, others as i32)]);
        let late = rig.app_in("bob", "late");
        rig.ask(late, &[any(2, 1)]);
        settle(&mut rig);
        assert_eq!(rig.used_gb(lender), left);
    }
}

#[test]
fn a_queue_can_be_exempt() {
    let mut queues = halves();
    queues[0].preemption.by_other_queues = false;
    let mut rig = rig_with(eager(), queues, &[8]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 8)]);
    rig.ask(late, &[any(1, 1)]);
    settle(&mut rig);
    assert_eq!(rig.used_gb(lender), 8);
}

#[test]
fn a_round_takes_no_more_than_its_share() {
    let paced = PreemptionRules { share_per_round: 0.1, ..eager() };
    let mut rig = rig_with(paced, halves(), &[20]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 20)]);
    rig.ask(late, &[any(1, 10)]);
    let counts = [(); 3].map(|()| (rig.after(1000), noticed(&rig, lender).len()).1);
    assert_eq!(counts, [2, 4, 6]);
}

#[test]
fn balancing_shares_what_a_third_queue_leaves_idle() {
    for (balancing_notice, shares) in [(None, [9, 3]), (Some(Duration::from_secs(20)), [6, 6])] {
        let queues = vec![queue("lender", 0.25), queue("late", 0.25), queue("idle", 0.5)];
        let mut rig = rig_with(PreemptionRules { balancing_notice, ..eager() }, queues, &[12]);
        let (lender, _, late) = lend(&mut rig, &[any(1, 30)]);
        rig.ask(late, &[any(1, 30)]);
        settle(&mut rig);
        assert_eq!([lender, late].map(|app| rig.used_gb(app)), shares);
    }
}

fn within_one_queue(queue: QueueDefinition) -> Rig {
    let within_queues = Some(PreemptionWithinQueues::default());
    rig_with(PreemptionRules { within_queues, ..eager() }, vec![queue], &[8])
}

#[test]
fn a_higher_priority_takes_room_in_its_own_queue() {
    let mut rig = within_one_queue(queue("default", 1.0));
    let [first, equal, urgent] = [(); 3].map(|()| rig.app());
    rig.set_priority(urgent, 1);
    for (app, count) in [(first, 8), (equal, 2), (urgent, 3)] {
        rig.ask(app, &[any(1, count)]);
    }
    settle(&mut rig);
    assert_eq!([first, equal, urgent].map(|app| rig.used_gb(app)), [5, 0, 3]);
}

#[test]
fn nothing_is_taken_where_that_would_put_the_taker_over_its_user_limit() {
    let shared = QueueDefinition { minimum_user_share: 0.25, ..queue("default", 0.25) };
    let within = PreemptionWithinQueues { priority_first: true, ..Default::default() };
    let rules = PreemptionRules { within_queues: Some(within), ..eager() };
    let mut rig = rig_with(rules, vec![shared], &[8]);
    let (urgent, other) = (rig.app(), rig.app_in("bob", "default"));
    rig.set_priority(urgent, 1);
    rig.ask(urgent, &[any(4, 1)]);
    rig.ask(other, &[any(1, 9)]);
    rig.ask(urgent, &[any(3, 1)]);
    settle(&mut rig);
    assert_eq!((rig.used_gb(other), noticed(&rig, other)), (4, vec![]));
    assert_eq!(rig.allocations.values().map(|it| it.serial).max(), Some(4), "none was replaced");
}

#[test]
fn a_second_user_gets_its_part_of_a_queue() {
    let mut rig =
        within_one_queue(QueueDefinition { minimum_user_share: 0.25, ..queue("default", 1.0) });
    let users = ["alice", "bob"].map(|user| rig.app_in(user, "default"));
    users.iter().for_each(|app| drop(rig.ask(*app, &[any(1, 20)])));
    settle(&mut rig);
    assert_eq!(users.map(|app| rig.used_gb(app)), [4, 4]);
}

#[test]
fn the_fair_scheduler_waits_for_each_timeout() {
    let fair = |name| QueueDefinition {
        capacity: Capacity::weight(1.0),
        order: QueueOrder::Fair,
        ..queue(name, 0.0)
    };
    let late = QueueDefinition {
        minimum_resources: Resource::new(GB, 1),
        preemption: QueuePreemption {
            minimum_timeout: Some(Duration::from_secs(30)),
            fair_share_timeout: Some(Duration::from_secs(90)),
            fair_share_threshold: 0.75,
            ..QueuePreemption::default()
        },
        ..fair("late")
    };
    let (kind, preemption) = (SchedulerKind::Fair, Some(eager()));
    let rules = SchedulingRules { kind, preemption, ..dominant_rules() };
    let mut rig = Rig::with(rules, vec![fair("lender"), late], &[8]);
    let (lender, _, late) = lend(&mut rig, &[any(1, 8)]);
    rig.ask(late, &[any(1, 8)]);
    (0..30).for_each(|_| drop(rig.after(1000)));
    assert_eq!(noticed(&rig, lender), []);
    let shares = [(); 2].map(|()| (settle(&mut rig), rig.used_gb(late)).1);
    assert_eq!(shares, [1, 3]);
}

#[test]
fn a_shared_partition_takes_back_what_was_borrowed() {
    let label_capacities = [("fast".into(), LabelCapacity::default())].into();
    let default = QueueDefinition { label_capacities, ..queue("default", 1.0) };
    let mut rig = rig_with(eager(), vec![default], &[2, 4]);
    rig.set_partition("fast", false).unwrap();
    let node = rig.nodes[1];
    rig.set_node_partition(node, "fast").unwrap();
    let (borrower, owner) = (rig.app(), rig.app_in("bob", "default"));
    assert_eq!(rig.ask(borrower, &[any(1, 6)]).len(), 6);
    rig.ask(owner, &[labelled("fast", any(1, 3))]);
    settle(&mut rig);
    assert_eq!([borrower, owner].map(|app| rig.used_gb(app)), [3, 3]);
}

#[test]
fn room_is_taken_for_a_whole_gang_or_not_at_all() {
    for (size, left) in [(4, 4), (5, 8)] {
        let mut rig = rig_with(eager(), halves(), &[8]);
        let (lender, _, late) = lend(&mut rig, &[any(1, 8)]);
        rig.set_gang(late, Gang::default());
        rig.ask(late, &[any(1, size)]);
        settle(&mut rig);
        assert_eq!([lender, late].map(|app| rig.used_gb(app)), [left, 8 - left]);
    }
}
