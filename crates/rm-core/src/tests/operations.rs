//! Nodes that an operator takes out or resizes.

use ironwool_model::*;

use super::rig::*;
use crate::{Config, Departure, HostAddresses};

const FOR_EVER: Departure = Departure::Graceful(Some(DrainLimit::Unlimited));

fn within(seconds: u32) -> Departure {
    Departure::Graceful(Some(DrainLimit::Seconds(seconds)))
}

fn listing(included: &[&str], excluded: &[&str]) -> Config {
    let lists = NodeLists {
        included: included.iter().map(|host| ListedNode::new(host)).collect(),
        excluded: excluded.iter().map(|host| (ListedNode::new(host), None)).collect(),
    };
    let membership = MembershipRules { lists, untracked_expiry: 60 * SECOND, ..Default::default() };
    Config { membership, ..config() }
}

fn size(gigabytes: i64, overcommit_timeout_ms: i32) -> NodeSize {
    NodeSize { capacity: Resource::new(1024 * gigabytes, 4), overcommit_timeout_ms }
}

/// An application with so many running containers on node `a`, and an idle node `b`.
fn working(config: Config, count: i32) -> (Rig, AttemptId, Vec<Container>) {
    let mut rig = Rig::with(config, &["a"]);
    let attempt = rig.unmanaged();
    let containers = rig.ask(attempt, count);
    containers.iter().for_each(|container| rig.start(container));
    rig.register("b");
    rig.beat("b");
    (rig, attempt, containers)
}

impl Rig {
    fn refresh_lists(&mut self, config: Config, departure: Departure) -> Vec<ListedNode> {
        self.call(|cluster| {
            cluster.refresh_nodes(config.membership, &HostAddresses::new(), departure)
        })
    }

    fn exclude(&mut self, hosts: &[&str], departure: Departure) {
        self.refresh_lists(listing(&[], hosts), departure);
    }

    fn resize(&mut self, host: &str, size: NodeSize) -> Result<(), Refusal> {
        self.call(|cluster| cluster.resize_nodes([(node_id(host), size)].into()))
    }

    fn node_report(&self, host: &str) -> NodeReport {
        self.core.inspect().node(&node_id(host)).unwrap().report
    }

    fn state_of(&self, host: &str) -> NodeState {
        self.node_report(host).state
    }

    /// The node comes back to a new ResourceManager.
    fn rejoin(&mut self, host: &str) -> NodeWelcome {
        let welcome = self.register(host);
        self.beat(host);
        welcome
    }
}

#[test]
fn an_excluded_node_loses_its_containers_is_shut_down_and_stays_out_until_it_is_admitted() {
    let (mut rig, attempt, containers) = working(config(), 1);
    let unmatched = rig.refresh_lists(listing(&[], &["a", "typo"]), Departure::AtOnce);
    assert_eq!(unmatched, [ListedNode::new("typo")]);
    let response = rig.poll(attempt);
    assert_eq!(exits(&response), [(containers[0].id, ExitStatus::ABORTED)]);
    assert!(response.completed[0].diagnostics.contains("DECOMMISSIONED: the exclude file"));
    assert_eq!([rig.beat("a").action, rig.register("a").action], [NodeAction::Shutdown; 2]);

    rig.restart(listing(&[], &["a", "typo"]));
    assert_eq!(rig.node_report("a").http_address, "a:8042");
    assert_eq!(rig.core.inspect().cluster_metrics().decommissioned, 2);
    rig.exclude(&[], Departure::AtOnce);
    for host in ["a", "typo"] {
        assert_eq!(rig.rejoin(host).action, NodeAction::Normal);
    }
    assert_eq!(rig.core.inspect().cluster_metrics().decommissioned, 0);
}

#[test]
fn a_node_that_neither_list_names_is_shut_down_and_then_forgotten() {
    let mut rig = Rig::new(&["a", "b", "c"]);
    rig.refresh_lists(listing(&["b", "c"], &["c"]), Departure::AtOnce);
    let states = ["a", "b", "c"].map(|host| rig.state_of(host));
    assert_eq!(states, [NodeState::Shutdown, NodeState::Running, NodeState::Decommissioned]);
    rig.wait(60 * SECOND);
    assert_eq!(rig.core.inspect().nodes(&[]).len(), 2);
    assert!(rig.register("a").diagnostics.contains("the include file does not name it"));
}

