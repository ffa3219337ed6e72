use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use ironwool_client::model::{AttemptReport, ContainerId};
use ironwool_client::{Config, LogClient, LogStream, Site};
use serde_json::json;

use crate::in_time;
use crate::mock_scheduler::ATTEMPT;

type Parameters = Query<HashMap<String, String>>;

const ID: ContainerId = ContainerId { attempt: ATTEMPT, number: 2 };

async fn serve(routes: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

fn client() -> LogClient {
    LogClient::new(&Config::from_site(&Site::empty()).unwrap()).unwrap()
}

async fn all_of(mut log: LogStream) -> ironwool_client::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = in_time(log.chunk()).await? {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Bytes that are not text, and that mimic Apache's header.
fn content(length: usize) -> Vec<u8> {
    let lines = (0_u32..)
        .map(|line| [b"\nLogLength:1\nLogContents:\n\xff", &line.to_be_bytes()[..]].concat());
    lines.flatten().take(length).collect()
}

/// Apache's routes for a file that has the next of these lengths at each read, and whose
/// container ends just before the last.
fn apaches_node(lengths: &[usize]) -> Router {
    let lengths = Arc::new(Mutex::new(Vec::from_iter(lengths.iter().copied().rev())));
    let left = lengths.clone();
    let state = move || async move {
        let state = if left.lock().unwrap().len() > 1 { "RUNNING" } else { "DONE" };
        Json(json!({"container": {"state": state}}))
    };
    let log = move |Query(query): Parameters| async move {
        let mut lengths = lengths.lock().unwrap();
        let length = if lengths.len() > 1 { lengths.pop().unwrap() } else { lengths[0] };
        let tail = query.get("size").map_or(length, |size| size[1..].parse().unwrap());
        let header =
            format!("Container: c on n\nLogType:stdout\nLogLength:{length}\nLogContents:\n");
        [
            header.as_bytes(),
            &content(length)[length.saturating_sub(tail)..],
            b"End of LogType:stdout.\n",
        ]
        .concat()
    };
    Router::new()
        .route("/ws/v1/node/containers/{id}", get(state))
        .route("/ws/v1/node/containers/{id}/logs/stdout", get(log))
}

#[tokio::test]
async fn on_apaches_node_a_log_is_followed_exactly_however_fast_it_grows() {
    let lengths =
        [0, 10, 10, 500, 20_000, 70_000, 200_000, 500_000, 1_100_000, 1_100_001, 1_100_900];
    let node = serve(apaches_node(&lengths)).await;
    assert!(all_of(client().follow(&node, ID, "stdout", 0)).await.unwrap() == content(1_100_900));
}

#[tokio::test]
async fn on_apaches_node_a_read_starts_at_its_offset() {
    let node = format!("http://{}", serve(apaches_node(&[50_000])).await);
    for offset in [0, 1, 33_615, 33_616, 33_617, 49_999, 50_000, 60_000] {
        let read = all_of(client().read(&node, ID, "stdout", offset as u64)).await.unwrap();
        assert!(read == content(50_000)[offset.min(50_000)..], "from {offset}");
    }
}

#[tokio::test]
async fn a_stream_that_breaks_is_resumed_at_its_offset() {
    let breaks_every_1000_bytes = |Query(query): Parameters| async move {
        let offset: usize = query["offset"].parse().unwrap();
        let end = (offset + 1000).min(3500);
        let cut = stream::iter((end < 3500).then_some(())).then(|()| async {
            // Lets the server send what came before.
            tokio::task::yield_now().await;
            Err(io::Error::other("cut"))
        });
        Body::from_stream(stream::iter([Ok(content(end).split_off(offset))]).chain(cut))
    };
    let route = "/ironwool/v1/containers/{id}/logs/stdout";
    let node = serve(Router::new().route(route, get(breaks_every_1000_bytes))).await;
    assert_eq!(all_of(client().follow(&node, ID, "stdout", 7)).await.unwrap(), content(3500)[7..]);
    assert!(all_of(client().read(&node, ID, "stdout", 0)).await.is_err());
}

#[tokio::test]
async fn a_missing_log_and_a_refusal_name_the_node() {
    let forbid = || async {
        (StatusCode::FORBIDDEN, Json(json!({"RemoteException": {"message": "not bob"}})))
    };
    let node = serve(Router::new().route("/ws/v1/node/containers/{id}/logs", get(forbid))).await;
    let error = all_of(client().follow(&node, ID, "gc.log", 0)).await.unwrap_err();
    assert_eq!(error.to_string(), format!("{node} has no log \"gc.log\" of {ID}"));
    let error = client().files(&node, ID).await.unwrap_err();
    assert_eq!(error.to_string(), format!("{node} refused: HTTP 403 Forbidden: not bob"));
}

#[tokio::test]
async fn ended_containers_are_found_on_both_kinds_of_node_despite_a_broken_one() {
    let files = |Path(id): Path<String>| async move {
        let file = json!({"fileName": "stdout", "fileSize": "5"});
        let listed =
            [1, 60, 161].contains(&id.parse::<ContainerId>().unwrap().number).then_some(file);
        Json(
            json!({"containerLogsInfo": {"logAggregationType": "LOCAL", "containerLogInfo": listed}}),
        )
    };
    let apaches = Router::new()
        .route("/ws/v1/node/apps/{id}", get(|| async { Json(json!({"app": {}})) }))
        .route("/ws/v1/node/containers/{id}/logs", get(files));
    let listing = || async { Json(json!({"containers": [ATTEMPT.container(110).to_string()]})) };
    let ours = Router::new().route("/ironwool/v1/applications/{id}/containers", get(listing));
    let broken = Router::new().fallback(|| async { StatusCode::INTERNAL_SERVER_ERROR });
    let nodes = [serve(broken).await, serve(apaches).await, serve(ours).await];

    let found = client().find(&nodes, &[AttemptReport { id: ATTEMPT, ..Default::default() }]).await;
    let places = Vec::from_iter(found.containers.iter().map(|(id, node)| (id.number, node)));
    assert_eq!(places, [(1, &nodes[1]), (60, &nodes[1]), (110, &nodes[2]), (161, &nodes[1])]);
    assert_eq!(found.failures.len(), 1);
}
