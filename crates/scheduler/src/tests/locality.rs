//! Hosts, racks and blacklists.

use super::rig::*;

/// Four nodes of 4 GB in two racks, with these hosts full.
fn with_full(rules: SchedulingRules, hosts: &[&str]) -> (Rig, AppKey, Vec<Grant>) {
    let mut rig = Rig::with(rules, vec![queue("default", 1.0)], &[4; 4]);
    let filler = rig.app();
    let only = |host| [at(host, 1), strict(at("/r0", 1)), strict(at("/r1", 1)), strict(any(4, 1))];
    let fill = hosts.iter().flat_map(|host| rig.ask(filler, &only(host)));
    let held = fill.collect();
    let app = rig.app();
    (rig, app, held)
}

#[track_caller]
fn assert_hosts(rig: &mut Rig, action: impl FnOnce(&mut Rig) -> Vec<Grant>, expected: &[&str]) {
    let grants = action(rig);
    assert_eq!(rig.hosts(&grants), expected);
}

#[test]
fn containers_spread_over_the_emptiest_nodes() {
    let (mut rig, app, _) = with_full(rules(), &["h1"]);
    assert_hosts(&mut rig, |rig| rig.ask(app, &[any(1, 4)]), &["h0", "h2", "h3", "h0"]);
}

#[test]
fn the_row_for_any_node_caps_the_total() {
    let (mut rig, app, _) = with_full(rules(), &[]);
    assert_eq!(rig.ask(app, &[at("h2", 3), at("h3", 3), at("/r1", 3)]), []);
    assert_hosts(&mut rig, |rig| rig.ask(app, &[any(1, 2)]), &["h2", "h3"]);
}

#[test]
fn hosts_come_before_racks_and_racks_before_the_rest() {
    let (mut rig, app, _) = with_full(rules(), &[]);
    let rows = [at("h3", 1), at("/r1", 2), any(1, 3)];
    assert_hosts(&mut rig, |rig| rig.ask(app, &rows), &["h3", "h2", "h0"]);
}

#[test]
fn an_ask_waits_for_its_host_and_then_takes_its_rack() {
    let (mut rig, app, _) = with_full(rules(), &["h2"]);
    assert_eq!(rig.ask(app, &[at("h2", 1), at("/r1", 1), any(1, 1)]), []);
    assert_eq!((rig.why(app), rig.next_wake()), (Obstacle::LocalityDelay, Some(Timestamp(1000))));
    assert_eq!(rig.after(999), []);
    assert_hosts(&mut rig, |rig| rig.after(1), &["h3"]);
    assert_eq!(rig.next_wake(), None);
}

#[test]
fn room_on_the_host_ends_the_wait() {
    let (mut rig, app, held) = with_full(rules(), &["h2"]);
    rig.ask(app, &[at("h2", 1), at("/r1", 1), any(1, 1)]);
    assert_hosts(&mut rig, |rig| rig.free(&held), &["h2"]);
}

#[test]
fn delays_are_heartbeats_of_all_nodes_together() {
    let (node_locality_delay, rack_locality_additional_delay) = (1, Some(2));
    let rules = SchedulingRules { node_locality_delay, rack_locality_additional_delay, ..rules() };
    let (mut rig, app, _) = with_full(rules, &["h2", "h3"]);
    rig.ask(app, &[at("h2", 1), at("/r1", 1), any(1, 1)]);
    assert_eq!(rig.next_wake(), Some(Timestamp(250)));
    assert_eq!((rig.after(250), rig.next_wake()), (vec![], Some(Timestamp(750))));
    assert_hosts(&mut rig, |rig| rig.after(500), &["h0"]);
}

#[test]
fn nothing_waits_for_a_place_that_could_not_take_it() {
    let (mut rig, app, _) = with_full(rules(), &[]);
    let unhealthy = rig.nodes[3];
    rig.set_node_status(unhealthy, NodeStatus::Unhealthy);
    rig.update_blacklist(app, &names(&["h2"]), &[]).unwrap();
    for (number, place) in (0..).zip(["absent", "/absent", "h2", "h3", "/r1"]) {
        assert_eq!(
            rig.ask(app, &[at(place, 1), any(1, 1)].map(|row| priority(number, row))).len(),
            1
        );
    }
}

#[test]
fn a_strict_ask_waits_for_its_host_however_long() {
    let (mut rig, app, held) = with_full(rules(), &["h2"]);
    rig.ask(app, &[at("h2", 1), strict(at("/r1", 1)), strict(any(1, 1))]);
    assert_eq!((rig.after(3_600_000), rig.why(app)), (vec![], Obstacle::StrictLocality));
    assert_hosts(&mut rig, |rig| rig.free(&held), &["h2"]);
}

#[test]
fn a_strict_ask_for_a_host_needs_its_rack_too() {
    let (mut rig, app, _) = with_full(rules(), &[]);
    assert_eq!(rig.ask(app, &[at("h2", 1), strict(any(1, 1))]), []);
    rig.assert_why(app, "only if its rack is asked for");
    assert_hosts(&mut rig, |rig| rig.ask(app, &[strict(at("/r1", 1))]), &["h2"]);
}

#[test]
fn a_strict_ask_is_served_when_its_rack_appears() {
    let (mut rig, app, _) = with_full(rules(), &[]);
    assert_eq!(rig.ask(app, &[at("/r2", 1), strict(any(1, 1))]), []);
    rig.node(&Resource::new(GB, 1));
    assert_hosts(&mut rig, Rig::pass, &["h4"]);
}

#[test]
fn blacklisted_hosts_and_racks_get_nothing_and_hold_up_nobody() {
    let (mut rig, app, held) = with_full(rules(), &["h3"]);
    rig.update_blacklist(app, &names(&["/r0", "h2"]), &[]).unwrap();
    assert_eq!((rig.ask(app, &[any(4, 2)]), rig.why(app)), (vec![], Obstacle::Blacklist));
    let younger = rig.app();
    assert_hosts(&mut rig, |rig| rig.ask(younger, &[any(4, 1)]), &["h0"]);
    assert_hosts(&mut rig, |rig| rig.free(&held), &["h3"]);
    rig.update_blacklist(app, &[], &names(&["h2"])).unwrap();
    assert_hosts(&mut rig, Rig::pass, &["h2"]);
}
