//! What the ResourceManager is told, and how often.

use ironwool_model::*;

use crate::bench::*;

fn reported(bench: &mut Bench) -> Vec<(i64, i32)> {
    let statuses = bench.node.heartbeat(0).containers;
    statuses.iter().map(|status| (status.id.number, status.exit_status.0)).collect()
}

fn forget(number: i64) -> NodeOrders {
    NodeOrders { forget: vec![id(number)], ..NodeOrders::default() }
}

#[test]
fn an_end_is_reported_until_a_heartbeat_that_carried_it_is_answered() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).start(2, command("job")).exit(1, 7);
    assert_eq!(reported(&mut bench), [(2, -1000), (1, 7)]);
    bench.node.handle_orders(NodeOrders { action: NodeAction::Resync, ..NodeOrders::default() });
    assert_eq!(reported(&mut bench), [(2, -1000), (1, 7)]);
    bench.exit(2, 8).node.handle_orders(NodeOrders::default());
    assert_eq!(reported(&mut bench), [(2, 8)]);
}

#[test]
fn a_registration_lists_the_ends_that_no_master_has_heard_of() {
    let mut bench = Bench::new();
    let tagged = ContainerTokenIdentifier { priority: 5, request_id: 6, ..bench.grant(1, 100) };
    bench.try_start(tagged, command("job")).unwrap();
    bench.start(2, command("job")).start(3, command("job")).exit(2, 7).exit(3, 0).order(forget(3));
    let registration = bench.node.registration();
    let [running, ended] = &registration.containers[..] else { panic!("{registration:?}") };
    assert_eq!(
        (running.state, running.priority, running.request_id),
        (ContainerState::Running, 5, 6)
    );
    assert_eq!((ended.id, ended.exit_status), (id(2), ExitStatus(7)));
    assert_eq!(registration.applications, [application(0)]);
}

#[test]
fn a_container_that_is_acknowledged_while_it_dies_is_reported_and_then_forgotten() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).order(NodeOrders { kill: vec![id(1)], ..forget(1) }).die(1);
    assert_eq!(reported(&mut bench), [(1, -106)]);
    assert_eq!(bench.order(NodeOrders::default()).node.containers(), []);
}

#[test]
fn the_state_does_not_grow_with_the_number_of_finished_containers() {
    let mut bench = Bench::new();
    let mut size_after = |numbers: std::ops::Range<i64>| {
        for number in numbers {
            let container = application(0).attempt(1).container(number);
            let grant = ContainerTokenIdentifier { container, ..bench.grant(1, 1) };
            bench.try_start(grant, needing(Visibility::Public, &["a"])).unwrap();
            bench.deliver(1, 1).node.stop(container.attempt, container).unwrap();
            let cause = ironwool_nm_core::ProcessEndCause::Stopped;
            let end = ironwool_nm_core::ProcessEnd::new(143, cause);
            bench.node.handle_exit(container, &end);
            bench.order(NodeOrders { forget: vec![container], ..NodeOrders::default() });
        }
        format!("{:?}", bench.node).len()
    };
    // Both counts have four digits, so that only growth can make the texts differ in length.
    assert_eq!(size_after(1..1001), size_after(1001..5001));
}

#[test]
fn a_shutdown_aborts_all_containers_and_refuses_new_ones() {
    let mut bench = Bench::new();
    bench.start(1, needing(Visibility::Public, &["a"])).deliver(1, 1);
    bench.start(101, needing(Visibility::Public, &["b"])).forget_effects().node.shut_down();
    assert_eq!(bench.effects(), ["stop 1", "cancel 2", "101 ended -100"]);
    assert!(bench.try_start(bench.grant(2, 1), command("job")).is_err());
    assert!(!bench.die(1).node.has_shut_down());
    assert!(bench.fail(2).node.has_shut_down());
    assert_eq!(reported(&mut bench), [(1, -100), (101, -100)]);
    assert_eq!(bench.removals(), ["work 101", "app 1", "work 1", "app 0", "file 1"]);
}
