//! The daemon's dealings with the ResourceManager, and the ways in which it ends.

use std::fs;

use ironwool_hadoop_rpc::{Caller, RemoteException, Server};
use ironwool_model::*;
use ironwool_wire::TrackerService;
use rustix::process::Signal;

use super::rig::*;
use super::stand_in::StandIn;

/// Answers every call with the exception of this kind.
struct Refusing(RefusalKind);

impl Refusing {
    async fn serve(kind: RefusalKind) -> Server {
        let protocol = std::sync::Arc::new(Self(kind)).into_protocol();
        Server::builder().allow_simple().protocol(protocol).bind("127.0.0.1:0").await.unwrap()
    }

    fn refuse<T>(&self) -> Result<T, RemoteException> {
        Err(ironwool_wire::exception_of(self.0.clone().because("not here")))
    }
}

impl TrackerService for Refusing {
    async fn register(
        &self,
        _: &Caller,
        _: NodeRegistration,
    ) -> Result<NodeWelcome, RemoteException> {
        self.refuse()
    }

    async fn heartbeat(&self, _: &Caller, _: Heartbeat) -> Result<NodeOrders, RemoteException> {
        self.refuse()
    }

    async fn unregister(&self, _: &Caller, _: NodeId) -> Result<(), RemoteException> {
        self.refuse()
    }
}

#[tokio::test]
async fn orders_arrive_with_the_long_poll_and_without_it() {
    for long_poll in [true, false] {
        let (rm, server) = StandIn::serve(long_poll).await;
        let rig = Rig::on(Site::new(&server.local_address().to_string(), &[]), rm, server).await;
        rig.start(1, script("echo; exec sleep 600")).await;
        rig.lines(1, 1).await;
        rig.rm.order(NodeOrders { kill: vec![id(1)], ..Default::default() });
        assert_eq!(rig.end(1).await.exit_status, ExitStatus::KILLED_BY_RESOURCE_MANAGER);
    }
}

#[tokio::test]
async fn a_lost_reply_loses_neither_its_orders_nor_later_news() {
    let rig = Rig::new(&[]).await;
    rig.start(1, script("exec sleep 600")).await;
    let beats = rig.rm.notes.borrow().heartbeats.len();
    rig.rm.notes.send_modify(|notes| notes.loses_replies = true);
    rig.rm.order(NodeOrders { kill: vec![id(1)], ..Default::default() });
    rig.rm.noted("a repeat", |notes| (notes.heartbeats.len() > beats + 1).then_some(())).await;

    rig.start(2, script("exit 5")).await;
    eventually("the second container ends", async || {
        rig.master.statuses(vec![id(2)]).await.unwrap().succeeded[0].state
            == ContainerState::Complete
    })
    .await;
    rig.rm.notes.send_modify(|notes| notes.loses_replies = false);
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::KILLED_BY_RESOURCE_MANAGER);
    assert_eq!(rig.end(2).await.exit_status, ExitStatus(5));
}

#[tokio::test]
async fn a_resync_registers_again_with_the_containers_alive() {
    let rig = Rig::new(&[]).await;
    let tree = rig.start_tree(1).await;
    rig.rm.order(NodeOrders { action: NodeAction::Resync, ..Default::default() });
    let again =
        rig.rm.noted("a second registration", |notes| notes.registrations.get(1).cloned()).await;
    assert_eq!(
        (again.containers[0].id, again.containers[0].state),
        (id(1), ContainerState::Running)
    );
    assert!(tree.into_iter().all(is_alive));
    rig.master.stop(vec![id(1)]).await.unwrap();
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::KILLED_BY_MASTER);
}

#[tokio::test]
async fn the_node_finds_the_active_resource_manager() {
    let standby = Refusing::serve(RefusalKind::Standby).await;
    let (rm, server) = StandIn::serve(true).await;
    let addresses = [&standby, &server].map(|server| server.local_address().to_string());
    let settings = [
        ("yarn.resourcemanager.ha.enabled", "true"),
        ("yarn.resourcemanager.ha.rm-ids", "one,two"),
        ("yarn.resourcemanager.hostname.one", "127.0.0.1"),
        ("yarn.resourcemanager.hostname.two", "127.0.0.1"),
        ("yarn.resourcemanager.resource-tracker.address.one", &addresses[0]),
        ("yarn.resourcemanager.resource-tracker.address.two", &addresses[1]),
    ];
    let rig = Rig::on(Site::new(&addresses[0], &settings), rm, server).await;
    assert_eq!(rig.run(1, script("true")).await.exit_status, ExitStatus::SUCCESS);
}

