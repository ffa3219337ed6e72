//! A standby's web server. It says what it is, and sends every other request to the active one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::http::header::{LOCATION, REFRESH};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use ironwool_model::{Rule, Timestamp};
use ironwool_settings::{Address, RmSettings};
use ironwool_web::{JsonReply, Table};
use ironwool_wire::rest::{ClusterInfo, rooted};
use tokio::sync::watch;

use crate::seat::View;

struct Signpost {
    started: Timestamp,
    scheme: &'static str,
    peers: BTreeMap<String, Address>,
    view: watch::Receiver<View>,
}

pub(super) fn routes(settings: &RmSettings, view: watch::Receiver<View>) -> Table {
    let peers = settings.failover.as_ref().map(|failover| failover.peers.clone());
    let signpost = Signpost {
        scheme: settings.http.scheme(),
        started: SystemTime::now().into(),
        peers: peers.unwrap_or_default(),
        view,
    };
    // Load balancers tell the two parts apart by this status.
    let not_active = async || (StatusCode::METHOD_NOT_ALLOWED, "I am not Active!");
    Table::new()
        .get("/ws/v1/cluster/info", Rule::Read, info)
        .get("/isActive", Rule::Public, not_active)
        .any("/", Rule::Public, redirect)
        .any("/{*path}", Rule::Public, redirect)
        .with_state(Arc::new(signpost))
}

async fn info(State(signpost): State<Arc<Signpost>>) -> impl IntoResponse {
    let is_connected = signpost.view.borrow().reaches_zookeeper;
    let info = ClusterInfo::sole(signpost.started, "zookeeper").among_others(false, is_connected);
    JsonReply(rooted("clusterInfo", info))
}

/// Scripts look for the first words of both texts. With nobody active, the status is Apache's too.
async fn redirect(State(signpost): State<Arc<Signpost>>, uri: Uri) -> Response {
    let rival = signpost.view.borrow().rival.clone();
    let Some(active) = rival.and_then(|id| signpost.peers.get(&id)) else {
        let text = "Can not find any active RM. Try again in a moment.\n";
        return (StatusCode::TEMPORARY_REDIRECT, [(REFRESH, "5")], text).into_response();
    };
    let query = uri.query().filter(|query| !query.is_empty());
    let query = query.map(|query| format!("?{query}")).unwrap_or_default();
    let url = format!("{}://{active}{}{query}", signpost.scheme, uri.path());
    let text = format!("This is standby RM. The active one has it: {url}\n");
    (StatusCode::TEMPORARY_REDIRECT, [(LOCATION, url)], text).into_response()
}
