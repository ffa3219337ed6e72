use ironwool_model::*;

use super::rig::*;
use crate::{Config, Record};

/// A managed application with its master and one container running on node `a`.
pub(super) fn running(change: impl FnOnce(&mut Submission)) -> (Rig, Container, Container) {
    let mut rig = Rig::new(&["a"]);
    rig.submit(change);
    let master = rig.run_master();
    let worker = rig.ask(master.id.attempt, 1).remove(0);
    rig.start(&worker);
    (rig, master, worker)
}

pub(super) fn come_back(rig: &mut Rig, host: &str) -> NodeOrders {
    assert_eq!(rig.beat(host).action, NodeAction::Resync);
    rig.register(host);
    rig.beat(host)
}

#[test]
fn a_job_goes_on_in_the_same_attempt_with_the_same_containers_and_keys() {
    let (mut rig, master, worker) = running(|_| {});
    let attempt = master.id.attempt;
    let keys = rig.register("a");
    rig.restart(config());
    assert_eq!(come_back(&mut rig, "a").kill, []);
    assert_eq!(rig.send(attempt, asking(1)).unwrap_err().kind, RefusalKind::MasterNotRegistered);
    assert_eq!(rig.register_master(attempt).unwrap().welcome.previous_containers, []);

    let allocation = rig.send(attempt, asking(1)).unwrap();
    assert_eq!(allocation.response.allocated[0].id.epoch(), 1);
    assert_eq!(Some(&allocation.warrant.node_key), keys.node_key.as_ref());
    assert_eq!(rig.report(attempt.application).usage.unwrap().used_containers, 3);
    rig.exit(&worker, ExitStatus(4));
    assert_eq!(exits(&rig.poll(attempt)), [(worker.id, ExitStatus(4))]);
    assert!(rig.launches.is_empty());
}

#[test]
fn what_ended_while_the_resource_manager_was_away_is_told() {
    let (mut rig, master, worker) = running(|_| {});
    rig.restart(config());
    rig.node("a").containers.insert(worker.id, Some(ExitStatus(5)));
    rig.register("a");
    rig.register_master(master.id.attempt).unwrap();
    assert_eq!(exits(&rig.poll(master.id.attempt)), [(worker.id, ExitStatus(5))]);

    rig.restart(config());
    rig.node("a").containers.insert(master.id, Some(ExitStatus(6)));
    rig.register("a");
    assert!(rig.report(master.id.application()).diagnostics.contains("exitCode: 6"));
}

#[test]
fn grants_wait_for_the_last_node_but_no_longer_than_the_site_says() {
    for (returns, seconds) in [(true, 0), (false, 10)] {
        let mut rig = Rig::new(&["a", "b"]);
        rig.restart(config());
        rig.node("b").silent = true;
        come_back(&mut rig, "a");
        let id = rig.submit(|_| {});
        assert!(rig.report(id).diagnostics.contains("for 1 more of its nodes"));
        if returns {
            come_back(&mut rig, "b");
        }
        for _ in 0..seconds {
            assert!(rig.launches.is_empty());
            rig.wait(SECOND);
        }
        assert_eq!(rig.launches.len(), 1);
    }
}

#[test]
fn a_master_that_never_started_is_granted_again_at_no_cost() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|submission| submission.max_attempts = 1);
    let void = rig.launches.remove(0).container.id;
    rig.restart(config());
    come_back(&mut rig, "a");
    let master = rig.run_master().id;
    assert_eq!((master.attempt, master.epoch()), (id.attempt(1), 1));
    assert_ne!(master, void);
}

#[test]
fn a_master_that_has_started_is_never_started_twice() {
    let (mut rig, master, _) = running(|submission| submission.max_attempts = 1);
    rig.restart(config());
    rig.node("a").containers.clear();
    come_back(&mut rig, "a");
    assert!(rig.launches.is_empty());
    assert_eq!(rig.report(master.id.application()).state, ApplicationState::Failed);
}