#[tokio::test]
async fn a_node_that_cannot_register_gives_up_and_names_the_address() {
    for (kind, wait_ms) in [(RefusalKind::Standby, "50"), (RefusalKind::General, "-1")] {
        let server = Refusing::serve(kind).await;
        let address = server.local_address().to_string();
        let site = Site::new(&address, &[("yarn.resourcemanager.connect.max-wait.ms", wait_ms)]);
        let (code, log) = Daemon::start(site.folder(), "nm.log").exit().await;
        assert_eq!(code, Some(1));
        assert!(log.lines().last().unwrap().contains(&address), "{log}");
    }
}

#[tokio::test]
async fn sigterm_and_sigint_end_and_report_the_containers_and_unregister() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut rig = Rig::new(&[]).await;
        let mut processes = rig.start_tree(1).await;
        processes.extend(rig.daemon.children("launcher"));
        send(rig.daemon.pid(), signal);
        assert_eq!(rig.daemon.exit().await.0, Some(0));
        assert!(!processes.into_iter().any(is_alive));
        assert_eq!(rig.end(1).await.exit_status, ExitStatus::ABORTED);
        assert!(rig.rm.notes.borrow().unregistered);
        assert!(!rig.application_folder().exists());
        assert_eq!(rig.lines(1, 3).await.len(), 3, "the logs stay");
    }
}

#[tokio::test]
async fn a_shutdown_order_ends_the_containers_and_the_daemon_with_its_reason() {
    let mut rig = Rig::new(&[]).await;
    let tree = rig.start_tree(1).await;
    let diagnostics = "on the exclude list".to_owned();
    rig.rm.order(NodeOrders { action: NodeAction::Shutdown, diagnostics, ..Default::default() });
    let (code, log) = rig.daemon.exit().await;
    assert!(code == Some(0) && log.contains("on the exclude list"), "{log}");
    assert!(!tree.into_iter().any(is_alive));
}

#[tokio::test]
async fn without_recovery_the_launchers_death_ends_the_daemon_and_the_containers() {
    let mut rig = Rig::new(&[("recovery.enabled", "false")]).await;
    let tree = rig.start_tree(1).await;
    send(rig.daemon.children("launcher")[0], Signal::KILL);
    let (code, log) = rig.daemon.exit().await;
    assert!(code == Some(1) && log.contains("the launcher died"), "{log}");
    assert!(rig.rm.notes.borrow().unregistered);
    eventually("the tree is dead", async || !tree.iter().copied().any(is_alive)).await;
}

#[tokio::test]
async fn without_recovery_kill_9_leaves_no_process_and_the_next_start_clears_only_its_own_files() {
    let mut rig = Rig::new(&[("recovery.enabled", "false")]).await;
    let mut processes = rig.start_tree(1).await;
    processes.extend(rig.daemon.children("launcher"));
    send(rig.daemon.pid(), Signal::KILL);
    rig.daemon.exit().await;
    eventually("all are dead", async || !processes.iter().copied().any(is_alive)).await;
    assert!(rig.application_folder().exists());

    let disks = [rig.path("local"), rig.path("logs")];
    disks.iter().for_each(|disk| fs::write(disk.join("foreign"), "").unwrap());
    let _next = Daemon::start(&rig.path(""), "next.log");
    let is_clear = |disk| fs::read_dir(disk).unwrap().count() == 1;
    eventually("the leftovers are gone", async || disks.iter().all(is_clear)).await;
    assert!(disks.iter().all(|disk| disk.join("foreign").exists()));
}

#[tokio::test]
async fn a_second_node_does_not_take_the_folders_of_the_first() {
    let rig = Rig::new(&[]).await;
    rig.run(1, script("true")).await;
    let (code, log) = Daemon::start(&rig.path(""), "second.log").exit().await;
    assert!(code == Some(1) && log.contains("yarn.nodemanager.local-dirs"), "{log}");
    assert!(rig.application_folder().exists());
}
