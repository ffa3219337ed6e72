//! `ironwool load` against a real ResourceManager.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::cluster::Cluster;
use crate::waiting::wait_until;

const SMALL: &str = "load --nodes 30 --nodes-per-connection 7 --applications 4 --rate 200 \
    --container-seconds 0.1 --master-interval 0.05 --warm-up 0.1 --every 0.2";

#[test]
fn simulated_containers_run_to_their_ends_and_an_interrupted_load_leaves_nothing() {
    let cluster =
        Cluster::start(&[("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100")]);
    let words = format!("{SMALL} --application-seconds 1 --seconds 600 --json");
    let mut load = cluster.spawn("rm", "job.log", &Vec::from_iter(words.split_whitespace()));
    let sum = |figure: &str| -> u64 {
        let printed = cluster.read("job.log");
        let lines = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.map(|line| line[figure].as_u64().unwrap()).sum()
    };
    wait_until("ends", || sum("completions") > 100 && sum("applications_finished") > 4);
    assert!(cluster.run("node -list").1.contains("Total Nodes:30"));
    kill_process(Pid::from_child(&load.0), Signal::INT).unwrap();
    assert_eq!(load.exit_code(), Some(130));
    assert!(sum("allocations") >= sum("completions") && sum("nodes_lost") == 0);
    assert!(cluster.run("node -list").1.contains("Total Nodes:0"));
    assert!(!cluster.run("application -list").1.contains("application_"));
    assert!(cluster.run("application -list -appStates FINISHED").1.contains("IRONWOOL-LOAD"));
}

#[test]
fn a_load_ends_with_its_total_or_its_cause_and_spares_a_cluster_that_has_real_nodes() {
    let mut cluster = Cluster::start(&[]);
    let (code, printed) = cluster.run(&format!("{SMALL} --seconds 0.3"));
    assert!(code == 0 && printed.lines().last().unwrap().contains("total"), "{printed}");
    let (code, printed) = cluster.run(&format!("{SMALL} --queue nowhere"));
    assert!(code == 1 && printed.contains("nowhere"), "{printed}");
    assert!(cluster.run("node -list").1.contains("Total Nodes:0"));

    cluster.start_node(0, 1024);
    let (code, printed) = cluster.run(SMALL);
    assert!(code == 1 && printed.contains(&format!("a real node, {}", cluster.id(0))), "{printed}");
    assert!(cluster.run("node -list").1.contains("Total Nodes:1"));
}
