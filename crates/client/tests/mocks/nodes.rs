use std::sync::Arc;

use ironwool_client::{Config, ContainerRequest, Event, MasterClient};
use ironwool_hadoop_rpc::Server;
use ironwool_model::*;
use ironwool_wire::{ContainerService, TokenIdentifier};

use crate::mock_node::MockNode;
use crate::mock_scheduler::{ATTEMPT, MockScheduler, container, master_token};
use crate::{in_time, site_of};

struct Granted {
    rm: Arc<MockScheduler>,
    master: MasterClient,
    container: Container,
    node_server: Server,
    _rm_server: Server,
}

/// A master that has been granted one container on a mock node.
async fn granted(starts_until_ready: u32, max_wait_ms: u32) -> Granted {
    let node = MockNode { starts_until_ready: starts_until_ready.into(), ..Default::default() };
    granted_on(node.into(), max_wait_ms).await
}

async fn serve(node: Arc<MockNode>, address: &str) -> Server {
    let server = Server::builder().allow_tokens(node.clone()).protocol(node.into_protocol());
    server.bind(address).await.unwrap()
}

async fn granted_on(node: Arc<MockNode>, max_wait_ms: u32) -> Granted {
    let node_server = serve(node, "127.0.0.1:0").await;
    let node = NodeId::new("127.0.0.1", node_server.local_address().port());

    let rm = Arc::new(MockScheduler::default());
    let rm_server = rm.serve(true).await;
    let site =
        site_of(&[&rm_server]).with("yarn.client.nodemanager-connect.max-wait-ms", max_wait_ms);
    let config = Config::from_site(&site).unwrap();
    let registered = MasterClient::register(&config, master_token(0), Default::default()).await;
    let (master, mut events) = registered.unwrap();
    master.request(&ContainerRequest::new(Resource::new(128, 1)), 1).unwrap();

    let key = MasterKey::default();
    let grant = ContainerTokenIdentifier {
        container: ATTEMPT.container(5),
        node: node.clone(),
        ..Default::default()
    };
    let (token, ask) = (Some(grant.sign(&key, "")), rm.hears_ask(1).await);
    let allocated = vec![Container { node: node.clone(), token, ..container(5, ask) }];
    let node_tokens =
        vec![NodeToken { node, token: NodeTokenIdentifier::default().sign(&key, "") }];
    rm.tell(AllocateResponse { allocated, node_tokens, ..Default::default() });
    let Some(Event::Allocated { container, .. }) = in_time(events.next()).await else {
        panic!("no grant")
    };
    Granted { rm, master, container, node_server, _rm_server: rm_server }
}

#[tokio::test]
async fn a_start_waits_for_a_node_that_is_not_ready() {
    let it = granted(3, 60_000).await;
    let services = it.master.nodes().start(&it.container, LaunchContext::default()).await.unwrap();
    assert_eq!(services["shuffle"], "port");
}

#[tokio::test]
async fn a_start_whose_reply_is_lost_has_succeeded_if_the_restarted_node_knows_the_container() {
    for (status, has_started) in [("", true), ("it has ended", true), ("it is not known", false)] {
        let first =
            Arc::new(MockNode { swallows_starts: Some(Default::default()), ..Default::default() });
        let it = granted_on(first.clone(), 60_000).await;
        let (nodes, container) = (it.master.nodes(), it.container.clone());
        let start = tokio::spawn(async move { nodes.start(&container, Default::default()).await });
        in_time(first.swallows_starts.as_ref().unwrap().notified()).await;
        it.node_server.shutdown().await;
        let next = MockNode { refuses_starts: Some(status), ..Default::default() };
        let _server = serve(next.into(), &it.container.node.to_string()).await;
        assert_eq!(in_time(start).await.unwrap().is_ok(), has_started, "{status}");
    }
}

#[tokio::test]
async fn the_wait_for_a_node_is_bounded() {
    let it = granted(u32::MAX, 100).await;
    let error = in_time(it.master.nodes().start(&it.container, LaunchContext::default())).await;
    assert_eq!(error.unwrap_err().refusal(), Some(&RefusalKind::NodeNotReady));
}

#[tokio::test]
async fn a_refusal_for_one_container_is_an_error_that_names_the_node() {
    let it = granted(0, 60_000).await;
    let error = it.master.nodes().stop(&it.container).await.unwrap_err();
    assert_eq!(error.to_string(), format!("{} refused: not on this node", it.container.node));
}

#[tokio::test]
async fn a_call_that_hangs_holds_up_neither_the_master_nor_other_calls() {
    let it = granted(0, 60_000).await;
    let (nodes, container) = (it.master.nodes(), it.container.clone());
    let hanging = tokio::spawn(async move { nodes.status(&container).await });
    in_time(it.master.nodes().start(&it.container, LaunchContext::default())).await.unwrap();
    it.master.release(it.container.id);
    it.rm.hears("the release", |request| !request.releases.is_empty()).await;
    assert!(!hanging.is_finished());
}

/// Checked by the compiler: a user can give any of these calls to `tokio::spawn`.
#[tokio::test]
async fn calls_can_move_to_other_tasks() {
    fn is_send(_: impl Future + Send) {}
    let it = granted(0, 60_000).await;
    let config = Config::from_site(&ironwool_client::Site::empty()).unwrap();
    let (cluster, logs) = (
        ironwool_client::ClusterClient::new(&config),
        ironwool_client::LogClient::new(&config).unwrap(),
    );
    is_send(cluster.submit_unmanaged(&Submission::default()));
    is_send(cluster.kill(ATTEMPT.application, None));
    is_send(cluster.containers(ATTEMPT));
    is_send(logs.find(&[], &[]));
    is_send(logs.follow("", it.container.id, "", 0).chunk());
    is_send(it.master.finish(FinalStatus::Succeeded, ""));
    is_send(it.master.nodes().start(&it.container, LaunchContext::default()));
}
