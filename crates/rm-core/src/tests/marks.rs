//! Labels, attributes and constraints, and what a restart keeps of them.

use std::collections::BTreeSet;

use ironwool_model::*;

use super::rig::*;
use crate::*;

fn site(labels: LabelSource, constraints: ConstraintHandler) -> Config {
    let mut config = config();
    let labels = Some(labels);
    config.placement = PlacementRules { labels, constraints, ..PlacementRules::default() };
    let all = LabelCapacity { capacity: 1.0.into(), ..LabelCapacity::default() };
    config.queues.children[0].label_capacities.insert("gpu".into(), all);
    config
}

fn central() -> Config {
    site(LabelSource::Centralized, ConstraintHandler::Scheduler)
}

fn label(name: &str) -> NodeLabel {
    NodeLabel { name: name.into(), exclusive: true }
}

impl Rig {
    fn add_label(&mut self, name: &str) {
        self.call(|cluster| cluster.add_labels(vec![label(name)])).unwrap();
    }

    fn put(&mut self, labels: &[(NodeId, &str)]) -> Result<(), Refusal> {
        let nodes = labels.iter().map(|(id, label)| (id.clone(), [label.to_string()].into()));
        let change = LabelChange { nodes: nodes.collect(), fail_on_unknown_nodes: false };
        self.call(|cluster| cluster.replace_labels(&change))
    }

    fn label(&mut self, host: &str) -> String {
        let report = self.call(|cluster| cluster.node(&node_id(host))).unwrap().report;
        report.labels.into_iter().collect()
    }

    fn constrain(&mut self, attempt: AttemptId, count: i32, text: &str) -> AllocateResponse {
        let request = SchedulingRequest {
            resource: Some(gigabytes(1)),
            count,
            tags: ["zk".to_owned()].into(),
            constraint: Some(text.parse().unwrap()),
            ..SchedulingRequest::default()
        };
        let call = AllocateRequest { scheduling_requests: vec![request], ..Default::default() };
        self.send(attempt, call).unwrap().response.clone()
    }

    fn restart_with_nodes(&mut self, config: Config) {
        self.restart(config);
        for host in Vec::from_iter(self.nodes.keys().map(|id| id.host.clone())) {
            self.register(&host);
            self.beat(&host);
        }
    }
}

fn hosts(containers: &[Container]) -> Vec<&str> {
    containers.iter().map(|container| &*container.node.host).collect()
}

#[test]
fn labels_and_attributes_outlive_a_restart_and_a_run_with_labels_off() {
    let mut rig = Rig::with(central(), &["a", "b", "c"]);
    rig.add_label("gpu");
    rig.put(&[(NodeId::new("b", 0), "gpu"), (NodeId::new("c", 0), "gpu"), (node_id("c"), "")])
        .unwrap();
    let os = NodeAttribute { key: NodeAttributeKey::named("os"), value: "bsd".into() };
    let change = AttributeChange { hosts: [("c".into(), vec![os])].into(), ..Default::default() };
    rig.call(|cluster| cluster.change_attributes(change)).unwrap();

    rig.restart_with_nodes(config());
    assert_eq!(
        (rig.label("b"), rig.call(|cluster| cluster.node_labels())),
        (String::new(), vec![])
    );
    rig.restart_with_nodes(central());
    assert_eq!(["a", "b", "c"].map(|host| rig.label(host)), ["", "gpu", ""]);
    let app = rig.submit(|submission| submission.node_label = Some("gpu".into()));
    let MasterLaunch { container, warrant, .. } = &rig.launches[0];
    assert_eq!(
        (&*container.node.host, &*warrant.container_token(container).node_label),
        ("b", "gpu")
    );
    assert_eq!(rig.report(app).master_node_label.as_deref(), Some("gpu"));
    let attempt = rig.unmanaged();
    assert_eq!(hosts(&rig.constrain(attempt, 2, "os=bsd").allocated), ["c", "c"]);
}

#[test]
fn a_change_with_a_fault_changes_nothing_and_no_change_is_told_before_it_is_stored() {
    let mut rig = Rig::with(central(), &["a", "b"]);
    let added = rig.core.handle(rig.now, |cluster| cluster.add_labels(vec![label("gpu")]));
    let listed = rig.core.handle(rig.now, |cluster| cluster.node_labels());
    assert!(added.until.is_some() && listed.until == added.until);
    rig.settle();
    let stored = rig.records.len();
    assert!(rig.put(&[(node_id("a"), "gpu"), (node_id("b"), "absent")]).is_err());
    assert!(rig.call(|cluster| cluster.add_labels(vec![label("ssd"), label("s sd")])).is_err());
    let both = BTreeSet::from(["gpu".to_owned(), "ssd".to_owned()]);
    assert!(rig.call(|cluster| cluster.remove_labels(&both)).is_err());
    assert_eq!((rig.label("a"), rig.records.len()), (String::new(), stored));
}