#[test]
fn a_list_of_addresses_keeps_a_node_whose_name_stops_resolving() {
    let by_address = || listing(&["10.0.0.1"], &[]);
    let mut rig = Rig::with(by_address(), &[]);
    let node = NodeRegistration { id: node_id("a"), capacity: gigabytes(4), ..Default::default() };
    for (last, action) in [(2, NodeAction::Shutdown), (1, NodeAction::Normal)] {
        let (node, addresses) = (node.clone(), vec![[10, 0, 0, last].into()]);
        let welcome = rig.call(|it| it.register_node_at(node, DEFAULT_RACK.into(), addresses));
        assert_eq!(welcome.action, action);
    }
    rig.refresh_lists(by_address(), Departure::AtOnce);
    assert_eq!(rig.state_of("a"), NodeState::Running);
}

#[test]
fn a_draining_node_waits_for_its_containers_then_their_application_and_then_its_logs() {
    let config = Config { log_status_timeout: Some(60 * SECOND), ..config() };
    let (mut rig, attempt, containers) = working(config, 3);
    rig.exclude(&["a"], FOR_EVER);
    // What runs on it takes nothing from the queue's share of the other node.
    let response = rig.send(attempt, asking(5)).unwrap().response.clone();
    assert_eq!(Vec::from_iter(response.allocated.iter().map(|it| &*it.node.host)), ["b"; 4]);
    let update = response.updated_nodes.iter().find(|node| node.id == node_id("a")).unwrap().update;
    assert_eq!(update, Some(NodeUpdate::Decommissioning));

    let waits_for = |rig: &mut Rig, what: String| {
        assert_eq!(rig.beat("a").action, NodeAction::Normal);
        let report = rig.node_report("a").health_report;
        assert!(report.starts_with(&format!("It waits for {what}")), "{report}");
    };
    waits_for(&mut rig, format!("the end of {}", containers[0].id));
    containers.iter().for_each(|container| drop(rig.exit(container, ExitStatus::SUCCESS)));
    assert_eq!(rig.poll(attempt).allocated, []);
    let application = attempt.application;
    waits_for(&mut rig, format!("{application}, which may fetch shuffle data"));
    rig.call(|cluster| cluster.kill(&alice(), "a test", application, None)).unwrap();
    waits_for(&mut rig, format!("the upload of the logs of {application}"));

    let status = LogAggregationStatus::Succeeded;
    let log_reports =
        vec![LogAggregationReport { application, status, diagnostics: String::new() }];
    let beat = Heartbeat { log_reports, ..rig.next_beat("a") };
    assert_eq!(rig.call(|cluster| cluster.heartbeat(beat)).orders.action, NodeAction::Shutdown);
    assert_eq!(rig.state_of("a"), NodeState::Decommissioned);
}

#[test]
fn a_grant_that_the_master_has_not_heard_of_moves_off_a_draining_node() {
    let mut rig = Rig::new(&[]);
    let attempt = rig.unmanaged();
    rig.ask(attempt, 1);
    ["a", "b"].into_iter().for_each(|host| drop(rig.rejoin(host)));
    rig.exclude(&["a"], FOR_EVER);
    assert_eq!(rig.poll(attempt).allocated[0].node, node_id("b"));
    assert_eq!(rig.beat("a").action, NodeAction::Shutdown);
}

#[test]
fn where_every_node_drains_a_large_request_waits_for_a_new_one_and_is_told_why() {
    let (mut rig, attempt, _) = working(config(), 1);
    rig.wait(20 * SECOND);
    rig.exclude(&["a", "b"], FOR_EVER);
    let asks = vec![ResourceRequest::anywhere(gigabytes(3), 1)];
    rig.send(attempt, AllocateRequest { asks, ..AllocateRequest::default() }).unwrap();
    let why = rig.report(attempt.application).diagnostics;
    assert!(why.contains("2 are decommissioning"), "{why}");
    rig.rejoin("c");
    assert_eq!(rig.poll(attempt).allocated.len(), 1);
}

#[test]
fn a_drain_keeps_its_deadline_across_a_restart_and_a_new_limit_counts_from_its_start() {
    let (mut rig, attempt, containers) = working(config(), 1);
    rig.exclude(&["a"], within(100));
    rig.wait(10 * SECOND);
    rig.exclude(&["a"], within(30));
    rig.wait(10 * SECOND);
    rig.restart(listing(&[], &["a"]));
    assert_eq!(rig.core.inspect().decommissioning_nodes(), [node_id("a")].into());
    ["a", "b"].into_iter().for_each(|host| drop(rig.rejoin(host)));
    rig.register_master(attempt).unwrap();
    rig.wait(9 * SECOND);
    assert_eq!(
        (rig.state_of("a"), rig.node_report("a").containers),
        (NodeState::Decommissioning, 1)
    );
    rig.wait(SECOND);
    assert_eq!(exits(&rig.poll(attempt)), [(containers[0].id, ExitStatus::ABORTED)]);
}

