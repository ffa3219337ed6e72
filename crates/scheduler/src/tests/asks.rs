//! Counts, order and delivery.

use super::rig::*;
use crate::requests::{MAX_BLACKLIST_NAMES, MAX_LOCATION_BYTES};
use crate::schedule::MAX_STEPS_PER_PASS;

#[test]
fn a_count_replaces_the_one_before() {
    let mut rig = Rig::new(&[]);
    let app = rig.app();
    rig.ask(app, &[any(1, 3), priority(1, any(1, 4))]);
    rig.ask(app, &[any(1, 2), priority(1, any(1, 0))]);
    rig.node(&Resource::new(16 * GB, 8));
    assert_eq!(rig.pass().len(), 2);
    assert_eq!(rig.ask(app, &[any(1, 2)]).len(), 2);
    assert_eq!(rig.wait_reason(app), None);
}

#[test]
fn a_new_size_replaces_the_old() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    rig.update_asks(app, &[any(1, 1)]).unwrap();
    assert_eq!(rig.ask(app, &[any(4, 1)]).len(), 1);
    assert_eq!(rig.used_gb(app), 4);
}

#[test]
fn request_ids_keep_asks_of_one_priority_apart() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    let rows = [(41, any(1, 1)), (42, any(2, 2))];
    let grants = rig.ask(app, &rows.map(|(request_id, row)| ResourceRequest { request_id, ..row }));
    let granted: Vec<_> =
        grants.iter().map(|one| (one.request_id, one.resource.memory_mb)).collect();
    assert_eq!(granted, [(41, GB), (42, 2 * GB), (42, 2 * GB)]);
}

#[test]
fn the_lower_priority_number_goes_first() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    let all = rig.ask(app, &[any(2, 4)]);
    assert_eq!(rig.ask(app, &[priority(9, any(1, 2)), priority(5, any(2, 1))]), []);
    assert_eq!(rig.free(&all[..1])[0].priority, 5);
    assert_eq!(rig.free(&all[1..2])[0].priority, 9);
}

#[test]
fn applications_go_by_priority_and_then_by_age() {
    let mut rig = Rig::new(&[8]);
    let [old, young, urgent] = ["alice", "bob", "alice"].map(|user| rig.app_in(user, "default"));
    for app in [young, urgent, old] {
        rig.update_asks(app, &[any(1, 2)]).unwrap();
    }
    rig.set_priority(urgent, 1);
    assert_eq!(apps(&rig.pass()), [urgent, urgent, old, old, young, young]);
}

#[test]
fn grants_that_the_master_has_not_heard_of_are_subtracted_from_its_counts() {
    let mut rig = Rig::new(&[16]);
    let app = rig.app();
    rig.update_asks(app, &[any(1, 3)]).unwrap();
    assert_eq!(rig.pass_undelivered().len(), 3);
    rig.update_asks(app, &[any(1, 2)]).unwrap();
    assert_eq!(rig.pass_undelivered(), []);
    assert_eq!(rig.ask(app, &[any(1, 4)]).len(), 1);
    assert_eq!(rig.ask(app, &[any(1, 4)]).len(), 4);
}

#[test]
fn an_undelivered_grant_of_the_old_size_does_not_answer_a_new_size() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    rig.update_asks(app, &[any(1, 1)]).unwrap();
    rig.pass_undelivered();
    assert_eq!(rig.ask(app, &[any(2, 1)])[0].resource.memory_mb, 2 * GB);
}

#[test]
fn a_revoked_grant_is_asked_for_again_unless_it_was_delivered() {
    let mut rig = Rig::new(&[8, 8]);
    let app = rig.app();
    rig.update_asks(app, &[at("h1", 1), any(1, 1)]).unwrap();
    let lost = rig.pass_undelivered();
    rig.revoke(lost[0].key);
    let again = rig.pass();
    assert_eq!(rig.hosts(&again), ["h1"]);
    rig.revoke(again[0].key);
    assert_eq!(rig.pass(), []);
}

#[test]
fn the_end_of_an_attempt_drops_its_asks_and_keeps_its_containers() {
    let mut rig = Rig::new(&[2]);
    let app = rig.app();
    let held = rig.ask(app, &[any(1, 5)]);
    rig.update_blacklist(app, &names(&["h9"]), &[]).unwrap();
    rig.clear_asks(app, true);
    assert_eq!((rig.used_gb(app), rig.blacklist(app)), (2, names(&["h9"])));
    assert_eq!(rig.free(&held), []);
    rig.clear_asks(app, false);
    assert_eq!(rig.blacklist(app), names(&[]));
}

