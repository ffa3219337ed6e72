//! Shares, maxima, names and reports of queues.

use super::rig::*;

/// Two nodes of 8 GB. `team` has half and may take three quarters.
fn teams() -> Rig {
    let team = parent("team", 0.5, vec![queue("etl", 0.75), queue("adhoc", 0.25)]);
    Rig::with(rules(), vec![queue("default", 0.5), capped(0.75, team)], &[8, 8])
}

#[test]
fn a_queue_borrows_an_idle_cluster_and_gives_it_back_as_containers_end() {
    let mut rig = Rig::with(rules(), vec![queue("small", 0.25), queue("large", 0.75)], &[8]);
    let [small, large] = ["small", "large"].map(|queue| rig.app_in("alice", queue));
    let borrowed = rig.ask(small, &[any(1, 40)]);
    assert_eq!((borrowed.len(), rig.ask(large, &[any(1, 40)]).len()), (8, 0));
    rig.assert_why(large, "<memory:8192, vCores:8> of the cluster's");
    for grant in borrowed {
        rig.free(&[grant]);
    }
    assert_eq!([small, large].map(|app| rig.used_gb(app)), [2, 6]);
}

#[test]
fn shares_hold_at_every_level() {
    let mut rig = teams();
    let all = ["default", "etl", "adhoc"].map(|queue| rig.app_in("alice", queue));
    for app in all {
        rig.update_asks(app, &[any(1, 40)]).unwrap();
    }
    rig.pass();
    assert_eq!(all.map(|app| rig.used_gb(app)), [8, 6, 2]);
}

#[test]
fn a_parents_maximum_binds_its_children_together() {
    let mut rig = teams();
    let [etl, adhoc] = ["etl", "adhoc"].map(|queue| rig.app_in("alice", queue));
    let first = rig.ask(etl, &[any(1, 11)]);
    assert_eq!(rig.headroom(etl), Resource::new(128, 1));
    assert_eq!(rig.ask(adhoc, &[any(2, 1)]), []);
    rig.assert_why(
        adhoc,
        "have <memory:12288, vCores:12> (yarn.scheduler.capacity.root.team.maximum-capacity)",
    );
    assert_eq!(rig.headroom(adhoc).memory_mb, GB);
    assert_eq!(apps(&rig.free(&first[..1])), [adhoc]);
}

#[test]
fn a_maximum_grows_with_the_cluster() {
    let mut rig = Rig::with(rules(), vec![capped(0.5, queue("default", 0.5))], &[8]);
    let app = rig.app();
    assert_eq!(rig.ask(app, &[any(1, 40)]).len(), 4);
    rig.node(&Resource::new(8 * GB, 8));
    assert_eq!(rig.pass().len(), 4);
}

#[test]
fn a_queue_without_a_guarantee_gets_only_what_is_left() {
    let spare = QueueDefinition { maximum_applications: Some(1), ..queue("spare", 0.0) };
    let mut rig = Rig::with(rules(), vec![spare, queue("default", 1.0)], &[4]);
    let (spare, app) = (rig.app_in("bob", "spare"), rig.app());
    rig.update_asks(spare, &[any(1, 9)]).unwrap();
    assert_eq!(apps(&rig.ask(app, &[any(1, 3)])), [app, app, app, spare]);
}

#[test]
fn dominant_accounting_evens_out_each_queues_largest_share() {
    let mut rig = Rig::with(dominant_rules(), vec![queue("a", 0.5), queue("b", 0.5)], &[]);
    rig.node(&Resource::new(18 * GB, 9));
    let [memory, cores] = ["a", "b"].map(|queue| rig.app_in("alice", queue));
    rig.update_asks(memory, &[any(4, 9)]).unwrap();
    rig.ask(cores, &[ResourceRequest::anywhere(Resource::new(GB, 3), 9)]);
    assert_eq!([memory, cores].map(|app| rig.application_usage(app).used_containers), [3, 2]);
}

