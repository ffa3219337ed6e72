//! The resources that report an application's attempts and their containers.

use std::time::SystemTime;

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_model::{ApplicationId, AttemptId, ContainerId};
use ironwool_web::{JsonReply, WebError, parse};
use ironwool_wire::rest::{
    AttemptDetails, AttemptInfo, ContainerInfo, ContainersInfo, OneOrMany, listed,
};

use super::applications::{master_location, report};
use crate::desk::Visit;

pub(super) async fn list(
    desk: super::State,
    visit: Visit,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    let owner = report(&visit, id).await?.user;
    let attempts = visit.call(move |cluster, user| cluster.attempts(user, id)).await?;
    let infos = attempts.into_iter().map(|view| {
        let master = view.master.map(|at| master_location(at, &owner, desk.settings.http.scheme()));
        AttemptInfo::new(&view.report, master, &view.blacklist, &view.avoided_hosts)
    });
    Ok(JsonReply(listed("appAttempts", "appAttempt", infos.collect())))
}

pub(super) async fn one(
    visit: Visit,
    Path((id, attempt)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let attempt = attempt_of(&id, &attempt)?;
    let view = visit.call(move |cluster, user| cluster.attempt(user, attempt)).await?;
    Ok(JsonReply(AttemptDetails::from(view.report)).in_xml("appAttempt"))
}

pub(super) async fn containers(
    visit: Visit,
    Path((id, attempt)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let attempt = attempt_of(&id, &attempt)?;
    let reports = visit.call(move |cluster, user| cluster.containers(user, attempt)).await?;
    let now = SystemTime::now().into();
    let infos = reports.into_iter().map(|report| ContainerInfo::new(report, now));
    Ok(JsonReply(ContainersInfo { container: OneOrMany(infos.collect()) }).in_xml("containers"))
}

pub(super) async fn container(
    visit: Visit,
    Path((id, attempt, container)): Path<(String, String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let (attempt, container) = (attempt_of(&id, &attempt)?, parse::<ContainerId>(&container)?);
    // An attempt may have inherited the container, so only the application must match.
    if container.application() != attempt.application {
        return Err(WebError::not_found(format!("{container} does not belong to {id}")));
    }
    let report = visit.call(move |cluster, user| cluster.container(user, container)).await?;
    Ok(JsonReply(ContainerInfo::new(report, SystemTime::now().into())).in_xml("container"))
}

fn attempt_of(application: &str, attempt: &str) -> Result<AttemptId, WebError> {
    let (application, attempt): (ApplicationId, AttemptId) = (parse(application)?, parse(attempt)?);
    if attempt.application != application {
        return Err(WebError::not_found(format!("{attempt} does not belong to {application}")));
    }
    Ok(attempt)
}
