//! The nodes, with their load and their health.

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_model::{NodeId, NodeState};
use ironwool_rm_core::NodeView;
use ironwool_web::{JsonReply, Query, WebError, parse};
use serde_json::{Value, json};

use super::amounts;
use super::application::container;
use crate::desk::Visit;
use crate::http::State;

/// Those in `states`, or all, and how many are in good order.
pub(super) async fn all(desk: State, query: Query) -> Result<impl IntoResponse, WebError> {
    let states = query.items("states").map(parse).collect::<Result<Vec<NodeState>, _>>()?;
    let found =
        desk.core.ask(move |cluster| (cluster.nodes(&states), cluster.cluster_metrics().active));
    let (nodes, running) = found.await?;
    Ok(JsonReply(json!({ "nodes": Vec::from_iter(nodes.iter().map(node)), "running": running })))
}

pub(super) async fn one(
    visit: Visit,
    Path(text): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id: NodeId = parse(&text)?;
    let found = visit.call(move |cluster, user| {
        let web = cluster.node_web_address(&id).map(str::to_owned);
        Ok(cluster.node(&id).map(|view| (view, web, cluster.containers_on(user, &id))))
    });
    let absent = || WebError::not_found(format!("There is no node {text}"));
    let (view, web, containers) = found.await?.ok_or_else(absent)?;
    let containers = containers.iter().map(|(life, [user, name])| {
        json!({ "container": container(life, web.as_deref()), "user": user, "name": name })
    });
    let attributes = view
        .report
        .attributes
        .iter()
        .map(|attribute| format!("{}={}", attribute.key, attribute.value));
    Ok(JsonReply(json!({
        "node": node(&view),
        "web": web,
        "version": view.version,
        "attributes": Vec::from_iter(attributes),
        "containers": Vec::from_iter(containers),
    })))
}

fn node(NodeView { report, .. }: &NodeView) -> Value {
    json!({
        "id": report.id.to_string(),
        "rack": report.rack,
        "state": report.state.name(),
        "labels": report.labels,
        "capacity": amounts(&report.capacity),
        "granted": amounts(&report.used),
        "measuredMb": report.containers_utilization.map(|used| used.physical_memory_mb),
        "measuredCores": report.containers_utilization.map(|used| used.cores),
        "containers": report.containers,
        "health": report.health_report,
        "healthChecked": report.health_reported.0,
        "drainSeconds": report.decommissioning_timeout_seconds,
    })
}
