//! Resizing, and opportunistic containers.

use super::rig::*;
use crate::schedule::MAX_OPPORTUNISTIC_PER_NODE;

fn gb(size: i64) -> Resource {
    Resource::new(size * GB, 1)
}

fn with_opportunistic(nodes: &[i64]) -> (Rig, AppKey) {
    let rules = SchedulingRules { opportunistic: true, ..rules() };
    let mut rig = Rig::with(rules, vec![queue("default", 1.0)], nodes);
    let app = rig.app();
    (rig, app)
}

#[test]
fn an_increase_waits_for_room_on_its_own_node() {
    let mut rig = Rig::new(&[4]);
    let app = rig.app();
    let held = rig.ask(app, &[any(2, 2)]);
    rig.node(&gb(8));
    assert_eq!(rig.increase(held[0].key, &gb(3)), Ok(Increase::Waiting));
    assert_eq!(rig.pass(), []);
    rig.assert_why(app, "its node h0:8041 has no room");
    rig.decrease(held[1].key, &gb(1)).unwrap();
    assert_eq!(
        rig.pass(),
        [Grant { kind: GrantKind::Increase, resource: gb(3), ..held[0].clone() }]
    );
    assert_eq!(rig.application_usage(app).used, Resource::new(4 * GB, 2));
}

#[test]
fn an_increase_obeys_the_queues_maximum() {
    let mut rig = Rig::with(rules(), vec![capped(0.5, queue("default", 0.5))], &[8]);
    let app = rig.app();
    let key = rig.ask(app, &[any(1, 1)])[0].key;
    rig.increase(key, &gb(5)).unwrap();
    assert_eq!(rig.pass(), []);
    rig.increase(key, &gb(4)).unwrap();
    assert_eq!(rig.pass()[0].resource, gb(4));
}

#[test]
fn a_release_cancels_an_increase() {
    let mut rig = Rig::new(&[4]);
    let app = rig.app();
    let held = rig.ask(app, &[any(2, 2)]);
    rig.increase(held[0].key, &gb(4)).unwrap();
    assert_eq!((rig.free(&held), rig.wait_reason(app)), (vec![], None));
}

#[test]
fn a_change_in_the_wrong_direction_is_refused() {
    let mut rig = Rig::new(&[4]);
    let app = rig.app();
    let key = rig.ask(app, &[any(2, 1)])[0].key;
    assert_eq!(rig.increase(key, &gb(1)), Err(ResizeError::NotAnIncrease));
    assert_eq!(rig.decrease(key, &gb(3)), Err(ResizeError::NotADecrease));
    assert_eq!(rig.promote(key), Err(ResizeError::SameExecutionType));
    assert_eq!(rig.increase(key, &gb(2)), Ok(Increase::Done));
}

#[test]
fn opportunistic_containers_go_to_the_least_loaded_nodes_of_a_full_cluster() {
    let (mut rig, app) = with_opportunistic(&[2, 2, 1]);
    rig.ask(app, &[any(1, 5)]);
    let grants = rig.ask(app, &[opportunistic(any(2, 3))]);
    assert_eq!(rig.hosts(&grants), ["h0", "h1", "h0"]);
    assert_eq!(grants[0].execution_type, ExecutionType::Opportunistic);
    assert_eq!((rig.used_gb(app), rig.cluster_usage().opportunistic.memory_mb), (5, 6 * GB));
}

#[test]
fn without_the_feature_an_opportunistic_ask_is_guaranteed() {
    let mut rig = Rig::new(&[1]);
    let app = rig.app();
    let grants = rig.ask(app, &[opportunistic(any(1, 3))]);
    assert_eq!((grants.len(), grants[0].execution_type), (1, ExecutionType::Guaranteed));
}

#[test]
fn opportunistic_asks_take_turns_at_a_nodes_limit() {
    let (mut rig, greedy) = with_opportunistic(&[1]);
    let held = rig.ask(greedy, &[opportunistic(any(1, i32::MAX))]);
    assert_eq!(held.len() as i64, MAX_OPPORTUNISTIC_PER_NODE);
    let other = rig.app();
    rig.ask(other, &[opportunistic(any(1, 9))]);
    assert_eq!(rig.why(other), Obstacle::OpportunisticLimit);
    assert_eq!(apps(&rig.free(&held[..3])), [greedy, other, greedy]);
}

#[test]
fn a_promotion_waits_for_room_and_a_demotion_frees_it() {
    let (mut rig, app) = with_opportunistic(&[2]);
    let held = rig.ask(app, &[any(2, 1), opportunistic(any(1, 1))]);
    assert_eq!(rig.increase(held[1].key, &gb(2)), Ok(Increase::Done));
    rig.promote(held[1].key).unwrap();
    assert_eq!(rig.pass(), []);
    rig.demote(held[0].key).unwrap();
    assert_eq!(
        rig.pass(),
        [Grant { key: held[1].key, kind: GrantKind::Promotion, ..held[0].clone() }]
    );
    assert_eq!(rig.demote(held[0].key), Err(ResizeError::SameExecutionType));
}
