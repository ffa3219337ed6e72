//! What a container's processes find, and how they end.

use ironwool_model::*;
use ironwool_wire::{ReinitializeRequest, SignalRequest};

use super::rig::*;

#[tokio::test]
async fn a_stop_kills_the_whole_tree_before_the_end_is_reported() {
    let rig = Rig::new(&[]).await;
    let tree = rig.start_tree(1).await;
    rig.master.stop(vec![id(1)]).await.unwrap();
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::KILLED_BY_MASTER);
    assert!(!tree.into_iter().any(is_alive));
}

#[tokio::test]
async fn what_a_command_leaves_behind_dies_with_it() {
    let rig = Rig::new(&[]).await;
    let end = rig.run(1, script("setsid sleep 600 & echo $!")).await;
    assert_eq!(end.exit_status, ExitStatus::SUCCESS);
    assert!(!is_alive(rig.lines(1, 1).await[0].parse().unwrap()));
}

#[tokio::test]
async fn a_command_finds_the_same_whether_or_not_its_script_needs_a_shell() {
    let rig = Rig::new(&[]).await;
    let show = r#"echo "$((JVM_PID - $$)) $SHLVL $- $0 $A $(ls /proc/self/fd | wc -l)"
        env | cut -d= -f1 | sort | xargs; grep THP_enabled /proc/self/status || echo"#;
    for (number, value) in [(1, r"a \$b"), (2, r"a \$b$UNSET")] {
        let mut launch = script(show);
        launch.environment.insert("A".to_owned(), value.to_owned());
        assert_eq!(rig.run(number, launch).await.exit_status, ExitStatus::SUCCESS);
    }
    let found = rig.lines(1, 3).await;
    assert_eq!(found, rig.lines(2, 3).await);
    assert_eq!(found[0], "0 1 hBc /bin/bash a $b 4");
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    assert!(own.contains(&found[2]), "huge pages are not as the node has them: {found:?}");
}

#[tokio::test]
async fn a_failure_is_explained_within_the_limit() {
    let rig = Rig::new(&[("container-diagnostics-maximum-size", "500")]).await;
    let noisy = "(seq 100000; echo last words) ><LOG_DIR>/stderr; exit 7";
    let end = rig.run(1, script(noisy)).await;
    assert_eq!(end.exit_status, ExitStatus(7));
    assert!(end.diagnostics.contains("exit code 7") && end.diagnostics.ends_with("last words"));
    assert!(end.diagnostics.len() <= 500);

    let missing = rig.run(2, script("no-such-program")).await;
    assert!(missing.diagnostics.contains("no-such-program"), "{}", missing.diagnostics);
}

#[tokio::test]
async fn a_docker_container_is_refused_by_name_and_never_runs() {
    let rig = Rig::new(&[]).await;
    let mut launch = script(&format!("touch {}", rig.path("ran").display()));
    launch.environment.insert("YARN_CONTAINER_RUNTIME_TYPE".to_owned(), "docker".to_owned());
    let end = rig.run(1, launch).await;
    assert_eq!(end.exit_status, ExitStatus(-1));
    assert!(end.diagnostics.contains("\"docker\""), "{}", end.diagnostics);
    assert!(!rig.path("ran").exists());
}

#[tokio::test]
async fn a_container_inherits_only_the_listed_variables() {
    let print = || script("echo ${NODE_SECRET-unset}");
    let closed = Rig::new(&[]).await;
    closed.start(1, print()).await;
    assert_eq!(closed.lines(1, 1).await, ["unset"]);

    let open = Rig::new(&[("env-whitelist", "PATH,NODE_SECRET")]).await;
    open.start(1, print()).await;
    assert_eq!(open.lines(1, 1).await, ["secret"]);
}

#[tokio::test]
async fn a_container_is_told_the_folder_of_the_nodes_site_files() {
    let rig = Rig::new(&[]).await;
    rig.start(1, script("echo $HADOOP_CONF_DIR/")).await;
    assert_eq!(rig.lines(1, 1).await, [rig.path("").to_str().unwrap()]);
}

#[tokio::test]
async fn a_failed_command_runs_again_in_the_same_folder() {
    let rig = Rig::new(&[]).await;
    let retry =
        RetryContext { policy: RetryPolicy::OnAllErrors, max_retries: 2, ..Default::default() };
    let count = script("rm container_tokens || exit 99; echo >>runs; exit $(wc -l <runs)");
    let end = rig.run(1, LaunchContext { retry: Some(retry), ..count }).await;
    assert_eq!(end.exit_status, ExitStatus(3));
}

#[tokio::test]
async fn a_container_is_upgraded_rolled_back_and_signalled_without_ending() {
    let rig = Rig::new(&[]).await;
    rig.start(1, script("echo old; exec sleep 600")).await;
    rig.lines(1, 1).await;
    let upgrade =
        |text| ReinitializeRequest { container: id(1), launch: script(text), auto_commit: false };

    rig.master.reinitialize(upgrade("echo new; exec sleep 600")).await.unwrap();
    rig.lines(1, 2).await;
    rig.master.rollback(id(1)).await.unwrap();
    rig.lines(1, 3).await;
    rig.master.reinitialize(upgrade("echo broken; exit 1")).await.unwrap();
    assert_eq!(rig.lines(1, 5).await, ["old", "new", "old", "broken", "old"]);
    assert!(rig.rm.notes.borrow().ends.is_empty());

    let signal = SignalRequest { container: id(1), signal: Signal::ForcefulShutdown };
    rig.master.signal(signal).await.unwrap();
    assert_eq!(rig.end(1).await.exit_status, ExitStatus(137));
}
