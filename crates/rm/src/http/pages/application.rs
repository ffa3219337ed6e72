//! What an application's page shows beyond its row in the list: its attempts and its containers.

use std::time::SystemTime;

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_model::Timestamp;
use ironwool_rm_core::{AttemptView, Cluster, ContainerLife};
use ironwool_web::{JsonReply, WebError, parse};
use serde_json::{Value, json};

use crate::desk::Visit;
use crate::http::State;

const MAX_CONTAINERS: usize = 1000;

pub(super) async fn details(
    desk: State,
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    let found = visit.call(move |cluster, user| {
        let web = |cluster: &Cluster, node: &_| cluster.node_web_address(node).map(str::to_owned);
        let attempts = cluster.attempts(user, id)?.into_iter();
        let attempts =
            attempts.map(|it| (it.master.as_ref().and_then(|at| web(cluster, &at.node)), it));
        let (lives, known) = cluster.container_lives(user, id, MAX_CONTAINERS)?;
        let lives = Vec::from_iter(lives.into_iter().map(|life| (web(cluster, &life.node), life)));
        let report = cluster.application_view(user, id)?.report;
        Ok((report, Vec::from_iter(attempts), lives, known, cluster.may_modify(user, id)))
    });
    let (report, attempts, lives, known, may_kill) = found.await?;
    let usage = report.usage.unwrap_or_default();
    let attempts = attempts.iter().map(|(web, view)| attempt(view, web.as_deref()));
    let containers = lives.iter().map(|(web, life)| container(life, web.as_deref()));
    let ours = ["/cluster/app/", "/node/containerlogs/"];
    let url = report.original_tracking_url;
    Ok(JsonReply(json!({
        "now": Timestamp::from(SystemTime::now()).0,
        "mayKill": may_kill && desk.settings.page_actions,
        "hasPages": url != "N/A" && !ours.iter().any(|page| url.contains(page)),
        "uploads": report.log_aggregation_status.map(|status| status.name()),
        "secondsLeft": report.lifetime.map(|it| it.remaining_seconds).filter(|left| *left > 0),
        "resourceSeconds": usage.resource_seconds,
        "preempted": usage.preempted.masters.saturating_add(usage.preempted.others),
        "attempts": Vec::from_iter(attempts),
        "containers": Vec::from_iter(containers),
        "knownContainers": known,
    })))
}

/// `web` is its master's node's web server, while that node is there.
fn attempt(AttemptView { report, master, .. }: &AttemptView, web: Option<&str>) -> Value {
    json!({
        "id": report.id.to_string(),
        "number": report.id.number,
        "state": report.state.name(),
        "started": report.started.0,
        "ended": report.finished.map(|time| time.0),
        "diagnostics": report.diagnostics,
        "master": master.as_ref().map(|at| {
            json!({ "id": at.container.to_string(), "node": at.node.to_string(), "web": web })
        }),
    })
}

pub(super) fn container(life: &ContainerLife, web: Option<&str>) -> Value {
    json!({
        "id": life.id.to_string(),
        "node": life.node.to_string(),
        "web": web,
        "memoryMb": life.memory_mb,
        "vcores": life.vcores,
        "granted": life.granted.0,
        "hasStarted": life.has_started,
        "ended": life.ended.map(|time| time.0),
        "exitStatus": life.exit_status.map(|status| status.0),
        "diagnostics": life.diagnostics,
        "usedMb": life.memory.used_mb,
        "peakMb": life.memory.peak_mb,
    })
}