#[test]
fn the_exclude_files_limit_wins_and_force_ends_any_drain() {
    let (mut rig, ..) = working(config(), 1);
    let mut config = config();
    config.membership.lists.excluded.insert(ListedNode::new("a"), Some(DrainLimit::Unlimited));
    rig.refresh_lists(config, within(1));
    rig.node("a").unhealthy = true;
    rig.wait(5 * SECOND);
    assert_eq!(
        (rig.state_of("a"), rig.node_report("a").containers),
        (NodeState::Decommissioning, 1)
    );
    rig.call(|cluster| cluster.force_decommission());
    assert_eq!(
        [rig.state_of("a"), rig.state_of("b")],
        [NodeState::Decommissioned, NodeState::Running]
    );
}

#[test]
fn a_recommissioned_node_has_all_its_room_again_and_no_deadline() {
    let (mut rig, attempt, _) = working(config(), 1);
    rig.exclude(&["a"], within(5));
    rig.exclude(&[], Departure::AtOnce);
    rig.wait(10 * SECOND);
    assert_eq!(rig.ask(attempt, 8).len(), 7);
}

#[test]
fn a_node_that_was_excluded_while_no_resourcemanager_ran_is_not_waited_for() {
    let (mut rig, ..) = working(config(), 1);
    rig.restart(listing(&[], &["a"]));
    rig.rejoin("b");
    let attempt = rig.unmanaged();
    assert_eq!((rig.ask(attempt, 1).len(), rig.state_of("a")), (1, NodeState::Decommissioned));
}

#[test]
fn a_smaller_node_gives_notice_of_its_youngest_containers_and_preempts_those_that_stay() {
    let (mut rig, attempt, containers) = working(config(), 4);
    let noticed =
        |rig: &mut Rig| Vec::from_iter(rig.poll(attempt).preemption.unwrap_or_default().negotiable);
    rig.resize("a", size(1, -1)).unwrap();
    rig.wait(10 * SECOND);
    assert_eq!((noticed(&mut rig), rig.node_report("a").containers), (vec![], 4));

    rig.resize("a", size(2, 5000)).unwrap();
    assert_eq!(rig.beat("a").capacity, Some(size(2, 0).capacity));
    assert_eq!(noticed(&mut rig), [containers[2].id, containers[3].id]);
    rig.exit(&containers[0], ExitStatus::SUCCESS);
    assert_eq!(noticed(&mut rig), [containers[3].id]);
    rig.wait(4 * SECOND);
    assert_eq!(exits(&rig.poll(attempt)), []);
    rig.wait(SECOND);
    assert_eq!(exits(&rig.poll(attempt)), [(containers[3].id, ExitStatus::PREEMPTED)]);
}

#[test]
fn a_size_outlives_a_restart_that_the_node_has_not_heard_of_it_before() {
    let (mut rig, attempt, containers) = working(config(), 1);
    assert!(rig.resize("c", size(1, -1)).is_err() && rig.resize("a", size(-1, -1)).is_err());
    rig.resize("a", size(0, 5000)).unwrap();
    rig.restart(config());
    assert_eq!(rig.rejoin("a").capacity, Some(size(0, 0).capacity));
    rig.rejoin("b");
    rig.register_master(attempt).unwrap();
    rig.wait(5 * SECOND);
    assert_eq!(exits(&rig.poll(attempt)), [(containers[0].id, ExitStatus::PREEMPTED)]);

    let node = NodeRegistration { id: node_id("a"), capacity: gigabytes(9), ..Default::default() };
    assert_eq!(rig.call(|cluster| cluster.register_node(node, DEFAULT_RACK.into())).capacity, None);
}

#[test]
fn the_file_sizes_nodes_that_come_later_and_gives_back_what_it_no_longer_names() {
    let mut rig = Rig::new(&["a"]);
    let sizes = ["a", "b"].map(|host| (node_id(host), size(7, -1)));
    rig.call(|cluster| cluster.refresh_node_sizes(sizes.into()));
    rig.rejoin("b");
    let memory = |rig: &Rig| ["a", "b"].map(|host| rig.node_report(host).capacity.memory_mb);
    assert_eq!(memory(&rig), [7168; 2]);
    rig.resize("b", size(5, -1)).unwrap();
    rig.call(|cluster| cluster.refresh_node_sizes(Default::default()));
    assert_eq!(memory(&rig), [4096, 5120]);
}

#[test]
fn a_node_that_has_come_back_empty_drains_without_waiting_for_what_it_once_ran() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let container = rig.ask(attempt, 1).remove(0);
    rig.start(&container);
    rig.exit(&container, ExitStatus::SUCCESS);
    rig.call(|cluster| cluster.unregister_node(&node_id("a")));
    rig.nodes.clear();
    rig.register("a");
    rig.exclude(&["a"], FOR_EVER);
    assert_eq!(rig.beat("a").action, NodeAction::Shutdown);
}
