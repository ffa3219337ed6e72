//! Containers, caches and uploads outlive the daemon.

use std::fs;

use ironwool_model::*;
use rustix::process::Signal;

use super::rig::*;

const OFF: (&str, &str) = ("recovery.enabled", "false");

/// Prints its pid, and exits with the code that the test puts into a file of its container's name.
fn waiter(rig: &Rig) -> LaunchContext {
    let file = rig.path("$CONTAINER_ID");
    let file = file.display();
    script(&format!(
        "echo $$; until [ -s {file} ]; do sleep 0.02; done; echo bye >&2; exit $(<{file})"
    ))
}

async fn start_waiter(rig: &Rig, number: i64) -> i32 {
    rig.start(number, waiter(rig)).await;
    rig.lines(number, 1).await[0].parse().unwrap()
}

fn release(rig: &Rig, number: i64, code: i32) {
    fs::write(rig.path(&id(number).to_string()), code.to_string()).unwrap();
}

fn parent_of(pid: i32) -> i32 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok()).unwrap()
}

async fn all_end(processes: &[i32]) {
    eventually("the processes end", async || !processes.iter().copied().any(is_alive)).await;
}

#[tokio::test]
async fn after_kill_9_the_node_is_back_on_its_ports_with_true_exits_and_starts_nothing_twice() {
    let mut rig = Rig::new(&[]).await;
    let (early, late) = (start_waiter(&rig, 1).await, start_waiter(&rig, 2).await);
    assert_eq!(rig.run(3, script("exit 43")).await.exit_status, ExitStatus(43));
    let old_helpers = [rig.daemon.children("launcher")[0], parent_of(early), parent_of(late)];
    rig.crash().await;
    release(&rig, 1, 41);
    all_end(&[early]).await;
    rig.restart().await;

    let registrations = rig.rm.notes.borrow().registrations.clone();
    let [first, second] = [0, 1].map(|at| (&registrations[at].id, registrations[at].http_port));
    assert_eq!(first, second);
    let unacknowledged = registrations[1].containers.iter().find(|known| known.id == id(3));
    assert_eq!(unacknowledged.unwrap().exit_status, ExitStatus(43));
    let end = rig.end(1).await;
    assert!(end.exit_status == ExitStatus(41) && end.diagnostics.contains("bye"), "{end:?}");
    for number in 1..=3 {
        let token =
            ironwool_wire::TokenIdentifier::sign(rig.grant(number), &super::stand_in::key(1), "");
        assert_eq!(rig.try_start(token, script("echo")).await, Err(RefusalKind::General));
    }

    rig.crash().await;
    rig.restart().await;
    assert!(is_alive(late));
    release(&rig, 2, 42);
    assert_eq!(rig.end(2).await.exit_status, ExitStatus(42));
    assert_eq!((rig.lines(1, 1).await.len(), rig.lines(2, 1).await.len()), (1, 1));
    all_end(&old_helpers).await;
    let is_empty = async || rig.path("local/nmPrivate").read_dir().unwrap().count() == 0;
    eventually("the records and sockets are gone", is_empty).await;
}

#[tokio::test]
async fn an_adopted_tree_is_killed_on_order_also_after_a_disk_has_been_added() {
    let mut rig = Rig::new(&[]).await;
    let trees = [rig.start_tree(1).await, rig.start_tree(2).await];
    rig.crash().await;
    rig.reconfigure("@/local<", "@/local,@/local2<");
    rig.restart().await;
    assert!(trees.concat().into_iter().all(is_alive));
    rig.master.stop(vec![id(1)]).await.unwrap();
    rig.rm.order(NodeOrders { kill: vec![id(2)], ..Default::default() });
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::KILLED_BY_MASTER);
    assert_eq!(rig.end(2).await.exit_status, ExitStatus::KILLED_BY_RESOURCE_MANAGER);
    assert!(!trees.concat().into_iter().any(is_alive));
}

#[tokio::test]
async fn containers_outlive_the_launchers_death_and_a_supervised_stop() {
    let mut rig = Rig::new(&[("recovery.supervised", "true")]).await;
    let tree = rig.start_tree(1).await;
    send(rig.daemon.children("launcher")[0], Signal::KILL);
    let (code, log) = rig.daemon.exit().await;
    assert!(code == Some(1) && log.contains("the launcher died"), "{log}");
    rig.restart().await;
    send(rig.daemon.pid(), Signal::TERM);
    assert_eq!(rig.daemon.exit().await.0, Some(0));
    rig.restart().await;
    assert!(tree.iter().copied().all(is_alive) && !rig.rm.notes.borrow().unregistered);

    // Nothing is going to bring back a node that is turned away.
    rig.rm.order(NodeOrders { action: NodeAction::Shutdown, ..Default::default() });
    rig.daemon.exit().await;
    assert!(!tree.into_iter().any(is_alive));
}

#[tokio::test]
async fn an_application_can_come_back_to_a_node_that_was_shut_down() {
    let mut rig = Rig::new(&[]).await;
    rig.start_tree(1).await;
    send(rig.daemon.pid(), Signal::TERM);
    rig.daemon.exit().await;
    rig.restart().await;
    assert_eq!(rig.run(2, script("exit 5")).await.exit_status, ExitStatus(5));
    assert_eq!(rig.lines(1, 3).await.len(), 3, "the logs stay");
}