#[test]
fn a_leaf_is_found_by_path_or_by_a_name_that_is_its_own() {
    let team = |name| parent(name, 0.5, vec![queue("etl", 0.5), queue(&format!("{name}1"), 0.5)]);
    let rig = Rig::with(rules(), vec![team("a"), team("b")], &[]);
    let find = |name| match rig.find_leaf(name) {
        Ok(queue) => rig.queue_path(queue).to_owned(),
        Err(error) => error.to_string(),
    };
    assert_eq!([find("a1"), find("root.b.etl")], ["root.a.a1", "root.b.etl"]);
    assert_eq!(find("etl"), "the queue name etl is ambiguous: use one of root.a.etl, root.b.etl");
    assert_eq!(find("no\n"), "unknown queue: no\\n");
    assert!(find("a").starts_with("root.a is not a leaf"));
    assert!(find("root").starts_with("root is not a leaf"));
    let lineage = rig.lineage(rig.find_leaf("b1").unwrap()).map(|queue| rig.queue_path(queue));
    assert_eq!(lineage.collect::<Vec<_>>(), ["root.b.b1", "root.b", "root"]);
}

#[test]
fn a_queue_below_a_stopped_one_takes_nothing() {
    let old = parent("old", 0.5, vec![queue("etl", 1.0)]);
    let old = QueueDefinition { state: QueueState::Stopped, ..old };
    let mut rig = Rig::with(rules(), vec![queue("default", 0.5), old], &[]);
    let (app, etl) = (rig.app(), rig.find_leaf("etl").unwrap());
    let stopped = QueueError::Stopped("root.old".to_owned());
    assert_eq!(rig.try_app("alice", "etl"), Err(stopped.clone()));
    assert_eq!(rig.move_application(app, etl), Err(stopped));
}

#[test]
fn applications_are_limited_by_user_by_queue_and_in_all() {
    let shared =
        QueueDefinition { minimum_user_share: 0.5, ..QueueDefinition::leaf("default", 0.5) };
    let roomy = QueueDefinition { maximum_applications: Some(9), ..queue("roomy", 0.5) };
    let rules = SchedulingRules { maximum_applications: 4, ..rules() };
    let mut rig = Rig::with(rules, vec![shared, roomy], &[]);
    let first = rig.app();
    assert!(matches!(rig.try_app("alice", "default"), Err(QueueError::UserFull { limit: 1, .. })));
    rig.app_in("bob", "default");
    assert!(matches!(rig.try_app("carol", "default"), Err(QueueError::QueueFull { limit: 2, .. })));
    rig.app_in("bob", "roomy");
    rig.app_in("bob", "roomy");
    assert_eq!(rig.try_app("bob", "roomy"), Err(QueueError::ClusterFull(4)));
    rig.remove_application(first);
    assert!(rig.try_app("carol", "default").is_ok());
}

#[test]
fn a_moved_application_takes_its_containers_and_asks_along() {
    let mut rig = teams();
    let app = rig.app_in("alice", "etl");
    rig.master(app, 1);
    assert_eq!(rig.ask(app, &[any(1, 14)]).len(), 11);
    let [default, team] = ["default", "team"].map(|name| rig.find_queue(name).unwrap());
    assert!(matches!(rig.move_application(app, team), Err(QueueError::Parent(_))));
    rig.move_application(app, default).unwrap();
    assert_eq!(rig.pass().len(), 3);
    let containers = |queue| rig.queue_info(queue).statistics.allocated_containers;
    assert_eq!([default, team].map(containers), [15, 0]);
}

#[test]
fn use_is_reported_as_a_share_of_the_guarantee() {
    let mut rig = teams();
    let app = rig.app_in("alice", "etl");
    rig.ask(app, &[any(1, 1), priority(1, any(8, 3))]);
    let info = |name| rig.queue_info(rig.find_queue(name).unwrap());
    let (team, etl) = (info("team"), info("etl"));
    assert_eq!((team.capacity, team.maximum_capacity, team.current_capacity), (0.5, 0.75, 1.125));
    assert_eq!(
        (etl.path.as_str(), etl.capacity, etl.current_capacity),
        ("root.team.etl", 0.75, 1.5)
    );
    assert_eq!(etl.capacities[""].maximum, Resource::new(12 * GB, 12));
    assert_eq!(team.statistics.allocated, Resource::new(9 * GB, 2));
    assert_eq!((team.statistics.wanted.memory_mb, team.statistics.wanted_containers), (16 * GB, 2));
    let available = |name| info(name).statistics.available.memory_mb;
    assert_eq!(["root", "etl", "default"].map(available), [7 * GB, 0, 8 * GB]);
    let usage = rig.application_usage(app);
    assert_eq!(
        (usage.used_containers, usage.queue_percent, usage.cluster_percent),
        (2, 150.0, 56.25)
    );
}
