//! A master in the test's own process, and what the cluster does around it.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use ironwool_client::model::{
    ApplicationId, AttemptId, Container, ExecutionType, ExitStatus, FinalStatus,
    MasterRegistration, NodeState, RefusalKind, Resource, Submission, Token, UpdateKind,
};
use ironwool_client::{
    ClusterClient, Config, ContainerRequest, Event, Events, Launch, MasterClient,
};
use ironwool_hadoop_rpc::Credentials;
use ironwool_local_cluster::LocalCluster;
use ironwool_wire::{MASTER_TOKEN_KIND, from_rpc_token};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{DEADLINE, IRONWOOL};

const SCHEDULER_ADDRESS: &str = "yarn.resourcemanager.scheduler.address";

struct Rig {
    daemons: LocalCluster,
    config: Config,
    cluster: ClusterClient,
}

impl Rig {
    async fn start(settings: &[(&str, &str)]) -> Self {
        let builder = LocalCluster::builder(IRONWOOL);
        let builder =
            settings.iter().fold(builder, |builder, (key, value)| builder.set(*key, value));
        let daemons = builder.start().await.unwrap();
        let config = Config::from_site(daemons.site()).unwrap();
        Self { cluster: ClusterClient::new(&config), config, daemons }
    }

    async fn submission(&self) -> (ApplicationId, Submission) {
        let id = self.cluster.new_application().await.unwrap().id;
        (id, Submission { id: Some(id), ..Submission::default() })
    }

    async fn unmanaged_token(&self) -> Token {
        self.cluster.submit_unmanaged(&self.submission().await.1).await.unwrap()
    }

    async fn master(&self) -> Master {
        Master::register(&self.config, self.unmanaged_token().await).await
    }

    async fn stop(self) {
        self.daemons.shutdown().await.unwrap();
    }
}

struct Master {
    client: MasterClient,
    events: Events,
}

impl Master {
    async fn register(config: &Config, token: Token) -> Self {
        let registered = MasterClient::register(config, token, MasterRegistration::default());
        let (client, events) = registered.await.unwrap();
        Self { client, events }
    }

    async fn next(&mut self) -> Event {
        timeout(DEADLINE, self.events.next()).await.expect("an event in time").unwrap()
    }

    /// Gets a container, and starts a command in it that does not end.
    async fn occupy(&mut self, request: ContainerRequest) -> Container {
        self.client.request(&request, 1).unwrap();
        let event = self.next().await;
        let Event::Allocated { container, .. } = event else { panic!("no grant: {event:?}") };
        let launch = Launch::new("sleep").arg("600").build().unwrap();
        self.client.nodes().start(&container, launch).await.unwrap();
        container
    }
}

fn small() -> ContainerRequest {
    ContainerRequest::new(Resource::new(128, 1))
}

async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let wait = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => sleep(Duration::from_millis(50)).await,
            }
        }
    };
    timeout(DEADLINE, wait).await.expect("the condition to hold in time")
}

/// Passes connections on to `target`. Each message to the sender breaks all that are open.
async fn relay_to(target: String) -> (SocketAddr, mpsc::Sender<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (cut, mut cuts)) = (listener.local_addr().unwrap(), mpsc::channel(1));
    tokio::spawn(async move {
        let mut open = JoinSet::new();
        loop {
            tokio::select! {
                Some(()) = cuts.recv() => open.shutdown().await,
                Ok((mut near, _)) = listener.accept() => {
                    let mut far = TcpStream::connect(&target).await.unwrap();
                    open.spawn(async move { copy_bidirectional(&mut near, &mut far).await });
                }
            }
        }
    });
    (address, cut)
}

#[tokio::test]
async fn a_masters_token_is_refused_if_forged_moved_to_another_application_or_outlived() {
    let rig = Rig::start(&[]).await;
    let (own, other) = (rig.unmanaged_token().await, rig.unmanaged_token().await);
    let is_refused = async |token| {
        let outcome = MasterClient::register(&rig.config, token, Default::default()).await;
        outcome.is_err_and(|error| error.refusal().is_some())
    };
    assert!(is_refused(Token { password: Default::default(), ..own.clone() }).await);
    assert!(is_refused(Token { identifier: other.identifier.clone(), ..own.clone() }).await);
    assert!(!is_refused(other).await);
    let applications = rig.cluster.applications(&Default::default()).await.unwrap();
    rig.cluster.kill(applications.iter().map(|it| it.id).min().unwrap(), None).await.unwrap();
    assert!(is_refused(own).await);
    rig.stop().await;
}