#[test]
fn a_node_that_never_comes_back_is_lost_with_its_master() {
    let (mut rig, master, worker) = running(|_| {});
    rig.restart(Config { master_expiry: 2 * EXPIRY, ..config() });
    rig.node("a").silent = true;
    rig.register("b");
    rig.wait(EXPIRY);
    assert_eq!(rig.call(|cluster| cluster.cluster_metrics()).lost, 1);
    assert_eq!(rig.run_master().id.attempt.number, 2);

    rig.restart(config());
    assert_eq!(come_back(&mut rig, "a").kill, [master.id, worker.id]);
}

#[test]
fn a_release_that_comes_before_the_node_is_kept() {
    let (mut rig, master, worker) = running(|_| {});
    let attempt = master.id.attempt;
    rig.restart(config());
    rig.register_master(attempt).unwrap();
    rig.send(attempt, AllocateRequest { releases: vec![worker.id], ..Default::default() }).unwrap();
    assert_eq!(come_back(&mut rig, "a").kill, [worker.id]);
    assert_eq!(exits(&rig.poll(attempt)), [(worker.id, ExitStatus::ABORTED)]);
}

#[test]
fn an_inherited_container_on_a_late_node_reaches_the_master() {
    let (mut rig, first, worker) = running(|submission| submission.keep_containers = true);
    rig.register("b");
    rig.beat("b");
    rig.exit(&first, ExitStatus(1));
    let second = rig.run_master();
    rig.restart(config());
    come_back(&mut rig, "b");
    assert_eq!(rig.register_master(second.id.attempt).unwrap().welcome.previous_containers, []);
    come_back(&mut rig, "a");
    let allocation = rig.send(second.id.attempt, AllocateRequest::default()).unwrap();
    assert_eq!(allocation.response.previous_containers[0].id, worker.id);
    assert_eq!(allocation.token_nodes, [node_id("a")]);
}

#[test]
fn a_master_that_has_unregistered_may_finish_its_work() {
    let (mut rig, master, _) = running(|_| {});
    rig.call(|cluster| cluster.finish_master(master.id.attempt, MasterFarewell::default()))
        .unwrap();
    rig.restart(config());
    assert_eq!(come_back(&mut rig, "a").kill, []);
    let orders = rig.exit(&master, ExitStatus::SUCCESS);
    assert_eq!(orders.finished_applications, [master.id.application()]);
}

#[test]
fn reports_read_the_same_and_ids_never_repeat_even_if_the_clock_went_back() {
    let mut rig = Rig::new(&[]);
    let waiting = rig.submit(|submission| submission.lifetime_seconds = Some(100));
    let killed = rig.submit(|_| {});
    let rejected = rig.submit(|submission| submission.queue = Some("nowhere".into()));
    rig.call(|cluster| cluster.kill(&alice(), "here", killed, Some("enough"))).unwrap();
    rig.call(|cluster| cluster.move_application(&alice(), waiting, "other")).unwrap();
    let before = [waiting, killed, rejected].map(|id| rig.report(id));
    rig.restart(config());
    assert_eq!([waiting, killed, rejected].map(|id| rig.report(id)), before);
    rig.wait(100 * SECOND);
    assert_eq!(rig.report(waiting).state, ApplicationState::Killed);

    rig.now.wall = Timestamp(waiting.cluster_timestamp);
    rig.restart(config());
    assert!(rig.submit(|_| {}) > rejected);
}

#[test]
fn an_application_whose_queue_is_gone_is_killed_and_says_so() {
    let (mut rig, master, worker) = running(|submission| submission.queue = Some("other".into()));
    let queues = QueueDefinition::root(vec![QueueDefinition::leaf("default", 1.0)]);
    rig.restart(Config { queues, ..config() });
    assert!(rig.report(master.id.application()).diagnostics.ends_with("unknown queue: root.other"));
    assert_eq!(come_back(&mut rig, "a").kill, [master.id, worker.id]);
}

