use std::time::Duration;

use ironwool_model::*;

use super::rig::*;
use crate::Topic;

#[test]
fn a_node_gets_grants_only_from_its_first_heartbeat_after_each_registration() {
    let mut rig = Rig::new(&[]);
    let attempt = rig.unmanaged();
    for _ in 0..2 {
        rig.register("a");
        assert_eq!(rig.ask(attempt, 1), []);
        rig.beat("a");
        assert_eq!(rig.poll(attempt).allocated.len(), 1);
    }
}

#[test]
fn a_node_that_has_missed_two_heartbeats_gets_no_grants_until_it_is_back() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    rig.node("a").silent = true;
    rig.wait(2 * SECOND);
    assert_eq!(rig.ask(attempt, 1).len(), 1);
    rig.wait(SECOND);
    assert_eq!(rig.ask(attempt, 1), []);
    rig.beat("a");
    assert_eq!(rig.poll(attempt).allocated.len(), 1);
}

#[test]
fn a_silent_node_is_lost_with_its_containers_and_must_register_again() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.start(&container);
    rig.node("a").silent = true;
    rig.wait(EXPIRY - SECOND);
    assert_eq!(exits(&rig.poll(attempt)), []);
    rig.wait(SECOND);
    let response = rig.poll(attempt);
    assert_eq!(exits(&response), [(container.id, ExitStatus::ABORTED)]);
    assert!(response.completed[0].diagnostics.contains("a:8041, is LOST"));
    assert_eq!(response.updated_nodes[0].update, Some(NodeUpdate::Unusable));

    assert_eq!(rig.beat("a").action, NodeAction::Resync);
    rig.register("a");
    assert_eq!(rig.beat("a").kill, [container.id]);
    assert_eq!(rig.poll(attempt).updated_nodes[0].update, Some(NodeUpdate::Usable));
}

#[test]
fn an_unhealthy_node_loses_its_containers_and_its_capacity_until_it_recovers() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.start(&container);
    rig.node("a").unhealthy = true;
    assert_eq!(rig.beat("a").kill, [container.id]);
    assert!(rig.poll(attempt).completed[0].diagnostics.ends_with("it reports: a disk"));
    assert_eq!(rig.ask(attempt, 1), []);
    assert_eq!(rig.call(|cluster| cluster.capacity()), Resource::ZERO);
    rig.node("a").unhealthy = false;
    rig.beat("a");
    assert_eq!(rig.poll(attempt).allocated.len(), 1);
}

#[test]
fn a_repeated_heartbeat_gets_the_same_orders() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|_| {});
    let master = rig.run_master();
    rig.wakes.clear();
    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    assert!(rig.wakes.contains(&Topic::Node(node_id("a"))));
    let beat = rig.next_beat("a");
    let lost = rig.call(|cluster| cluster.heartbeat(beat));
    assert_eq!(lost.orders.kill, [master.id]);
    assert_eq!(rig.beat("a"), lost.orders);
}

#[test]
fn a_start_that_overtakes_its_kill_is_killed_too() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|_| {});
    let master = rig.launches.remove(0).container;
    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    rig.beat("a");
    rig.node("a").containers.insert(master.id, None);
    let orders = rig.beat("a");
    assert_eq!((orders.kill, orders.finished_applications), (vec![master.id], vec![id]));
}

#[test]
fn a_container_that_its_node_no_longer_has_is_reported_lost() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let [vanishing, _unstarted] = rig.ask(attempt, 2).try_into().unwrap();
    rig.start(&vanishing);
    rig.node("a").containers.clear();
    rig.beat("a");
    assert_eq!(exits(&rig.poll(attempt)), [(vanishing.id, ExitStatus::ABORTED)]);
}

#[test]
fn a_node_that_registers_again_keeps_what_it_still_runs() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let [kept, ended, late, lost] = rig.ask(attempt, 4).try_into().unwrap();
    rig.node("a").containers = [(kept.id, None), (ended.id, Some(ExitStatus(7)))].into();
    rig.register("a");
    assert_eq!(exits(&rig.poll(attempt)), [(ended.id, ExitStatus(7))]);
    // Its master was waiting for the node to come back.
    rig.start(&late);
    rig.wait(Duration::from_secs(15));
    assert_eq!(exits(&rig.poll(attempt)), [(lost.id, ExitStatus::ABORTED)]);
}

#[test]
fn no_node_can_end_another_nodes_container() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.register("b");
    rig.exit(&Container { node: node_id("b"), ..container }, ExitStatus(1));
    assert_eq!(exits(&rig.poll(attempt)), []);
}

#[test]
fn a_node_that_is_too_small_or_has_no_proper_host_is_turned_away() {
    let mut rig = Rig::new(&[]);
    for (host, memory_mb, named) in [("a", 512, "minimum-allocation-mb"), ("a\nb", 4096, "host")] {
        let capacity = Resource::new(memory_mb, 1);
        let node = NodeRegistration { id: node_id(host), capacity, ..Default::default() };
        let welcome = rig.call(|cluster| cluster.register_node(node, DEFAULT_RACK.into()));
        assert_eq!((welcome.action, welcome.container_key), (NodeAction::Shutdown, None));
        assert!(welcome.diagnostics.contains(named));
    }
}