/// Tokens of every kind open an RPC connection in this one way.
#[tokio::test]
async fn the_bytes_with_which_a_token_opened_one_connection_open_no_other() {
    let rig = Rig::start(&[]).await;
    let site = rig.daemons.site();
    let scheduler = site.effective(SCHEDULER_ADDRESS).unwrap().unwrap().text().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let relayed = site.clone().with(SCHEDULER_ADDRESS, listener.local_addr().unwrap());
    let (relayed, token) = (Config::from_site(&relayed).unwrap(), rig.unmanaged_token().await);
    let mut recorded = Vec::new();
    let relay = async {
        let mut near = listener.accept().await.unwrap().0;
        let mut far = TcpStream::connect(&scheduler).await.unwrap();
        let ((mut from_near, mut to_near), (mut from_far, mut to_far)) =
            (near.split(), far.split());
        let forward = async {
            loop {
                let known = recorded.len();
                assert!(from_near.read_buf(&mut recorded).await.unwrap() > 0);
                to_far.write_all(&recorded[known..]).await.unwrap();
            }
        };
        tokio::join!(forward, tokio::io::copy(&mut from_far, &mut to_near))
    };
    tokio::select! {
        _ = relay => unreachable!("it forwards for ever"),
        _registered = Master::register(&relayed, token.clone()) => {}
    }
    assert!(!recorded.windows(token.password.0.len()).any(|bytes| bytes == token.password.0));
    let (mut again, mut answer) = (TcpStream::connect(&scheduler).await.unwrap(), Vec::new());
    again.write_all(&recorded).await.unwrap();
    let _perhaps_reset = timeout(DEADLINE, again.read_to_end(&mut answer)).await.unwrap();
    let answer = String::from_utf8_lossy(&answer);
    assert!(answer.contains("SaslException"), "{answer}");
    rig.stop().await;
}

#[tokio::test]
async fn a_master_connects_again_after_the_key_of_its_first_token_has_gone() {
    let rig = Rig::start(&[
        ("yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs", "1"),
        // A new key comes into use after one and a half times this.
        ("yarn.am.liveness-monitor.expiry-interval-ms", "12000"),
    ])
    .await;
    let site = rig.daemons.site();
    let scheduler = site.effective(SCHEDULER_ADDRESS).unwrap().unwrap().text().to_owned();
    let (relay, cut) = relay_to(scheduler).await;
    let relayed = Config::from_site(&site.clone().with(SCHEDULER_ADDRESS, relay)).unwrap();
    let first = rig.unmanaged_token().await;
    let mut master = Master::register(&relayed, first.clone()).await;

    eventually(async || {
        let again = MasterClient::register(&rig.config, first.clone(), Default::default()).await;
        (again.unwrap_err().refusal() == Some(&RefusalKind::InvalidToken)).then_some(())
    })
    .await;
    cut.send(()).await.unwrap();
    drop(cut.reserve().await);
    master.occupy(small()).await;
    master.client.finish(FinalStatus::Succeeded, "").await.unwrap();
    rig.stop().await;
}

/// The token that the master's container of this attempt has copied into `folder`.
async fn token_of(attempt: AttemptId, folder: &Path) -> Token {
    let file = folder.join(attempt.container(1).to_string());
    eventually(async || {
        let credentials = Credentials::from_bytes(&fs::read(&file).ok()?).ok()?;
        credentials.token_of_kind(MASTER_TOKEN_KIND).map(from_rpc_token)
    })
    .await
}

