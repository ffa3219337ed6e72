use super::rig::*;

/// h0 has no label, and h1 has `fast`, of which `a` has three quarters and `b` nothing.
fn two_partitions(exclusive: bool) -> Rig {
    let mut a = queue("a", 0.5);
    let share =
        LabelCapacity { capacity: 0.75.into(), maximum_capacity: 0.75.into(), masters_share: None };
    a.label_capacities.insert("fast".into(), share);
    let b = QueueDefinition { accessible_labels: [].into(), ..queue("b", 0.5) };
    let mut rig = Rig::with(rules(), vec![a, b], &[2, 4]);
    rig.set_partition("fast", exclusive).unwrap();
    let node = rig.nodes[1];
    rig.set_node_partition(node, "fast").unwrap();
    rig
}

#[test]
fn an_exclusive_partition_runs_only_what_asks_for_it_within_its_own_maximum() {
    let mut rig = two_partitions(true);
    let app = rig.app_in("alice", "a");
    let grants = rig.ask(app, &[any(1, 9), priority(1, labelled("fast", any(1, 9)))]);
    let mut hosts = rig.hosts(&grants);
    hosts.sort();
    assert_eq!(hosts, ["h0", "h0", "h1", "h1", "h1"]);
    let reason = rig.wait_reasons(app).nth(1).unwrap().to_string();
    assert!(reason.contains("root.a.accessible-node-labels.fast.maximum-capacity"), "{reason}");
}

#[test]
fn a_shared_partition_lends_its_idle_room_but_not_to_masters() {
    let mut rig = two_partitions(false);
    let (app, other) = (rig.app_in("bob", "b"), rig.app_in("alice", "a"));
    let grants = rig.ask(app, &[any(1, 3)]);
    assert_eq!(rig.hosts(&grants), ["h0", "h0", "h1"]);
    assert_eq!(grants[2].label, None);
    assert_eq!(rig.master(other, 1), []);
}

#[test]
fn a_label_that_is_unknown_or_closed_to_the_queue_is_refused() {
    let mut rig = two_partitions(true);
    let app = rig.app_in("bob", "b");
    let mut ask = |label| rig.update_asks(app, &[labelled(label, any(1, 1))]).unwrap_err();
    assert!(matches!(ask("slow"), RequestError::UnknownLabel(_)));
    assert!(matches!(ask("fast"), RequestError::InaccessibleLabel { .. }));
}

#[test]
fn a_node_that_changes_its_label_keeps_its_containers() {
    let mut rig = two_partitions(true);
    let app = rig.app_in("alice", "a");
    rig.ask(app, &[labelled("fast", any(1, 4))]);
    rig.remove_partition("fast");
    assert_eq!(rig.pass(), []);
    assert_eq!((rig.used_gb(app), rig.why(app)), (3, Obstacle::NoNodeWithLabel("fast".into())));
}
