use ironwool_model::*;

use super::rig::*;
use crate::Topic;

#[test]
fn a_request_that_fits_is_granted_in_the_call_that_made_it() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let allocation = rig.send(attempt, asking(3)).unwrap();
    assert_eq!(allocation.response.allocated.len(), 3);
    assert_eq!(allocation.response.headroom.memory_mb, 1024);
    assert_eq!(allocation.token_nodes, [node_id("a")]);
    assert_eq!(rig.send(attempt, asking(1)).unwrap().token_nodes, []);
}

#[test]
fn a_count_sent_before_the_master_knew_of_its_grants_brings_no_surplus() {
    let mut rig = Rig::new(&[]);
    let attempt = rig.unmanaged();
    assert_eq!(rig.ask(attempt, 2), []);
    rig.register("a");
    rig.beat("a");
    assert_eq!(rig.ask(attempt, 3).len(), 3);
    assert_eq!(rig.poll(attempt).allocated, []);
}

#[test]
fn a_refused_heartbeat_changes_nothing() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let held = rig.ask(attempt, 1)[0].id;
    let request = AllocateRequest {
        releases: vec![held],
        blacklist_additions: vec!["*".into()],
        ..asking(2)
    };
    assert_eq!(rig.send(attempt, request).unwrap_err().kind, RefusalKind::InvalidBlacklistRequest);
    let response = rig.poll(attempt);
    assert!(response.allocated.is_empty() && response.completed.is_empty());
}

#[test]
fn a_node_keeps_an_end_until_the_master_shows_that_it_has_heard() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.wakes.clear();
    assert_eq!(rig.exit(&container, ExitStatus(3)).forget, []);
    assert_eq!(rig.wakes, [Topic::Master(attempt.application)]);
    assert_eq!(exits(&rig.poll(attempt)), [(container.id, ExitStatus(3))]);
    assert_eq!(rig.beat("a").forget, []);
    rig.poll(attempt);
    assert_eq!(rig.beat("a").forget, [container.id]);
}

#[test]
fn an_unused_grant_expires_and_a_used_one_does_not() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let containers = rig.ask(attempt, 2);
    rig.start(&containers[0]);
    rig.wait(EXPIRY / 2 - SECOND);
    assert_eq!(exits(&rig.poll(attempt)), []);
    rig.wait(SECOND);
    assert_eq!(exits(&rig.poll(attempt)), [(containers[1].id, ExitStatus::ABORTED)]);
}

#[test]
fn a_grant_that_is_lost_before_its_delivery_is_made_again_unseen() {
    let mut rig = Rig::new(&[]);
    let attempt = rig.unmanaged();
    rig.ask(attempt, 1);
    for host in ["a", "b"] {
        rig.register(host);
        rig.beat(host);
    }
    rig.call(|cluster| cluster.unregister_node(&node_id("a")));
    let response = rig.poll(attempt);
    assert_eq!(Vec::from_iter(response.allocated.iter().map(|c| &c.node)), [&node_id("b")]);
    assert_eq!(exits(&response), []);
}

#[test]
fn a_master_cannot_touch_another_applications_container() {
    let mut rig = Rig::new(&["a"]);
    let victim = rig.unmanaged();
    let container = rig.ask(victim, 1)[0].id;
    let id = rig.submit(|s| (s.unmanaged, s.keep_containers) = (true, true));
    rig.register_master(id.attempt(1)).unwrap();
    let resource = Some(gigabytes(2));
    let update = UpdateRequest {
        container,
        version: 0,
        kind: UpdateKind::Increase,
        resource,
        execution_type: None,
    };
    let request =
        AllocateRequest { releases: vec![container], updates: vec![update], ..Default::default() };
    let allocation = rig.send(id.attempt(1), request).unwrap();
    assert_eq!(allocation.response.update_errors[0].reason, "INVALID_CONTAINER_ID");
    assert_eq!(rig.report(victim.application).usage.unwrap().used, gigabytes(1));
}

#[test]
fn an_increase_that_never_reaches_the_node_is_taken_back() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.start(&container);
    let update = UpdateRequest {
        container: container.id,
        version: 0,
        kind: UpdateKind::Increase,
        resource: Some(gigabytes(3)),
        execution_type: None,
    };
    let allocation =
        rig.send(attempt, AllocateRequest { updates: vec![update], ..Default::default() });
    assert_eq!(allocation.unwrap().response.updated[0].container.resource, gigabytes(3));
    rig.wait(EXPIRY / 2);
    let UpdatedContainer { kind, container } = rig.poll(attempt).updated.remove(0);
    assert_eq!(
        (kind, container.resource, container.version),
        (UpdateKind::Decrease, gigabytes(1), 2)
    );
}

#[test]
fn the_grant_rate_is_that_of_the_last_whole_second() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    rig.ask(attempt, 3);
    let rates = [(); 3].map(|()| {
        let rate = rig.call(|cluster| cluster.grants_in_last_second());
        rig.wait(SECOND);
        rate
    });
    assert_eq!(rates, [0, 3, 0]);
}

#[test]
fn a_response_that_is_missed_comes_again_as_it_was_whatever_has_ended_since() {
    let mut rig = Rig::new(&["a", "b"]);
    let attempt = rig.unmanaged();
    let first = rig.ask(attempt, 3);
    rig.start(&first[2]);
    rig.exit(&first[2], ExitStatus(7));
    let mut request = AllocateRequest { releases: vec![first[0].id, first[1].id], ..asking(3) };
    request
        .asks
        .push(ResourceRequest { priority: 1, ..ResourceRequest::anywhere(gigabytes(2), 1) });
    let told = rig.send(attempt, request).unwrap().response;
    assert_eq!((told.allocated.len(), told.completed.len()), (4, 3));
    rig.call(|cluster| cluster.unregister_node(&node_id("a")));
    let again = AllocateRequest { response_id: told.response_id - 1, ..AllocateRequest::default() };
    let token = MasterTokenIdentifier { attempt, key_id: 0 };
    assert_eq!(rig.call(|cluster| cluster.allocate(token, again)).unwrap().response, told);
}
