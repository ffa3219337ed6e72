use std::time::Duration;

use ironwool_model::*;

use super::rig::*;

#[test]
fn a_master_that_fails_too_often_fails_its_application_and_says_where() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|_| {});
    for code in [-104, 3] {
        let master = rig.run_master();
        rig.exit(&master, ExitStatus(code));
    }
    let report = rig.report(id);
    assert_eq!(
        (report.state, report.current_attempt),
        (ApplicationState::Failed, Some(id.attempt(2)))
    );
    for fact in [
        "exitCode: -104",
        "exitCode: 3",
        "on a:8041",
        "http://a:8042/node/containerlogs/",
        "limit of 2",
    ] {
        assert!(report.diagnostics.contains(fact), "{}", report.diagnostics);
    }
}

#[test]
fn failures_that_cost_no_attempt_back_off_and_keep_a_bounded_history() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|_| {});
    let mut pauses = Vec::new();
    for _ in 0..120 {
        let master = rig.run_master();
        rig.exit(&master, ExitStatus::PREEMPTED);
        let failed = rig.now.steady;
        while rig.launches.is_empty() {
            rig.wait(Duration::from_millis(if pauses.len() < 5 { 100 } else { 10_000 }));
        }
        pauses.push(rig.now.steady.since(failed).as_millis());
    }
    assert_eq!(pauses[..5], [0, 100, 200, 400, 800]);
    assert_eq!(pauses.last(), Some(&30_000));
    assert_eq!(rig.call(|cluster| cluster.attempts(&alice(), id)).unwrap().len(), 100);
}

#[test]
fn a_limit_of_one_attempt_holds_whoever_is_to_blame() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|submission| submission.max_attempts = 1);
    let master = rig.run_master();
    rig.exit(&master, ExitStatus::PREEMPTED);
    assert_eq!(rig.report(id).state, ApplicationState::Failed);
}

#[test]
fn the_next_master_avoids_the_node_that_failed_but_not_for_ever() {
    let mut rig = Rig::new(&["a", "b"]);
    rig.submit(|submission| submission.max_attempts = 3);
    let first = rig.run_master();
    rig.exit(&first, ExitStatus(1));
    let second = rig.run_master();
    assert_ne!(first.node, second.node);

    rig.node(&second.node.host).silent = true;
    rig.wait(3 * SECOND);
    rig.call(|cluster| cluster.fail_attempt(&alice(), second.id.attempt)).unwrap();
    rig.wait(SECOND);
    assert!(rig.launches.is_empty());
    rig.wait(5 * SECOND);
    assert_eq!(rig.run_master().node, first.node);
}

#[test]
fn a_master_that_has_unregistered_lives_until_it_expires() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|_| {});
    let master = rig.run_master();
    let farewell = MasterFarewell { status: FinalStatus::Succeeded, ..MasterFarewell::default() };
    rig.call(|cluster| cluster.finish_master(master.id.attempt, farewell)).unwrap();
    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    rig.wait(EXPIRY - SECOND);
    assert_eq!(rig.node("a").containers[&master.id], None);
    rig.wait(SECOND);
    let orders = rig.beat("a");
    assert_eq!((orders.kill, orders.finished_applications), (vec![master.id], vec![id]));
    assert_eq!(rig.report(id).final_status, FinalStatus::Succeeded);
}

#[test]
fn heartbeats_keep_a_master_alive_and_silence_ends_it() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    for _ in 0..3 {
        rig.wait(EXPIRY - SECOND);
        rig.poll(attempt);
    }
    rig.wait(EXPIRY);
    assert!(rig.report(attempt.application).diagnostics.contains("sent no heartbeat for 600s"));
}

#[test]
fn a_master_may_register_before_its_node_has_answered_the_start() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.submit(|_| {}).attempt(1);
    rig.register_master(attempt).unwrap();
    rig.call(|cluster| cluster.master_launched(attempt, Err("the answer was lost".into())));
    let report = rig.report(attempt.application);
    assert_eq!((report.state, report.launched.is_some()), (ApplicationState::Running, true));
}

#[test]
fn the_next_master_inherits_containers_and_every_end_that_may_have_gone_unheard() {
    let mut rig = Rig::new(&["a"]);
    rig.submit(|submission| submission.keep_containers = true);
    let first = rig.run_master();
    let [kept, told, untold] = rig.ask(first.id.attempt, 3).try_into().unwrap();
    rig.start(&kept);
    rig.exit(&told, ExitStatus(1));
    rig.poll(first.id.attempt);
    rig.exit(&untold, ExitStatus(2));
    rig.exit(&first, ExitStatus(9));

    let second = rig.launches.remove(0).container.id.attempt;
    assert_eq!(rig.register_master(second).unwrap().welcome.previous_containers, [kept]);
    assert_eq!(exits(&rig.poll(second)), [(told.id, ExitStatus(1)), (untold.id, ExitStatus(2))]);
}

