//! User limits and headroom.

use super::rig::*;

#[test]
fn a_user_stops_one_container_past_its_factor() {
    for (factor, expected) in [(Some(1.0), 5), (Some(2.0), 9), (None, 16)] {
        let default = QueueDefinition { user_limit_factor: factor, ..queue("default", 0.25) };
        let mut rig = Rig::with(rules(), vec![default], &[16]);
        let app = rig.app();
        assert_eq!(rig.ask(app, &[any(1, 40)]).len(), expected);
        assert_eq!(rig.headroom(app).memory_mb, 0);
    }
}

#[test]
fn a_user_over_the_limit_yields_to_others_until_it_releases() {
    let mut rig = Rig::with(rules(), vec![QueueDefinition::leaf("default", 0.25)], &[16]);
    let [first, second, bobs] = ["alice", "alice", "bob"].map(|user| rig.app_in(user, "default"));
    let held = rig.ask(first, &[any(1, 5)]);
    assert_eq!(rig.ask(second, &[any(1, 9)]), []);
    rig.assert_why(
        second,
        "limit of <memory:4096, vCores:1> (yarn.scheduler.capacity.root.default.user-limit-factor)",
    );
    assert_eq!(rig.ask(bobs, &[any(1, 2)]).len(), 2);
    assert_eq!(apps(&rig.free(&held[..1])), [second]);
}

#[test]
fn users_who_wait_share_a_queue_down_to_the_minimum_share() {
    let default = QueueDefinition { minimum_user_share: 0.25, ..queue("default", 1.0) };
    let mut rig = Rig::with(rules(), vec![default], &[16]);
    let all = ["alice", "bob", "carol", "dave", "erin"].map(|user| rig.app_in(user, "default"));
    for app in all {
        rig.update_asks(app, &[any(1, 40)]).unwrap();
    }
    rig.pass();
    assert_eq!(all.map(|app| rig.used_gb(app)), [5, 5, 5, 1, 0]);
    rig.assert_why(all[0], "minimum-user-limit-percent");
}

#[test]
fn the_limit_rises_when_another_user_stops_waiting() {
    let default = QueueDefinition { minimum_user_share: 0.25, ..queue("default", 1.0) };
    let mut rig = Rig::with(rules(), vec![default], &[16]);
    let [alices, bobs] = ["alice", "bob"].map(|user| rig.app_in(user, "default"));
    rig.ask(bobs, &[at("absent", 1), strict(any(1, 1))]);
    assert_eq!(rig.ask(alices, &[any(1, 40)]).len(), 5);
    assert_eq!(rig.ask(bobs, &[any(1, 0)]).len(), 11);
}

#[test]
fn headroom_is_the_least_that_user_and_cluster_leave() {
    let queues = vec![QueueDefinition::leaf("default", 0.5), queue("other", 0.5)];
    let mut rig = Rig::with(rules(), queues, &[8, 8]);
    let (app, other) = (rig.app(), rig.app_in("bob", "other"));
    assert_eq!(rig.headroom(app).memory_mb, 8 * GB);
    rig.ask(app, &[any(1, 1)]);
    assert_eq!(rig.headroom(app), Resource::new(7 * GB, 1));
    rig.ask(other, &[any(1, 12)]);
    assert_eq!(rig.headroom(app), Resource::new(3 * GB, 3));
}

#[test]
fn dominant_headroom_and_percentages_count_vcores() {
    let mut rig = Rig::with(dominant_rules(), vec![QueueDefinition::leaf("default", 1.0)], &[8, 8]);
    let app = rig.app();
    assert_eq!(rig.ask(app, &[ResourceRequest::anywhere(Resource::new(128, 3), 5)]).len(), 4);
    assert_eq!(rig.headroom(app), Resource::new(15872, 4));
    assert_eq!(rig.application_usage(app).cluster_percent, 75.0);
}
