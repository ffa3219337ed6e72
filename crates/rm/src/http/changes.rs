//! The requests that submit, kill and change applications, and signal their containers.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{LOCATION, WARNING};
use axum::response::IntoResponse;
use ironwool_model::{ApplicationState, RefusalKind, Submission};
use ironwool_rm_core::Cluster;
use ironwool_web::html::url_part;
use ironwool_web::{JsonBody, JsonReply, Origin, WebError, parse};
use ironwool_wire::rest::{
    NewApplicationInfo, PriorityChange, QueueChange, StateChange, SubmissionBody, Text,
    TimeoutChange, TimeoutInfo, rooted,
};

use super::State;
use super::applications::{expect_lifetime, report};
use crate::desk::Visit;

/// How much of a submission's unknown fields is named in the log and in the reply.
const MAX_IGNORED_BYTES: usize = 1000;

pub(super) async fn new_application(desk: State) -> Result<impl IntoResponse, WebError> {
    check_submissions_are_on(&desk)?;
    let new = desk.core.ask(Cluster::new_application).await?;
    Ok(JsonReply(NewApplicationInfo {
        application_id: Text(new.id),
        maximum_resource_capability: (&new.maximum_resource).into(),
    })
    .in_xml("NewApplication"))
}

pub(super) async fn submit(
    desk: State,
    visit: Visit,
    Origin(origin): Origin,
    body: JsonBody<SubmissionBody>,
) -> Result<impl IntoResponse, WebError> {
    check_submissions_are_on(&desk)?;
    let submission = Submission::try_from(body.value).map_err(WebError::bad_request)?;
    let id = submission.id.unwrap_or_default();
    visit.submit(submission).await.map_err(|refusal| match refusal.kind {
        // To Apache this is a bad request like any other.
        RefusalKind::AccessDenied => WebError::bad_request(refusal),
        _ => refusal.into(),
    })?;
    let warning = (!body.ignored.is_empty()).then(|| {
        let names = Vec::from_iter(body.ignored.iter().map(|name| url_part(name).to_string()));
        let text = format!("unknown fields were ignored: {:.MAX_IGNORED_BYTES$}", names.join(", "));
        tracing::warn!(target: "resourcemanager", "in the submission of {id}, {text}");
        [(WARNING, format!("299 - \"{text}\""))]
    });
    Ok((
        StatusCode::ACCEPTED,
        [(LOCATION, format!("{origin}/ws/v1/cluster/apps/{id}"))],
        warning,
        (),
    ))
}

fn check_submissions_are_on(desk: &State) -> Result<(), WebError> {
    let why = "Submission over REST is off (yarn.webapp.enable-rest-app-submissions)";
    if desk.settings.rest_submissions { Ok(()) } else { Err(WebError::forbidden(why)) }
}

/// A kill is over when it is answered, so the answer is never Apache's 202.
pub(super) async fn state(
    visit: Visit,
    Path(id): Path<String>,
    body: JsonBody<StateChange>,
) -> Result<impl IntoResponse, WebError> {
    let (id, StateChange { state: wanted, diagnostics }) = (parse(&id)?, body.value);
    let is_kill = wanted == ApplicationState::Killed.name();
    if is_kill {
        visit.kill(id, diagnostics).await?;
    }
    let state = report(&visit, id).await?.state;
    if !is_kill && wanted != state.name() {
        return Err(WebError::bad_request(format!("Only KILLED can be asked for, not {wanted:?}")));
    }
    Ok(JsonReply(rooted("state", Text(state))).in_xml("appstate"))
}

pub(super) async fn queue(
    visit: Visit,
    Path(id): Path<String>,
    body: JsonBody<QueueChange>,
) -> Result<impl IntoResponse, WebError> {
    let id = parse(&id)?;
    if report(&visit, id).await?.queue != body.value.queue {
        visit.move_application(id, body.value.queue).await?;
    }
    Ok(JsonReply(rooted("queue", report(&visit, id).await?.queue)).in_xml("appqueue"))
}

pub(super) async fn priority(
    visit: Visit,
    Path(id): Path<String>,
    body: JsonBody<PriorityChange>,
) -> Result<impl IntoResponse, WebError> {
    Ok(JsonReply(rooted("priority", visit.set_priority(parse(&id)?, body.value.priority.0).await?))
        .in_xml("applicationpriority"))
}

pub(super) async fn timeout(
    visit: Visit,
    Path(id): Path<String>,
    body: JsonBody<TimeoutChange>,
) -> Result<impl IntoResponse, WebError> {
    let (id, timeout) = (parse(&id)?, body.value.timeout);
    expect_lifetime(&timeout.kind)?;
    visit.set_expiry(id, Some(timeout.expiry_time)).await?;
    Ok(JsonReply(rooted("timeout", report(&visit, id).await?.lifetime.map(TimeoutInfo::from))))
}

pub(super) async fn signal(
    visit: Visit,
    Path((container, signal)): Path<(String, String)>,
) -> Result<(), WebError> {
    Ok(visit.signal(parse(&container)?, parse(&signal)?).await?)
}
