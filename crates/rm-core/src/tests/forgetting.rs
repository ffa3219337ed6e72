//! What a restart must not forget, although a node, a message or a record fails it.

use ironwool_model::*;

use super::restarts::{come_back, running};
use super::rig::*;
use crate::{KeyKind, Record};

fn releasing(container: &Container) -> AllocateRequest {
    AllocateRequest { releases: vec![container.id], ..AllocateRequest::default() }
}

/// An unmanaged master with one container of this size running on node `a`.
fn holding(size: Resource) -> (Rig, Container) {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let asks = vec![ResourceRequest::anywhere(size, 1)];
    let granted = rig.send(attempt, AllocateRequest { asks, ..Default::default() }).unwrap();
    let container = granted.response.allocated[0].clone();
    rig.start(&container);
    (rig, container)
}

/// How many containers the store has records of.
fn stored_containers(rig: &Rig) -> usize {
    let mut ids = std::collections::BTreeSet::new();
    for record in &rig.records {
        match record {
            Record::Container(record) => drop(ids.insert(record.id)),
            Record::ContainerForgotten(id) => drop(ids.remove(id)),
            _ => {}
        }
    }
    ids.len()
}

#[test]
fn a_lasting_container_has_an_end_if_its_node_never_returns_or_returns_empty() {
    for returns in [false, true] {
        let (mut rig, container) = holding(gigabytes(1));
        let attempt = container.id.attempt;
        rig.wait(10 * SECOND);
        rig.restart(crate::Config { node_expiry: 20 * SECOND, ..config() });
        rig.register_master(attempt).unwrap();
        rig.node("a").containers.clear();
        if returns {
            come_back(&mut rig, "a");
        } else {
            rig.node("a").silent = true;
            rig.wait(20 * SECOND);
        }
        assert_eq!(exits(&rig.poll(attempt)), [(container.id, ExitStatus::ABORTED)]);
        rig.beat("a");
        rig.poll(attempt);
        assert_eq!(stored_containers(&rig), 0);
    }
}

#[test]
fn short_containers_and_unused_grants_cost_no_write() {
    let (mut rig, container) = holding(gigabytes(1));
    let (attempt, written) = (container.id.attempt, rig.records.len());
    rig.wait(9 * SECOND);
    rig.exit(&container, ExitStatus::SUCCESS);
    let unused = rig.ask(attempt, 1).remove(0);
    rig.send(attempt, releasing(&unused)).unwrap();
    rig.poll(attempt);
    rig.beat("a");
    assert_eq!(rig.records[written..], []);
}

#[test]
fn a_release_of_a_forgotten_container_is_answered_once_all_nodes_are_accounted_for() {
    let (mut rig, container) = holding(gigabytes(1));
    let attempt = container.id.attempt;
    rig.restart(config());
    rig.register_master(attempt).unwrap();
    assert_eq!(rig.send(attempt, releasing(&container)).unwrap().response.completed, []);
    rig.node("a").containers.clear();
    come_back(&mut rig, "a");
    assert_eq!(exits(&rig.poll(attempt)), [(container.id, ExitStatus::ABORTED)]);
    assert_eq!(rig.send(attempt, releasing(&container)).unwrap().response.completed, []);
}

#[test]
fn a_release_that_the_node_has_not_heard_outlives_a_restart() {
    let (mut rig, container) = holding(gigabytes(1));
    let attempt = container.id.attempt;
    let token = MasterTokenIdentifier { attempt, key_id: 0 };
    let request = AllocateRequest { response_id: 1, ..releasing(&container) };
    let answer = rig.core.handle(rig.now, |cluster| cluster.allocate(token, request));
    assert!(answer.until.is_some(), "the master hears of the end before it is stored");
    rig.settle();
    rig.restart(config());
    assert_eq!(come_back(&mut rig, "a").kill, [container.id]);

    rig.beat("a");
    rig.register_master(attempt).unwrap();
    assert_eq!(exits(&rig.poll(attempt)), [(container.id, ExitStatus::ABORTED)]);
    rig.poll(attempt);
    assert_eq!(stored_containers(&rig), 0);
}

#[test]
fn a_container_that_was_lost_with_its_node_stays_lost_when_both_come_back() {
    let (mut rig, container) = holding(gigabytes(1));
    let attempt = container.id.attempt;
    rig.call(|cluster| cluster.unregister_node(&container.node));
    rig.restart(config());
    rig.register_master(attempt).unwrap();
    assert_eq!(exits(&rig.poll(attempt)), [(container.id, ExitStatus::ABORTED)]);
    rig.poll(attempt);
    assert_eq!(stored_containers(&rig), 0);

    rig.register("a");
    rig.restart(config());
    assert_eq!(come_back(&mut rig, "a").kill, [container.id]);
}

#[test]
fn a_node_keeps_the_end_of_a_container_that_was_given_up_until_its_master_knows() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.wait(config().grant_expiry);
    assert_eq!(rig.exit(&container, ExitStatus::SUCCESS).forget, []);
    rig.poll(attempt);
    rig.poll(attempt);
    assert_eq!(rig.beat("a").forget, [container.id]);
}

