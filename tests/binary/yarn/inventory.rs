//! `node`, `queue`, `cluster` and `top`.

use ironwool_client::model::Submission;
use serde_json::json;

use super::{Cluster, each, keys};

#[test]
fn nodes_are_listed_by_state_and_shown_by_id() {
    let cluster = Cluster::start(&[]);
    let nodes = cluster.json("node -list -all");
    assert_eq!(each(&nodes, "state"), json!(["RUNNING", "RUNNING"]));
    assert_eq!(cluster.json("node -list -states lost,unhealthy"), json!([]));
    assert_eq!(
        keys(&cluster.json(&format!("node -status {}", nodes[0]["id"].as_str().unwrap()))),
        "attributes capacity containers containers_utilization health_report health_reported_ms \
         http_address id labels node_utilization rack state used"
    );
    let details = cluster.run("node -list -showDetails").succeeded();
    assert_eq!(details.matches("\tAllocated Resources : <memory:0, vCores:0>\n").count(), 2);
    cluster.run("node -status gone:1").failed(0, &[cluster.address(), "gone:1"]);
    cluster.run("node -status gone:1 --json").failed(255, &[cluster.address(), "gone:1"]);
    assert_eq!(cluster.run("cluster -lnl").succeeded(), "Node Labels: \n");
    assert_eq!(cluster.json("cluster --list-node-attributes"), json!([]));
}

#[test]
fn queues_are_listed_parents_first() {
    let cluster = Cluster::start(&[
        ("yarn.scheduler.capacity.root.queues", "team,default"),
        ("yarn.scheduler.capacity.root.default.capacity", "90"),
        ("yarn.scheduler.capacity.root.team.capacity", "10"),
        ("yarn.scheduler.capacity.root.team.queues", "etl"),
        ("yarn.scheduler.capacity.root.team.etl.capacity", "100"),
    ]);
    let paths = |parent| each(&cluster.json(&format!("queue -list {parent}")), "path").to_string();
    assert!(paths("all").contains(r#""root.team","root.team.etl""#));
    assert!(paths("root").contains("root.default") && !paths("root").contains("etl"));
    let team = cluster.json("queue -status team");
    assert_eq!(team["capacity"], 0.1);
    assert_eq!(
        keys(&team),
        "accessible_node_labels capacity current_capacity default_node_label maximum_capacity \
         maximum_parallel_applications name path state statistics weight"
    );
    cluster.run("queue -status lost").failed(255, &[cluster.address(), "lost"]);
    cluster.run("top -queues lost").failed(1, &[cluster.address(), "lost"]);
}

#[test]
fn off_a_terminal_top_prints_one_frame() {
    let cluster = Cluster::start(&[]);
    let id = cluster.launch("", Submission::default());
    let frame = cluster.run("top").succeeded();
    let lines = Vec::from_iter(frame.lines());
    assert!(lines[1].starts_with("NodeManager(s): 2 total, 2 active, "), "{frame}");
    assert!(lines.len() == 9 && lines[8].starts_with(&format!(" {id} alice ")), "{frame}");
    assert_eq!(cluster.run("top -users bob").succeeded().lines().count(), 8);
    let small = cluster.run("top -cols 8 -rows 2").succeeded();
    assert_eq!(small, "YARN top\nNodeMana\n");

    let frame = cluster.json("top -queues default");
    assert_eq!(keys(&frame), "applications nodes started_ms statistics time_ms");
    assert!(frame["started_ms"].is_i64(), "{frame}");
    assert_eq!(frame["statistics"]["allocated"]["memory-mb"], 1024);
}