#[tokio::test]
async fn a_tree_whose_supervisor_and_launcher_are_killed_together_is_killed_all_the_same() {
    for settings in [&[][..], &[OFF]] {
        let mut rig = Rig::new(settings).await;
        let tree = rig.start_tree(1).await;
        let launcher = rig.daemon.children("launcher")[0];
        let supervisor =
            tree.iter().map(|pid| parent_of(*pid)).find(|it| parent_of(*it) == launcher);
        send(launcher, Signal::STOP);
        send(supervisor.unwrap(), Signal::KILL);
        send(launcher, Signal::KILL);
        rig.daemon.exit().await;
        if settings.is_empty() {
            rig.restart().await;
            assert_eq!(rig.end(1).await.exit_status, ExitStatus::ABORTED);
        }
        assert!(!tree.into_iter().any(is_alive));
    }
}

#[tokio::test]
async fn a_start_that_cannot_adopt_a_container_kills_it() {
    let changes: [fn(&Rig); 3] = [
        |rig| rig.reconfigure("<value>true<", "<value>false<"),
        |rig| fs::remove_dir_all(rig.path("state")).unwrap(),
        |rig| rig.reconfigure("@/local<", "@/other<"),
    ];
    for change in changes {
        let mut rig = Rig::new(&[("recovery.enabled", "true")]).await;
        let tree = rig.start_tree(1).await;
        rig.crash().await;
        change(&rig);
        rig.restart().await;
        assert!(!tree.into_iter().any(is_alive));
        assert!(rig.daemon.log().contains(&format!("killed {}", id(1))));
    }
}

#[tokio::test]
async fn cached_files_and_what_containers_left_stay_and_all_else_is_cleared_away() {
    let mut rig = Rig::new(&[]).await;
    let source = rig.path("data");
    fs::write(&source, "content\n").unwrap();
    let files = [("user", Visibility::Private), ("own", Visibility::Application)];
    let local_resources = files.map(|(name, who)| (name.to_owned(), resource(&source, who))).into();
    let launch = LaunchContext { local_resources, ..script("cat user own | tee -a ../output") };
    rig.run(1, launch.clone()).await;
    rig.crash().await;

    fs::remove_file(source).unwrap();
    let leftovers = [
        rig.path("local/usercache/alice/filecache/7_tmp"),
        rig.path("local/usercache/alice/appcache/application_1_0009"),
        rig.application_folder().join(id(9).to_string()),
        rig.path("logs/application_1_0009"),
    ];
    leftovers.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    rig.restart().await;
    assert_eq!(rig.run(2, launch).await.exit_status, ExitStatus::SUCCESS);
    let output = fs::read_to_string(rig.application_folder().join("output")).unwrap();
    assert_eq!(output, "content\n".repeat(4));
    assert!(!leftovers.iter().any(|folder| folder.exists()));
}

#[tokio::test]
async fn a_run_without_recovery_makes_the_stored_cache_void() {
    let mut rig = Rig::new(&[("recovery.enabled", "true")]).await;
    let reader = |rig: &Rig, name: &str| {
        let source = rig.path(name).join("data");
        if fs::create_dir(rig.path(name)).is_ok() {
            fs::write(&source, format!("{name}\n")).unwrap();
        }
        let file = ("data".to_owned(), resource(&source, Visibility::Private));
        LaunchContext { local_resources: [file].into(), ..script("cat data") }
    };
    rig.run(1, reader(&rig, "one")).await;
    for (number, name, old, new) in [(2, "two", "true", "false"), (3, "one", "false", "true")] {
        rig.crash().await;
        rig.reconfigure(&format!("<value>{old}<"), &format!("<value>{new}<"));
        rig.restart().await;
        rig.run(number, reader(&rig, name)).await;
        assert_eq!(rig.lines(number, 1).await, [name]);
    }
}

#[tokio::test]
async fn an_upload_that_has_failed_goes_up_after_a_restart_and_is_reported() {
    let settings = [
        ("yarn.log-aggregation-enable", "true"),
        ("remote-app-log-dir", "file://@/blocked/archive"),
    ];
    let mut rig = Rig::new(&settings).await;
    fs::write(rig.path("blocked"), "").unwrap();
    rig.run(1, script("echo text")).await;
    rig.rm.order(NodeOrders { finished_applications: vec![APPLICATION], ..Default::default() });
    let reported = async |rig: &Rig, status| {
        let find = |notes: &super::stand_in::Notes| {
            let mut reports = notes.heartbeats.iter().flat_map(|beat| &beat.log_reports);
            reports.any(|report| report.status == status).then_some(())
        };
        rig.rm.noted("a report", find).await;
    };
    reported(&rig, LogAggregationStatus::RunningWithFailure).await;
    rig.crash().await;
    fs::remove_file(rig.path("blocked")).unwrap();
    rig.restart().await;
    reported(&rig, LogAggregationStatus::Succeeded).await;
    let archived = rig.path(&format!("blocked/archive/alice/bucket-logs-tfile/0001/{APPLICATION}"));
    assert_eq!(archived.read_dir().unwrap().count(), 1);
    eventually("logs and notes go", async || rig.path("logs").read_dir().unwrap().count() == 0)
        .await;
}