#[test]
fn a_node_keeps_its_containers_when_its_label_comes_and_goes() {
    let mut rig = Rig::with(central(), &["a"]);
    let attempt = rig.unmanaged();
    assert_eq!(rig.ask(attempt, 1).len(), 1);
    rig.add_label("gpu");
    rig.put(&[(node_id("a"), "gpu")]).unwrap();
    assert_eq!(rig.ask(attempt, 1), []);
    rig.call(|cluster| cluster.remove_labels(&["gpu".to_owned()].into())).unwrap();
    let news = rig.poll(attempt);
    assert_eq!((news.allocated.len(), news.completed.len()), (1, 0));
    rig.add_label("gpu");
    assert_eq!(rig.label("a"), "");
}

#[test]
fn a_nodes_own_label_holds_as_soon_as_the_cluster_has_it() {
    let mut rig = Rig::with(site(LabelSource::Distributed, ConstraintHandler::Disabled), &["a"]);
    let beat = Heartbeat { labels: Some(vec![label("gpu")]), ..rig.next_beat("a") };
    let orders = rig.call(|cluster| cluster.heartbeat(beat)).orders.clone();
    assert!(!orders.labels_accepted && orders.diagnostics.contains("no label \"gpu\""));
    rig.add_label("gpu");
    assert_eq!(rig.label("a"), "gpu");
    assert!(rig.put(&[(node_id("a"), "")]).unwrap_err().message.contains("configuration-type"));
}

#[test]
fn an_enforced_partition_has_its_applications_containers_and_no_others() {
    let mut config = central();
    config.placement.enforced_partitions.insert("gpu".into());
    let mut rig = Rig::with(config, &["a", "b"]);
    rig.add_label("gpu");
    rig.put(&[(node_id("b"), "gpu")]).unwrap();
    for (own, asked, host) in [(None, "gpu", "a"), (Some("gpu"), "", "b")] {
        let app = rig.submit(|it| (it.unmanaged, it.node_label) = (true, own.map(Into::into)));
        rig.register_master(app.attempt(1)).unwrap();
        let mut call = asking(1);
        call.asks[0].node_label = Some(asked.into());
        assert_eq!(hosts(&rig.send(app.attempt(1), call).unwrap().response.allocated), [host]);
    }
}

#[test]
fn tags_come_back_from_the_nodes_after_a_restart() {
    let mut rig = Rig::with(central(), &["a", "b"]);
    let attempt = rig.unmanaged();
    let first = rig.constrain(attempt, 1, "notin,node,zk").allocated.remove(0);
    rig.start(&first);
    rig.restart(central());
    let known = KnownContainer {
        id: first.id,
        state: ContainerState::Running,
        resource: first.resource.clone(),
        allocation_tags: first.allocation_tags.clone(),
        ..KnownContainer::default()
    };
    let registration = NodeRegistration {
        id: first.node.clone(),
        capacity: Resource::new(8192, 8),
        containers: vec![known],
        ..NodeRegistration::default()
    };
    rig.call(|cluster| cluster.register_node(registration, DEFAULT_RACK.into()));
    rig.node("a").response_id = 0;
    rig.register("b");
    rig.wait(SECOND);
    rig.register_master(attempt).unwrap();
    assert_eq!(hosts(&rig.constrain(attempt, 2, "notin,node,zk").allocated), ["b"]);
}

#[test]
fn the_processor_rejects_what_it_could_not_place_in_its_attempts() {
    let mut config = site(LabelSource::Centralized, ConstraintHandler::Processor);
    config.placement.constraint_attempts = 2;
    let mut rig = Rig::with(config, &["a"]);
    let attempt = rig.unmanaged();
    assert_eq!(rig.constrain(attempt, 3, "notin,node,zk").allocated.len(), 1);
    let rejections = [(); 4].map(|()| rig.poll(attempt).rejected);
    assert_eq!(rejections.each_ref().map(Vec::len), [0, 0, 1, 0]);
    assert_eq!(rejections[2][0].request.count, 2);
    rig.register("b");
    rig.beat("b");
    assert_eq!(rig.poll(attempt).allocated, []);
}
