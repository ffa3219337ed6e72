//! The masters' share.

use super::rig::*;

fn with_share(masters_share: f64, queue: QueueDefinition) -> QueueDefinition {
    QueueDefinition { masters_share, ..queue }
}

#[test]
fn a_master_waits_for_the_share_until_an_attempt_ends() {
    let mut rig = Rig::with(rules(), vec![with_share(0.25, queue("default", 1.0))], &[8]);
    let [first, second, third, fourth] = [(); 4].map(|()| rig.app());
    assert!(rig.master(first, 1)[0].is_master);
    assert_eq!(rig.master(second, 1).len(), 1);
    assert_eq!((rig.master(fourth, 1), rig.master(third, 1)), (vec![], vec![]));
    assert_eq!(
        rig.wait_reason(third).unwrap().to_string(),
        "The master waits for <memory:1024, vCores:1>: the masters in queue root.default have \
         <memory:2048, vCores:2>, and may have <memory:2048, vCores:1> \
         (yarn.scheduler.capacity.root.default.maximum-am-resource-percent)."
    );
    rig.clear_asks(first, false);
    assert_eq!(apps(&rig.pass()), [third]);
}

#[test]
fn one_master_runs_however_small_the_share() {
    let mut rig = Rig::with(rules(), vec![with_share(0.0, queue("default", 1.0))], &[8]);
    let [first, second] = [(); 2].map(|()| rig.app());
    assert_eq!((rig.master(first, 4).len(), rig.master(second, 1).len()), (1, 0));
}

#[test]
fn one_users_masters_are_limited_by_the_guarantee() {
    let default = with_share(0.5, QueueDefinition::leaf("default", 0.25));
    let mut rig = Rig::with(rules(), vec![default], &[8]);
    let [first, second, bobs] = ["alice", "alice", "bob"].map(|user| rig.app_in(user, "default"));
    assert_eq!([first, second, bobs].map(|app| rig.master(app, 1).len()), [1, 0, 1]);
    rig.assert_why(second, "the masters of user alice");
}

#[test]
fn the_share_grows_when_other_queues_free_room() {
    let queues = vec![with_share(0.5, queue("default", 0.25)), queue("other", 0.75)];
    let mut rig = Rig::with(rules(), queues, &[8]);
    let other = rig.app_in("carol", "other");
    let held = rig.ask(other, &[any(1, 6)]);
    let [first, second] = ["alice", "bob"].map(|user| rig.app_in(user, "default"));
    assert_eq!([first, second].map(|app| rig.master(app, 1).len()), [1, 0]);
    assert_eq!(rig.next_wake(), None);
    rig.free(&held);
    assert_eq!(rig.next_wake(), Some(Timestamp(1000)));
    assert_eq!(apps(&rig.after(1000)), [second]);
}

#[test]
fn a_master_keeps_off_avoided_hosts_and_ignores_the_blacklist() {
    let mut rig = Rig::new(&[8, 4]);
    let app = rig.app();
    rig.update_blacklist(app, &names(&["h1"]), &[]).unwrap();
    rig.ask_for_master(app, &[any(1, 1)], &names(&["h0", "h1"])).unwrap();
    assert_eq!((rig.pass(), rig.why(app)), (vec![], Obstacle::Blacklist));
    rig.ask_for_master(app, &[any(1, 7)], &names(&["h0"])).unwrap();
    let grants = rig.pass();
    assert_eq!(rig.hosts(&grants), ["h1"]);
}

#[test]
fn a_master_needs_one_row_for_any_node_and_may_name_its_host() {
    let mut rig = Rig::new(&[8, 4]);
    let (app, root) = (rig.app(), rig.root_queue());
    assert_eq!(rig.check_master(root, &[at("h1", 1)]), Err(RequestError::MasterRows(0)));
    assert_eq!(rig.check_master(root, &[any(1, 1), any(1, 1)]), Err(RequestError::MasterRows(2)));
    assert!(matches!(rig.check_master(root, &[any(9, 1)]), Err(RequestError::TooLarge { .. })));
    rig.ask_for_master(app, &[at("h1", 1), strict(at("/r0", 1)), strict(any(1, 1))], &[]).unwrap();
    let grants = rig.pass();
    assert_eq!(rig.hosts(&grants), ["h1"]);
}
