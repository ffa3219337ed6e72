//! The resources that report applications.

use std::collections::BTreeSet;
use std::time::SystemTime;

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_model::{
    ApplicationId, ApplicationReport, ApplicationState, ResourceUsage, Timestamp,
};
use ironwool_rm_core::{ApplicationView, MasterPlace};
use ironwool_web::html::url_part;
use ironwool_web::{JsonReply, Query, WebError, parse};
use ironwool_wire::rest::{
    AppInfo, ExplanationInfo, LIFETIME, MasterLocation, StatisticsItem, Text, TimeoutInfo,
    TimeoutsInfo, listed, rooted,
};

use super::State;
use super::filter::{Fields, states};
use super::own::count_by_state;
use crate::desk::Visit;

/// How many of an application's unmet requests are shown.
const MAX_REQUESTS: usize = 1000;

pub(super) async fn one(
    desk: State,
    visit: Visit,
    query: Query,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let (id, fields) = (parse(&id)?, Fields::new(&query)?);
    let found = visit.call(move |cluster, user| {
        let view = cluster.application_view(user, id)?;
        Ok((fields.demand(cluster, &view, MAX_REQUESTS), view, cluster.timestamp()))
    });
    let (demand, view, cluster_id) = found.await?;
    Ok(JsonReply(rooted(
        "app",
        fields.apply(app_info(view, cluster_id, desk.settings.http.scheme()), demand),
    )))
}

pub(super) async fn why(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    let explanation = visit.call(move |cluster, user| cluster.explain(user, id)).await?;
    Ok(JsonReply(rooted("why", ExplanationInfo::from(explanation))))
}

pub(super) fn app_info(view: ApplicationView, cluster_id: i64, scheme: &str) -> AppInfo {
    let ApplicationView { report, may_view, master, .. } = view;
    let master = master.filter(|_| may_view).map(|at| master_location(at, &report.user, scheme));
    let report = if may_view { report } else { for_strangers(report) };
    AppInfo::new(report, master, cluster_id, SystemTime::now().into())
}

/// Apache withholds an application's times, its master's address, and what it holds now.
fn for_strangers(report: ApplicationReport) -> ApplicationReport {
    let usage = report.usage.map(|usage| ResourceUsage {
        resource_seconds: usage.resource_seconds,
        preempted_resource_seconds: usage.preempted_resource_seconds,
        ..ResourceUsage::default()
    });
    ApplicationReport {
        started: Timestamp(0),
        launched: None,
        finished: None,
        rpc_port: -1,
        log_aggregation_status: None,
        usage,
        ..report
    }
}

pub(super) fn master_location(place: MasterPlace, owner: &str, scheme: &str) -> MasterLocation {
    let MasterPlace { container, node, node_http_address } = place;
    let log_url = format!(
        "{scheme}://{node_http_address}/node/containerlogs/{container}/{}",
        url_part(owner)
    );
    MasterLocation { container, node, node_http_address, log_url }
}

/// The whole report, whoever asks. Callers pass on only what anybody may know.
pub(super) async fn report(
    visit: &Visit,
    id: ApplicationId,
) -> Result<ApplicationReport, WebError> {
    Ok(visit.call(move |cluster, user| cluster.application_view(user, id)).await?.report)
}

pub(super) async fn state(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    Ok(JsonReply(rooted("state", Text(report(&visit, parse(&id)?).await?.state)))
        .in_xml("appstate"))
}

pub(super) async fn queue(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    Ok(JsonReply(rooted("queue", report(&visit, parse(&id)?).await?.queue)).in_xml("appqueue"))
}

pub(super) async fn priority(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    Ok(JsonReply(rooted("priority", report(&visit, parse(&id)?).await?.priority))
        .in_xml("applicationpriority"))
}

pub(super) async fn timeouts(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let lifetime = report(&visit, parse(&id)?).await?.lifetime;
    Ok(JsonReply(rooted("timeouts", lifetime.map(TimeoutsInfo::from))))
}

pub(super) async fn timeout(
    visit: Visit,
    Path((id, kind)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    expect_lifetime(&kind)?;
    let lifetime = report(&visit, parse(&id)?).await?.lifetime;
    Ok(JsonReply(rooted("timeout", lifetime.map(TimeoutInfo::from))))
}

pub(super) fn expect_lifetime(kind: &str) -> Result<(), WebError> {
    match kind.trim().eq_ignore_ascii_case(LIFETIME) {
        true => Ok(()),
        false => Err(WebError::bad_request(format!("The type must be {LIFETIME}, not {kind:?}"))),
    }
}

/// Counts the applications of one type, or of all, in each state.
pub(super) async fn statistics(
    desk: State,
    visit: Visit,
    query: Query,
) -> Result<impl IntoResponse, WebError> {
    let mut types = BTreeSet::from_iter(query.items("applicationTypes").map(str::to_lowercase));
    if types.len() > 1 {
        return Err(WebError::bad_request("At most one of applicationTypes may be given"));
    }
    let application_type = types.pop_first().filter(|kind| kind != "*");
    let mut states = states(query.items("states"))?;
    if states.is_empty() {
        states.extend(ApplicationState::ALL);
    }
    let counts = count_by_state(&desk, &visit, application_type.clone()).await?;
    let items = states.into_iter().map(|state| StatisticsItem {
        state: Text(state),
        application_type: application_type.as_deref().unwrap_or("*").to_owned(),
        count: counts.get(&state).copied().unwrap_or(0),
    });
    Ok(JsonReply(listed("appStatInfo", "statItem", items.collect())))
}