#[test]
fn delegation_tokens_outlive_a_restart_and_cancelled_ones_stay_so() {
    let mut rig = Rig::new(&[]);
    let mut issue = || {
        rig.call(|c| c.issue_delegation_token("alice".into(), String::new(), String::new()))
            .unwrap()
    };
    let ((kept, key), (cancelled, _)) = (issue(), issue());
    rig.call(|cluster| cluster.cancel_delegation_token("alice", &cancelled)).unwrap();
    rig.restart(config());
    assert_eq!(rig.call(|cluster| cluster.delegation_key(&kept)), Ok(key));
    assert!(rig.call(|cluster| cluster.delegation_key(&cancelled)).is_err());
}

#[test]
fn an_archived_application_is_missed_by_name_and_then_served_but_not_listed() {
    let config = Config { max_completed_applications: 0, has_archive: true, ..config() };
    let mut rig = Rig::with(config.clone(), &[]);
    let id = rig.submit(|_| {});
    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    let before = rig.report(id);
    let Some(Record::Archived(archived)) = rig.records.last().cloned() else { panic!() };
    rig.restart(config);
    let missed = rig.call(|c| (c.application_view(&alice(), id).is_err(), c.take_miss()));
    assert_eq!(missed, (true, Some(id)));
    rig.call(|cluster| cluster.recall(*archived));
    assert_eq!(rig.report(id), before);
    let listed =
        rig.call(|cluster| cluster.applications(&alice(), &ApplicationFilter::default(), None));
    assert!(listed.applications.is_empty());
}

#[test]
fn a_waiting_master_is_woken_to_register_and_for_what_it_inherits() {
    let (mut rig, first, _) = running(|submission| submission.keep_containers = true);
    rig.exit(&first, ExitStatus(1));
    let attempt = rig.run_master().id.attempt;
    let has_news = |rig: &mut Rig| rig.call(|cluster| cluster.master_has_news(attempt));
    rig.restart(config());
    assert!(has_news(&mut rig));
    rig.register_master(attempt).unwrap();
    assert!(!has_news(&mut rig));
    rig.wakes.clear();
    come_back(&mut rig, "a");
    assert!(has_news(&mut rig) && rig.wakes.contains(&crate::Topic::Master(attempt.application)));
}

#[test]
fn a_master_hears_once_of_each_container_on_a_node_that_comes_back_too_late() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let [running, done] = rig.ask(attempt, 2).try_into().unwrap();
    rig.node("a").containers = [(running.id, None), (done.id, Some(ExitStatus::SUCCESS))].into();
    rig.node("a").silent = true;
    rig.restart(Config { node_expiry: EXPIRY / 2, ..config() });
    rig.register_master(attempt).unwrap();
    rig.wait(EXPIRY / 2);
    assert_eq!(rig.register("a").action, NodeAction::Normal);
    assert_eq!(rig.beat("a").kill, [running.id]);
    rig.beat("a");
    let ends = [(running.id, ExitStatus::ABORTED), (done.id, ExitStatus::SUCCESS)];
    assert_eq!(exits(&rig.poll(attempt)), ends);
}

#[test]
fn a_master_hears_of_a_container_that_started_while_its_node_was_registering() {
    let (mut rig, master, released) = running(|_| {});
    let attempt = master.id.attempt;
    let late = rig.ask(attempt, 1).remove(0);
    rig.restart(config());
    rig.register("a");
    rig.register_master(attempt).unwrap();
    let request = AllocateRequest { releases: vec![released.id], ..Default::default() };
    assert_eq!(rig.send(attempt, request).unwrap().response.completed.len(), 1);
    rig.start(&late);
    rig.beat("a");
    assert_eq!(exits(&rig.poll(attempt)), [(late.id, ExitStatus::ABORTED)]);
}
