//! The tree of queues, in one shape for both schedulers.

use axum::response::IntoResponse;
use ironwool_model::{QueueDetail, QueueInfo, QueueQuery, QueueUser, Resource};
use ironwool_web::{JsonReply, WebError};
use serde_json::{Map, Value, json};

use super::amounts;
use crate::http::State;

pub(super) async fn tree(desk: State) -> Result<impl IntoResponse, WebError> {
    let found = desk.core.ask(|cluster| {
        let (queue, children, recursive) = ("root".to_owned(), true, true);
        let all = QueueQuery { queue, children, recursive, ..QueueQuery::default() };
        (cluster.queue_details(), cluster.queue_info(&all).unwrap_or_default())
    });
    let (detail, info) = found.await?;
    Ok(JsonReply(queue((&detail, &info))))
}

/// Only `info` has counted the applications that run and wait.
fn queue((detail, info): (&QueueDetail, &QueueInfo)) -> Value {
    let statistics = &info.statistics;
    let partitions = info.capacities.iter().map(|(label, capacities)| {
        let steady = info.fair.as_ref().filter(|_| label.is_empty()).map(|fair| &fair.steady);
        let none = Resource::ZERO;
        let own = detail.partitions.iter().find(|partition| partition.label == *label);
        let figures = json!({
            "guaranteed": amounts(steady.unwrap_or(&capacities.guaranteed)),
            "maximum": amounts(&capacities.maximum),
            "used": amounts(own.map_or(&none, |it| &it.used)),
            "wanted": amounts(own.map_or(&none, |it| &it.pending)),
        });
        (label.clone(), figures)
    });
    json!({
        "path": info.path,
        "state": info.state.name(),
        "isFair": info.fair.is_some(),
        "partitions": Map::from_iter(partitions),
        "running": statistics.running,
        "waiting": statistics.pending,
        "masters": amounts(&detail.masters),
        "mastersLimit": amounts(&detail.masters_limit),
        "largestContainer": amounts(&detail.maximum_allocation),
        "maximumApplications": Some(detail.maximum_applications).filter(|most| *most < u32::MAX),
        "users": Vec::from_iter(detail.users.iter().map(user)),
        "children": Vec::from_iter(detail.children.iter().zip(&info.children).map(queue)),
    })
}

fn user(user: &QueueUser) -> Value {
    json!({
        "name": user.name,
        "used": amounts(&user.used),
        "limit": amounts(&user.limit),
        "applications": user.applications,
    })
}
