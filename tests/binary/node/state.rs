//! The node's stored state, when something is wrong with it or with its folder.

use std::fs;
use std::net::TcpListener;

use ironwool_model::*;
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::rig::*;

const JOURNAL: &str = "state/ironwool-nm-state";

async fn refusal(rig: &Rig) -> String {
    let (code, log) = Daemon::start(&rig.path(""), "refused.log").exit().await;
    assert_eq!(code, Some(1), "{log}");
    log
}

fn copies_set_aside(rig: &Rig) -> usize {
    let names = rig.path("state").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().contains(".unreadable-")).count()
}

#[tokio::test]
async fn a_second_node_with_disks_of_its_own_cannot_open_the_state_of_the_first() {
    let rig = Rig::new(&[]).await;
    rig.reconfigure("@/local<", "@/other<");
    let log = refusal(&rig).await;
    assert!(
        log.contains("(yarn.nodemanager.recovery.dir): another NodeManager is using it"),
        "{log}"
    );
}

#[tokio::test]
async fn apaches_state_is_left_untouched_and_the_log_says_so() {
    let mut rig = Rig::new(&[]).await;
    rig.crash().await;
    fs::create_dir(rig.path("state/yarn-nm-state")).unwrap();
    fs::write(rig.path("state/yarn-nm-state/CURRENT"), "MANIFEST-000002\n").unwrap();
    rig.restart().await;
    assert!(
        rig.daemon.log().contains("the state of Apache's NodeManager, which is left untouched")
    );
    assert_eq!(fs::read(rig.path("state/yarn-nm-state/CURRENT")).unwrap(), b"MANIFEST-000002\n");
}

#[tokio::test]
async fn newer_formats_and_a_taken_port_stop_the_start_and_harm_no_container() {
    let mut rig = Rig::new(&[]).await;
    let tree = rig.start_tree(1).await;
    rig.crash().await;
    let record = format!("local/nmPrivate/{}.exit", id(1));
    for (file, newer, complaint) in [
        (JOURNAL, "Ironwool node state, format 2\n", "it has format 2, from a newer release"),
        (&record, r#"{"version":3}"#, "has version 3, and this release reads up to 2"),
    ] {
        let original = fs::read(rig.path(file)).unwrap();
        fs::write(rig.path(file), newer).unwrap();
        let log = refusal(&rig).await;
        assert!(log.contains(complaint), "{log}");
        fs::write(rig.path(file), original).unwrap();
    }
    let squatter = TcpListener::bind(rig.node.to_string()).unwrap();
    let log = refusal(&rig).await;
    assert!(log.contains("count on that port") && log.contains(&rig.node.to_string()), "{log}");
    drop(squatter);
    rig.restart().await;
    assert!(tree.into_iter().all(is_alive));
}

#[tokio::test]
async fn what_cannot_be_read_is_set_aside_and_costs_only_its_own_container() {
    let mut rig = Rig::new(&[]).await;
    let whole = rig.start_tree(1).await;
    rig.start(2, script("echo $$; exec sleep 600 # damaged")).await;
    rig.start(
        3,
        script(&format!("echo $$; until [ -e {:?} ]; do sleep 0.02; done", rig.path("go"))),
    )
    .await;
    let damaged = rig.lines(2, 1).await[0].parse().unwrap();
    rig.lines(3, 1).await;
    rig.crash().await;

    let mut journal = fs::read(rig.path(JOURNAL)).unwrap();
    let at = journal.windows(9).position(|bytes| bytes == b"# damaged").unwrap();
    journal[at] = b'?';
    fs::write(rig.path(JOURNAL), journal).unwrap();
    let record = rig.path(&format!("local/nmPrivate/{}.exit", id(3)));
    fs::write(rig.path("go"), "").unwrap();
    eventually("one ends", async || fs::read_to_string(&record).unwrap().contains("exit")).await;
    fs::write(record, "garbage").unwrap();
    rig.restart().await;

    for (number, why) in [(2, "could not read all of its state"), (3, "its exit record")] {
        let end = rig.end(number).await;
        assert!(end.exit_status == ExitStatus::ABORTED && end.diagnostics.contains(why), "{end:?}");
    }
    assert!(!is_alive(damaged) && whole.into_iter().all(is_alive));
    assert!(rig.daemon.log().contains("its checksum is wrong"));
    assert_eq!(copies_set_aside(&rig), 2);
}

#[tokio::test]
async fn while_writes_fail_the_node_serves_on_and_leaves_no_outdated_state() {
    let mut rig = Rig::new(&[]).await;
    let [kept, _] = [rig.start_tree(1).await, rig.start_tree(2).await];
    let limit_files = |current| {
        let limit = Rlimit { current, maximum: None };
        prlimit(Pid::from_raw(rig.daemon.pid()), Resource::Fsize, limit).unwrap();
    };
    limit_files(Some(1));
    rig.master.stop(vec![id(2)]).await.unwrap();
    assert!(!rig.path(JOURNAL).exists());
    assert_eq!(rig.end(2).await.exit_status, ExitStatus::KILLED_BY_MASTER);
    limit_files(None);
    eventually("the state is stored again", async || {
        rig.master.statuses(vec![id(1)]).await.is_ok() && rig.path(JOURNAL).exists()
    })
    .await;
    rig.crash().await;
    rig.restart().await;
    assert!(kept.into_iter().all(is_alive));
}
