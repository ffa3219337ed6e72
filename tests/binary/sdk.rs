//! The SDK's example, and a tour of its calls, on our own daemons.

mod master;

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use ironwool_local_cluster::LocalCluster;
use tokio::process::Command;

const IRONWOOL: &str = env!("CARGO_BIN_EXE_ironwool");
const DEADLINE: Duration = Duration::from_secs(300);

/// Testing the workspace builds every example. Testing this package alone does not.
async fn example(name: &str) -> PathBuf {
    let path = Path::new(IRONWOOL).with_file_name("examples").join(name);
    if !path.exists() {
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--package", "ironwool-client", "--example", name]);
        build.args((!cfg!(debug_assertions)).then_some("--release"));
        assert!(build.status().await.unwrap().success(), "{name} does not build");
    }
    path
}

async fn run_on_a_cluster(name: &str, arguments: &[&str]) -> Output {
    let mut program = Command::new(example(name).await);
    let cluster = LocalCluster::builder(IRONWOOL).nodes(2).start().await.unwrap();
    program.args(arguments).env_remove("YARN_CONF_DIR").env("HADOOP_CONF_DIR", cluster.conf_dir());
    let output = tokio::time::timeout(DEADLINE, program.kill_on_drop(true).output()).await;
    cluster.shutdown().await.unwrap();
    let output = output.expect("an end before the deadline").unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

#[tokio::test]
async fn the_example_greets_each_name_from_a_container() {
    let output = run_on_a_cluster("greetings", &["alice", "{{bob}} `id` $HOME", ""]).await;
    let printed = String::from_utf8(output.stdout).unwrap();
    let mut lines = Vec::from_iter(printed.lines());
    lines.sort_unstable();
    assert_eq!(lines, ["Hello, !", "Hello, alice!", "Hello, {{bob}} `id` $HOME!"]);
}

/// The assertions are in `crates/client/probe`, which also runs against Apache's daemons.
#[tokio::test]
async fn every_group_of_the_sdks_calls_works() {
    run_on_a_cluster("sdk_probe", &["tour"]).await;
}
