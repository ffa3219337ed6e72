//! What is left after `run` and `dev`, however they end.

use std::process::Command;

use ironwool_client::model::ApplicationState;
use ironwool_local_cluster::LocalCluster;
use ironwool_settings::RmSettings;
use rustix::process::Signal;

use super::sandbox::{Running, Sandbox, finish};
use crate::waiting::wait_until;

/// Leaves a process in a session of its own, and a folder that cannot be written to.
const UNTIDY: &str = "mkdir -p a/b; chmod 500 a; setsid sleep 600 & echo up; sleep 600";

fn start_untidy_job(sandbox: &Sandbox) -> Running {
    let mut job = Running::start(&mut sandbox.script("-n 2", UNTIDY));
    assert_eq!([job.line(), job.line()], ["up", "up"]);
    job
}

#[test]
fn a_signal_ends_a_private_run_and_leaves_no_process_or_file() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let sandbox = Sandbox::new();
        let job = start_untidy_job(&sandbox);
        let processes = job.descendants();
        assert!(processes.alive() >= 6 && sandbox.temporary_files().len() == 1);
        job.signal(signal);
        job.finish().with_code(code);
        assert_eq!((processes.alive(), sandbox.temporary_files()), (0, vec![]));
    }
}

#[test]
fn a_signal_kills_the_application_on_a_shared_cluster_even_if_nobody_reads() {
    let sandbox = Sandbox::with_cluster("");
    let mut job = Running::start(&mut sandbox.script("", "seq 3000000; await never"));
    assert_eq!(job.line(), "1");
    job.signal(Signal::INT);
    assert_eq!(job.code(), Some(130));
    assert_eq!(sandbox.last_application().state, ApplicationState::Killed);
}

#[test]
fn dev_tells_where_it_is_and_leaves_no_process_or_file() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut sandbox = Sandbox::with_cluster("--nodes 3");
        assert_eq!(sandbox.ask(async |cluster| cluster.metrics().await).active, 3);
        let web = finish(&mut sandbox.command("conf yarn.resourcemanager.webapp.address")).stdout;
        let job = start_untidy_job(&sandbox);
        let dev = sandbox.take_cluster();
        let processes = dev.descendants();
        assert!(processes.alive() >= 6);
        dev.signal(signal);
        dev.finish().with_code(0).saying(&format!("http://{web}"));
        assert_eq!((processes.alive(), sandbox.temporary_files()), (0, vec![]));
        job.signal(Signal::KILL);
    }
}

#[test]
fn after_kill_9_no_process_is_left() {
    let (private, mut shared) = (Sandbox::new(), Sandbox::with_cluster(""));
    let job = start_untidy_job(&shared);
    for victim in [start_untidy_job(&private), shared.take_cluster()] {
        let processes = victim.descendants();
        assert!(processes.alive() >= 6);
        victim.signal(Signal::KILL);
        wait_until("the end of every process", || processes.alive() == 0);
    }
    job.signal(Signal::KILL);
}

#[test]
fn a_cluster_that_cannot_start_says_why_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    finish(&mut sandbox.command("dev --nodes 0")).with_code(1).saying("from 1 to 100 nodes");
    let mut bad_value = sandbox.command("dev -D yarn.nodemanager.log.retain-seconds=long");
    finish(&mut bad_value).with_code(1).saying("yarn.nodemanager.log.retain-seconds");
    assert!(sandbox.temporary_files().is_empty());
}

#[tokio::test]
async fn the_library_gives_a_ready_cluster_and_removes_it() {
    let builder = LocalCluster::builder(env!("CARGO_BIN_EXE_ironwool")).nodes(2);
    let cluster = builder.set("yarn.nodemanager.resource.memory-mb", 2048).start().await.unwrap();
    let folder = cluster.conf_dir().parent().unwrap().to_owned();
    let config = ironwool_client::Config::from_folder(cluster.conf_dir()).unwrap();
    let nodes = ironwool_client::ClusterClient::new(&config).nodes(&[]).await.unwrap();
    assert_eq!(Vec::from_iter(nodes.iter().map(|node| node.capacity.memory_mb)), [2048, 2048]);
    cluster.shutdown().await.unwrap();
    assert!(!folder.exists());
}

#[test]
fn a_hangup_kills_the_application_except_under_nohup() {
    let sandbox = Sandbox::with_cluster("");
    let hang_up = |disposition: &str| {
        let run = sandbox.script("", "echo up; await go");
        let mut command = Command::new("env");
        command.arg(disposition).arg(run.get_program()).args(run.get_args()).env_clear();
        command.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let mut job = Running::start(&mut command);
        assert_eq!(job.line(), "up");
        job.signal(Signal::HUP);
        job
    };
    hang_up("--default-signal=HUP").finish().with_code(129);
    assert_eq!(sandbox.last_application().state, ApplicationState::Killed);
    let job = hang_up("--ignore-signal=HUP");
    sandbox.write("go", "");
    job.finish().with_code(0);
}

#[test]
fn an_empty_tmpdir_counts_as_none() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run -- printenv HADOOP_CONF_DIR");
    let ended = finish(command.env("TMPDIR", "")).with_code(0);
    assert!(ended.stdout.contains("/tmp/ironwool-"), "{}", ended.stdout);
}

#[tokio::test]
async fn a_cluster_that_cannot_outlive_its_folder_keeps_no_state_on_disk() {
    let cluster = LocalCluster::builder(env!("CARGO_BIN_EXE_ironwool")).start().await.unwrap();
    assert_eq!(RmSettings::from_site(cluster.site()).unwrap().recovery, None);
    cluster.shutdown().await.unwrap();
}

#[test]
fn a_hangup_stops_a_daemon_in_good_order() {
    let sandbox = Sandbox::with_cluster("");
    let mut command = Command::new("env");
    command.args(["--default-signal=HUP", env!("CARGO_BIN_EXE_ironwool"), "nodemanager", "--conf"]);
    let node = Running::start(command.arg(sandbox.conf_dir()));
    let metrics = || sandbox.ask(async |cluster| cluster.metrics().await);
    wait_until("the second node", || metrics().active == 2);
    node.signal(Signal::HUP);
    node.finish().with_code(0);
    assert_eq!(metrics().active, 1);
}
