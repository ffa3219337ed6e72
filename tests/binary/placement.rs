//! Labels, attributes, constraints and custom resources, as an administrator and a user meet them.

use std::collections::BTreeSet;

use ironwool_client::model::NodeState;

use crate::jobs::sandbox::{Ended, Sandbox, finish, sorted_lines};

const PRINT_NODE: &str = "echo $NM_PORT";

impl Sandbox {
    fn say(&self, words: &str, last: &str) -> Ended {
        finish(self.command(words).args((!last.is_empty()).then_some(last)))
    }

    /// The ports that the containers of a `shell` job print.
    fn ports_of(&self, flags: &str) -> Vec<String> {
        let ended = self.say(&format!("shell {flags} -shell_command"), PRINT_NODE).with_code(0);
        sorted_lines(&ended.stdout).into_iter().map(str::to_owned).collect()
    }
}

#[test]
fn a_job_with_a_label_runs_on_that_labels_node_and_another_job_does_not() {
    let queues = "-D yarn.scheduler.capacity.root";
    let sandbox = Sandbox::with_cluster(&format!(
        "--nodes 2 -D yarn.node-labels.enabled=true {queues}.accessible-node-labels.gpu.capacity=100 \
         {queues}.default.accessible-node-labels.gpu.capacity=100"
    ));
    let nodes = sandbox.ask(async |cluster| cluster.nodes(&[NodeState::Running]).await);
    let [plain, gpu] = [0, 1].map(|at| nodes[at].id.clone());
    let run = "run -n 2 --memory 128 --node-label gpu -- sh -c";
    sandbox.say(run, PRINT_NODE).with_code(1).saying("gpu");
    sandbox.say("rmadmin -addToClusterNodeLabels", "gpu, spare(exclusive=false)").with_code(0);
    sandbox.say("rmadmin -replaceLabelsOnNode", "absent=ssd").with_code(255).saying("no label ssd");
    sandbox
        .say("rmadmin -failOnUnknownNodes -replaceLabelsOnNode", &format!("{gpu}=gpu"))
        .with_code(0);
    sandbox.say("rmadmin -removeFromClusterNodeLabels", "spare").with_code(0);
    assert_eq!(sandbox.say("cluster -lnl", "").stdout, "Node Labels: <gpu:exclusivity=true>\n");

    assert_eq!(sandbox.say(run, PRINT_NODE).with_code(0).stdout, format!("{0}\n{0}\n", gpu.port));
    assert_eq!(sandbox.ports_of("-num_containers 3"), vec![plain.port.to_string(); 3]);
}

#[test]
fn a_placement_spec_keeps_containers_apart_and_follows_attributes() {
    let handler = "-D yarn.resourcemanager.placement-constraints.handler=placement-processor";
    let sandbox = Sandbox::with_cluster(&format!("--nodes 3 {handler}"));
    let apart = sandbox.ports_of("-placement_spec zk(3),NOTIN,NODE,zk");
    assert_eq!(BTreeSet::from_iter(apart).len(), 3);

    let host = sandbox.ask(async |cluster| cluster.nodes(&[]).await).remove(0).id.host;
    let on_bsd = "shell -placement_spec os=bsd -num_containers 2 -shell_command";
    sandbox.say(on_bsd, "true").with_code(2).saying("COULD_NOT_PLACE_ON_NODE");
    sandbox.say("nodeattributes -add", &format!("{host}:os=bsd,old")).with_code(0);
    sandbox.say("nodeattributes -remove", &format!("{host}:old")).with_code(0);
    sandbox.say("nodeattributes -remove", &format!("{host}:old")).with_code(255).saying("old");
    let listed = sandbox.say("nodeattributes -nodestoattributes --json", "").stdout;
    assert_eq!(listed.trim(), format!(r#"{{"{host}":{{"rm.yarn.io/os":"bsd"}}}}"#));
    sandbox.say(on_bsd, "true").with_code(0);
}

#[test]
fn one_gpu_serves_one_container_at_a_time() {
    let sandbox = Sandbox::with_cluster(
        "-D yarn.resource-types=yarn.io/gpu -D yarn.nodemanager.resource-type.yarn.io/gpu=1 \
         -D yarn.scheduler.capacity.resource-calculator=\
         org.apache.hadoop.yarn.util.resource.DominantResourceCalculator \
         -D yarn.nodemanager.resource.cpu-vcores=8",
    );
    let alone = r#"mkdir "$HERE/gpu" && sleep 0.2 && rmdir "$HERE/gpu""#;
    finish(&mut sandbox.script("-n 3 --memory 128 --resources yarn.io/gpu=1", alone)).with_code(0);
    let used = sandbox.last_application().usage.unwrap().resource_seconds;
    assert!(used.contains_key("yarn.io/gpu"), "{used:?}");
    sandbox
        .say("run --resources yarn.io/fpga=1 -- true", "")
        .with_code(1)
        .saying("no resource type");
    sandbox
        .say("shell -placement_spec a(1) -shell_command true", "")
        .with_code(2)
        .saying(".handler");
}