#[test]
fn keys_of_what_is_gone_are_harmless() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    let grant = rig.ask(app, &[any(1, 9)]).remove(0);
    rig.remove_application(app);
    rig.remove_node(grant.node);
    let successor = rig.app();
    rig.node(&Resource::new(GB, 1));
    rig.ask(successor, &[any(1, 1)]);

    rig.release(grant.key);
    rig.remove_node(grant.node);
    rig.remove_application(app);
    assert_eq!(rig.ask(app, &[any(1, 1)]), []);
    assert_eq!(rig.promote(grant.key), Err(ResizeError::Released));
    assert_eq!((rig.headroom(app), rig.cluster_usage().containers), (Resource::ZERO, 1));
}

#[test]
fn a_refused_update_changes_nothing() {
    let mut rig = Rig::new(&[8]);
    let app = rig.app();
    let labelled = ResourceRequest { node_label: Some("gpu".to_owned()), ..any(1, 1) };
    let refusals = [
        (any(9, 1), RefusalKind::InvalidResourceRequest),
        (at(&"h".repeat(MAX_LOCATION_BYTES + 1), 1), RefusalKind::InvalidResourceRequest),
        (any(1, -1), RefusalKind::InvalidResourceRequest),
        (labelled, RefusalKind::InvalidLabelRequest),
    ];
    for (row, kind) in refusals {
        let error = rig.update_asks(app, &[any(1, 1), priority(1, row)]).unwrap_err();
        assert_eq!(Refusal::from(error).kind, kind);
    }
    let error = rig.update_blacklist(app, &names(&["h0", "*"]), &[]).unwrap_err();
    assert_eq!(Refusal::from(error).kind, RefusalKind::InvalidBlacklistRequest);
    assert_eq!((rig.pass(), rig.blacklist(app)), (vec![], vec![]));
}

#[test]
fn tables_and_blacklists_have_a_limit() {
    let mut rig = Rig::new(&[]);
    let app = rig.app();
    rig.update_asks(app, &[any(1, 1)]).unwrap();
    let rows: Vec<_> = (0..=MAX_REQUEST_ROWS).map(|n| priority(n as i32, any(1, 1))).collect();
    assert_eq!(rig.check_asks(app, &rows[..MAX_REQUEST_ROWS]), Ok(()));
    assert_eq!(rig.update_asks(app, &rows), Err(RequestError::TooManyRows));
    let hosts: Vec<_> = (0..=MAX_BLACKLIST_NAMES).map(|n| format!("h{n}")).collect();
    assert_eq!(rig.check_blacklist(app, &hosts[1..]), Ok(()));
    assert_eq!(rig.update_blacklist(app, &hosts, &[]), Err(RequestError::LongBlacklist));
}

#[test]
fn one_pass_is_bounded_and_asks_for_the_next() {
    let mut rig = Rig::new(&[]);
    rig.node(&Resource::new(i64::MAX, i64::MAX));
    let app = rig.app();
    let mut grants = Vec::new();
    rig.update_asks(app, &[any(1, i32::MAX)]).unwrap();
    rig.schedule(Timestamp(0), &mut grants);
    rig.grants_delivered(app);
    assert_eq!((grants.len(), rig.next_wake()), (MAX_STEPS_PER_PASS, Some(Timestamp(0))));
    assert_eq!(rig.ask(app, &[any(1, 1)]).len(), 1);
    assert_eq!(rig.next_wake(), None);
}

#[test]
fn the_demand_has_the_rows_that_are_not_met_with_the_most_urgent_first() {
    let mut rig = Rig::new(&[2]);
    let app = rig.app();
    rig.ask(app, &[any(1, 3), priority(1, any(1, 4)), priority(1, at("elsewhere", 2))]);
    let rows = |max_rows| {
        let requests = rig.demand(app, max_rows).requests.into_iter();
        Vec::from_iter(
            requests.map(|row| format!("{} {} {}", row.priority, row.location, row.count)),
        )
    };
    assert_eq!(rows(10), ["0 * 1", "1 * 4", "1 elsewhere 2"]);
    assert_eq!(rows(1), ["0 * 1"]);
    let [default] = rig.demand(app, 0).partitions.try_into().unwrap();
    assert_eq!((default.used.memory_mb, default.pending.memory_mb), (2 * GB, 5 * GB));
}
