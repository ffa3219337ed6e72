//! Rounding, refusals, resource types and the states of nodes.

use super::rig::*;

fn normalize(rig: &Rig, memory_mb: i64, vcores: i64) -> Result<(i64, i64), String> {
    let size = rig.normalize(rig.find_leaf("default").unwrap(), &Resource::new(memory_mb, vcores));
    size.map(|size| (size.memory_mb, size.vcores)).map_err(|error| error.to_string())
}

#[test]
fn counting_memory_alone_rounds_it_up_and_grants_one_vcore() {
    let rig = Rig::new(&[8]);
    for (memory, vcores, granted) in [(0, 1, 128), (129, 1, 256), (1000, 0, 1024), (128, 3, 128)] {
        assert_eq!(normalize(&rig, memory, vcores), Ok((granted, 1)));
    }
    assert!(normalize(&rig, 8193, 1).unwrap_err().contains("maximum-allocation-mb"));
    assert!(normalize(&rig, 128, 5).unwrap_err().contains("more vcores"));
    assert!(normalize(&rig, -1, 1).unwrap_err().contains("memory-mb is negative"));
}

#[test]
fn rounding_never_passes_the_maximum() {
    let rules = SchedulingRules { maximum_allocation: Resource::new(1000, 4), ..dominant_rules() };
    let rig = Rig::with(rules, vec![queue("default", 1.0)], &[8]);
    assert_eq!(normalize(&rig, 999, 3), Ok((1000, 3)));
    assert_eq!(normalize(&rig, 1, 0), Ok((128, 1)));
}

#[test]
fn the_maximum_allocation_is_the_least_of_cluster_queue_and_largest_node() {
    let maximum_allocation = Some(Resource::new(6 * GB, 4));
    let default = QueueDefinition { maximum_allocation, ..queue("default", 1.0) };
    let mut rig = Rig::with(rules(), vec![default], &[2, 4]);
    assert_eq!(normalize(&rig, 6 * GB, 1), Ok((6 * GB, 1)));
    assert!(normalize(&rig, 7 * GB, 1).unwrap_err().contains("root.default.maximum-allocation"));

    rig.cap_allocations_by_nodes();
    assert!(
        normalize(&rig, 6 * GB, 1).unwrap_err().contains("4096, vCores:4> (no registered node")
    );
    for left in [2 * GB, 8 * GB] {
        let node = rig.nodes.pop().unwrap();
        rig.remove_node(node);
        assert_eq!(rig.maximum_allocation(rig.root_queue()), Resource::new(left, 4));
    }
}

#[test]
fn vcores_limit_a_node_only_under_dominant_accounting() {
    for (rules, expected) in [(rules(), 16), (dominant_rules(), 2)] {
        let mut rig = Rig::with(rules, vec![queue("default", 1.0)], &[16]);
        let app = rig.app();
        let row = ResourceRequest::anywhere(Resource::new(GB, 4), 99);
        assert_eq!(rig.ask(app, &[row]).len(), expected);
    }
}

#[test]
fn a_custom_type_is_granted_only_where_it_is() {
    let mut rig = Rig::with(dominant_rules(), vec![queue("default", 1.0)], &[16]);
    let (app, size) = (rig.app(), Resource::new(GB, 1).with(GPU, 1));
    assert_eq!(rig.ask(app, &[ResourceRequest::anywhere(size.clone(), 3)]), []);
    rig.assert_why(app, "no node is large enough");

    rig.node(&Resource::new(4 * GB, 4).with(GPU, 2));
    let grants = rig.pass();
    assert_eq!((rig.hosts(&grants), &grants[0].resource), (names(&["h1", "h1"]), &size));
    let unknown = rig.normalize(rig.root_queue(), &size.with("fpga", 1));
    assert_eq!(unknown, Err(RequestError::UnknownType("fpga".to_owned())));
}

#[test]
fn a_paused_node_counts_toward_capacity_and_an_unhealthy_one_does_not() {
    let mut rig = Rig::new(&[]);
    let app = rig.app();
    rig.ask(app, &[any(1, 1)]);
    assert_eq!(rig.why(app), Obstacle::NoNode { registered: 0 });

    let node = rig.add_node(NodeId::default(), "/r", &Resource::new(GB, 1));
    assert_eq!((rig.pass(), rig.cluster_usage().capacity.memory_mb), (vec![], GB));
    rig.set_node_status(node, NodeStatus::Unhealthy);
    assert_eq!((rig.pass(), rig.cluster_usage().capacity.memory_mb), (vec![], 0));
    assert_eq!(rig.why(app), Obstacle::NoNode { registered: 1 });
    rig.set_node_status(node, NodeStatus::Ready);
    assert_eq!(rig.pass().len(), 1);
}

#[test]
fn a_resized_node_keeps_its_containers_and_grants_by_its_new_size() {
    let mut rig = Rig::new(&[2]);
    let (app, node) = (rig.app(), rig.nodes[0]);
    let first = rig.ask(app, &[any(1, 9)]);
    rig.resize_node(node, &Resource::new(GB, 8));
    assert_eq!(rig.free(&first[..1]), []);
    rig.resize_node(node, &Resource::new(3 * GB, 8));
    assert_eq!(rig.pass().len(), 2);
    assert_eq!(rig.node_usage(node).allocated, Resource::new(3 * GB, 3));
}