#[test]
fn diagnostics_from_peers_are_cut_to_the_limit() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let farewell =
        MasterFarewell { diagnostics: "é".repeat(9999) + "the cause", ..Default::default() };
    rig.call(|cluster| cluster.finish_master(attempt, farewell)).unwrap();
    let diagnostics = rig.report(attempt.application).diagnostics;
    assert!(diagnostics.len() <= 1024 && diagnostics.ends_with("the cause"));
}

#[test]
fn heartbeats_do_not_prolong_the_life_of_a_master_that_has_unregistered() {
    let mut rig = Rig::new(&["a"]);
    rig.submit(|_| {});
    let master = rig.run_master().id;
    rig.wait(EXPIRY / 2);
    rig.call(|cluster| cluster.finish_master(master.attempt, MasterFarewell::default())).unwrap();
    rig.wait(EXPIRY - SECOND);
    rig.poll(master.attempt);
    rig.wait(SECOND);
    assert_eq!(rig.beat("a").kill, [master]);
}

#[test]
fn a_master_that_can_run_only_on_the_host_that_failed_gets_it_in_a_large_cluster_too() {
    let mut rig = Rig::new(&["a", "b", "c", "d", "e", "f"]);
    let row = |location: &str| ResourceRequest {
        location: location.into(),
        relax_locality: location == "a",
        ..ResourceRequest::anywhere(gigabytes(1), 1)
    };
    rig.submit(|submission| submission.master_requests = ["a", DEFAULT_RACK, "*"].map(row).into());
    let first = rig.run_master();
    rig.exit(&first, ExitStatus(1));
    rig.wait(599 * SECOND);
    assert!(rig.launches.is_empty());
    rig.wait(SECOND);
    assert_eq!(rig.run_master().node, first.node);
}

#[test]
fn a_master_that_its_node_reports_has_started_whatever_became_of_the_call() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.submit(|_| {}).attempt(1);
    let master = rig.launches.remove(0).container;
    rig.start(&master);
    rig.call(|cluster| cluster.master_launched(attempt, Err("the answer was lost".into())));
    assert_eq!(rig.beat("a").kill, []);
    rig.register_master(attempt).unwrap();
}

#[test]
fn a_master_that_falls_silent_with_its_node_costs_no_attempt() {
    type Loss = fn(&mut Rig);
    let losses: [Loss; 3] = [
        |rig| {
            rig.run_master();
            rig.wait(SECOND);
            rig.node("a").silent = true;
            rig.wait(EXPIRY);
        },
        |rig| {
            rig.run_master();
            rig.node("a").silent = true;
            rig.restart(config());
            rig.wait(EXPIRY);
        },
        |rig| {
            let attempt = rig.launches.remove(0).container.id.attempt;
            rig.node("a").silent = true;
            rig.wait(180 * SECOND);
            rig.call(|cluster| cluster.master_launched(attempt, Err("no route".into())));
        },
    ];
    let states = losses.map(|lose_the_first_master| {
        let mut rig = Rig::new(&["a"]);
        let id = rig.submit(|_| {});
        lose_the_first_master(&mut rig);
        rig.register("b");
        rig.beat("b");
        rig.wait(5 * SECOND);
        let second = rig.run_master();
        rig.exit(&second, ExitStatus(1));
        rig.report(id).state
    });
    assert_eq!(states, [ApplicationState::Accepted; 3]);
}

#[test]
fn an_increase_that_a_failed_master_waited_for_is_not_outstanding_for_the_next() {
    let mut rig = Rig::new(&["a"]);
    rig.submit(|submission| submission.keep_containers = true);
    let first = rig.run_master();
    let [growing, in_the_way, _] = rig.ask(first.id.attempt, 3).try_into().unwrap();
    let update = UpdateRequest {
        container: growing.id,
        version: 0,
        kind: UpdateKind::Increase,
        resource: Some(gigabytes(2)),
        execution_type: None,
    };
    let request = AllocateRequest { updates: vec![update], ..AllocateRequest::default() };
    assert_eq!(rig.send(first.id.attempt, request.clone()).unwrap().response.updated, []);
    rig.exit(&first, ExitStatus(1));

    let second = rig.run_master().id.attempt;
    rig.exit(&in_the_way, ExitStatus::SUCCESS);
    let response = &rig.send(second, request).unwrap().response;
    assert_eq!(response.update_errors, []);
    assert_eq!(response.updated[0].container.resource, gigabytes(2));
}