#[test]
fn a_decrease_reaches_a_node_that_has_missed_it_also_after_a_restart() {
    for restarts in [false, true] {
        let (mut rig, container) = holding(gigabytes(3));
        let updates = vec![UpdateRequest {
            container: container.id,
            version: 0,
            kind: UpdateKind::Decrease,
            resource: Some(gigabytes(1)),
            execution_type: None,
        }];
        rig.send(container.id.attempt, AllocateRequest { updates, ..Default::default() }).unwrap();
        assert_eq!(rig.beat("a").updates.len(), 1);
        if restarts {
            rig.restart(config());
        }
        let (id, state, resource) = (container.id, ContainerState::Running, gigabytes(3));
        let registration = NodeRegistration {
            id: container.node,
            capacity: Resource::new(4096, 4),
            containers: vec![KnownContainer { id, state, resource, ..Default::default() }],
            ..NodeRegistration::default()
        };
        rig.call(|cluster| cluster.register_node(registration, DEFAULT_RACK.into()));
        rig.node("a").response_id = 0;
        let mut beat = rig.next_beat("a");
        beat.containers[0].resource = Some(gigabytes(3));
        let update = rig.call(|cluster| cluster.heartbeat(beat)).orders.updates[0].clone();
        assert_eq!((update.resource, update.version), (gigabytes(1), 1));
    }
}

#[test]
fn a_lost_record_of_the_run_repeats_no_epoch() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    for epoch in 1..=2 {
        rig.restart_without(|record| matches!(record, Record::Run(_)));
        come_back(&mut rig, "a");
        rig.register_master(attempt).unwrap();
        assert_eq!(rig.ask(attempt, 1)[0].id.epoch(), epoch);
    }
}

#[test]
fn a_lost_record_of_an_attempt_starts_no_second_master() {
    let (mut rig, first, _) = running(|_| {});
    rig.exit(&first, ExitStatus(1));
    let master = rig.run_master().id;
    rig.restart_without(|record| matches!(record, Record::Attempt(_)));
    assert!(!come_back(&mut rig, "a").kill.contains(&master));
    assert!(rig.launches.is_empty());
    rig.register_master(master.attempt).unwrap();
    assert_eq!(rig.report(master.application()).current_attempt, Some(master.attempt));
}

#[test]
fn an_application_whose_own_record_is_lost_has_ended_and_keeps_its_id() {
    for state in [ApplicationState::Killed, ApplicationState::Finished] {
        let (mut rig, master, worker) = running(|_| {});
        let id = master.id.application();
        if state == ApplicationState::Finished {
            rig.call(|cluster| cluster.finish_master(master.id.attempt, Default::default()))
                .unwrap();
            rig.exit(&master, ExitStatus::SUCCESS);
            rig.node("a").containers.insert(worker.id, None);
        }
        rig.restart_without(|record| matches!(record, Record::Application(_)));
        assert!(come_back(&mut rig, "a").kill.contains(&worker.id));
        rig.submit(|submission| submission.id = Some(id));
        assert!(rig.launches.is_empty());
        let report = rig.report(id);
        assert_eq!(report.state, state);
        assert!(report.diagnostics.ends_with("its stored record cannot be read"));
    }
}

#[test]
fn a_node_forgets_no_end_for_the_sake_of_a_failure_that_is_not_stored() {
    let mut rig = Rig::new(&["a", "b"]);
    rig.submit(|_| {});
    let master = rig.run_master();
    let worker = rig.ask(master.id.attempt, 1).remove(0);
    assert_ne!(worker.node, master.node);
    rig.exit(&worker, ExitStatus::SUCCESS);
    let beat = rig.next_beat(&worker.node.host);
    let _unstored = rig.core.handle(rig.now, |it| it.fail_attempt(&alice(), master.id.attempt));
    let reply = rig.core.handle(rig.now, |cluster| cluster.heartbeat(beat));
    assert_eq!(reply.value.orders.forget, [worker.id]);
    assert!(reply.until.is_some());
}

#[test]
fn restarts_do_not_put_off_a_new_key() {
    let mut config = config();
    config.keys.container = 100 * SECOND;
    let mut rig = Rig::with(config.clone(), &[]);
    let has_rolled = |rig: &Rig| {
        let mut records = rig.records.iter();
        records
            .any(|it| matches!(it, Record::Keys(KeyKind::Container, ring) if ring.next.is_some()))
    };
    for _ in 0..3 {
        rig.wait(30 * SECOND);
        rig.restart(config.clone());
    }
    rig.wait(9 * SECOND);
    assert!(!has_rolled(&rig));
    rig.wait(SECOND);
    assert!(has_rolled(&rig));
}

#[test]
fn a_master_that_has_missed_its_welcome_gets_what_it_inherits_with_its_first_response() {
    let (mut rig, first, worker) = running(|submission| submission.keep_containers = true);
    rig.exit(&first, ExitStatus(1));
    let attempt = rig.run_master().id.attempt;
    assert_eq!(rig.register_master(attempt).unwrap_err().kind, RefusalKind::InvalidMasterRequest);
    let allocation = rig.send(attempt, AllocateRequest::default()).unwrap();
    assert_eq!(allocation.response.previous_containers[0].id, worker.id);
    assert_eq!(allocation.token_nodes, [worker.node]);
}

#[test]
fn a_node_that_restarts_with_its_applications_keeps_the_grants_that_are_on_their_way() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    let registration = NodeRegistration {
        id: container.node,
        capacity: Resource::new(4096, 4),
        applications: vec![attempt.application],
        ..NodeRegistration::default()
    };
    rig.call(|cluster| cluster.register_node(registration, DEFAULT_RACK.into()));
    assert_eq!(rig.poll(attempt).completed, []);
}