#[tokio::test]
async fn a_second_master_inherits_a_container_stops_it_and_hears_of_its_end() {
    let (rig, folder) = (Rig::start(&[]).await, tempfile::tempdir().unwrap());
    let script = r#"cp "$HADOOP_TOKEN_FILE_LOCATION" "$0/$CONTAINER_ID"; exec sleep 600"#;
    let (id, submission) = rig.submission().await;
    let submission = Submission {
        master: Launch::new("bash").args(["-c", script]).arg(folder.path()).build().unwrap(),
        master_resource: Some(Resource::new(128, 1)),
        keep_containers: true,
        max_attempts: 2,
        ..submission
    };
    rig.cluster.submit(&submission).await.unwrap();
    let token = token_of(id.attempt(1), folder.path()).await;
    let mut first = Master::register(&rig.config, token).await;
    let kept = first.occupy(small()).await;

    rig.cluster.fail_attempt(id.attempt(1)).await.unwrap();
    let last_event = first.next().await;
    assert!(matches!(last_event, Event::Shutdown { .. }), "{last_event:?}");
    let token = token_of(id.attempt(2), folder.path()).await;
    let mut second = Master::register(&rig.config, token).await;
    let inherited = second.client.welcome().previous_containers.clone();
    assert_eq!(Vec::from_iter(inherited.iter().map(|container| container.id)), [kept.id]);

    second.client.nodes().stop(&inherited[0]).await.unwrap();
    let status = loop {
        match second.next().await {
            Event::Completed(status) if status.id == kept.id => break status,
            Event::Completed(status) => assert_eq!(status.id, id.attempt(1).container(1)),
            other => panic!("expected a container's end, not {other:?}"),
        }
    };
    assert_eq!(status.exit_status, ExitStatus::KILLED_BY_MASTER);
    rig.stop().await;
}

#[tokio::test]
async fn a_master_hears_of_a_node_that_comes_and_goes() {
    let rig = Rig::start(&[]).await;
    let mut master = rig.master().await;
    let mut node = Command::new(IRONWOOL);
    node.arg("--conf").arg(rig.daemons.conf_dir()).arg("nodemanager").env("IRONWOOL_LOG", "off");
    let mut node = node.kill_on_drop(true).spawn().unwrap();
    let mut next_report = async || match master.next().await {
        Event::NodesUpdated(mut reports) if reports.len() == 1 => reports.remove(0),
        other => panic!("expected news of one node, not {other:?}"),
    };

    let came = next_report().await;
    assert_eq!(came.state, NodeState::Running);
    let process = Pid::from_raw(node.id().unwrap().try_into().unwrap()).unwrap();
    kill_process(process, Signal::TERM).unwrap();
    let went = next_report().await;
    assert_eq!((went.id, went.state), (came.id, NodeState::Shutdown));
    assert!(node.wait().await.unwrap().success());
    rig.stop().await;
}

#[tokio::test]
async fn an_opportunistic_container_is_promoted_on_its_node_too() {
    let rig = Rig::start(&[
        ("yarn.resourcemanager.opportunistic-container-allocation.enabled", "true"),
        ("yarn.nodemanager.opportunistic-containers-max-queue-length", "4"),
    ])
    .await;
    let mut master = rig.master().await;
    let (container, nodes) = (master.occupy(small().opportunistic()).await, master.client.nodes());
    let type_on_node = async || nodes.status(&container).await.unwrap().execution_type;
    assert_eq!([container.execution_type, type_on_node().await], [ExecutionType::Opportunistic; 2]);

    master.client.set_execution_type(container.id, ExecutionType::Guaranteed).unwrap();
    let event = master.next().await;
    let Event::Updated(update) = event else { panic!("no promotion: {event:?}") };
    assert_eq!(update.kind, UpdateKind::Promote);
    nodes.update(&update.container).await.unwrap();
    assert_eq!(type_on_node().await, ExecutionType::Guaranteed);
    rig.stop().await;
}

#[tokio::test]
async fn a_move_to_a_larger_queue_lets_a_waiting_request_through() {
    let rig = Rig::start(&[
        ("yarn.nodemanager.resource.memory-mb", "4096"),
        ("yarn.scheduler.capacity.root.queues", "default,large"),
        ("yarn.scheduler.capacity.root.default.capacity", "25"),
        ("yarn.scheduler.capacity.root.default.maximum-capacity", "25"),
        ("yarn.scheduler.capacity.root.large.capacity", "75"),
    ])
    .await;
    let mut master = rig.master().await;
    let (id, quarter) = (master.client.attempt().application, Resource::new(1024, 1));
    master.occupy(ContainerRequest::new(quarter.clone())).await;
    master.client.request(&ContainerRequest::new(quarter), 1).unwrap();

    assert!(rig.cluster.move_to_queue(id, "nowhere").await.unwrap_err().refusal().is_some());
    assert_eq!(rig.cluster.application(id).await.unwrap().queue, "root.default");
    rig.cluster.move_to_queue(id, "large").await.unwrap();
    let event = master.next().await;
    assert!(matches!(event, Event::Allocated { .. }), "{event:?}");
    assert_eq!(rig.cluster.application(id).await.unwrap().queue, "root.large");
    rig.stop().await;
}
