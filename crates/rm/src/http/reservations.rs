//! The resources under `/ws/v1/cluster/reservation`.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use ironwool_model::{Refusal, RefusalKind, Rule};
use ironwool_rm_core::Cluster;
use ironwool_web::{JsonBody, JsonReply, Query, Table, WebError};
use ironwool_wire::rest::{ReservationBody, ReservationListInfo, Text, rooted};
use ironwool_wire::{RedefineRequest, ReservationsRequest, ReserveRequest};

use super::State;
use crate::desk::{Desk, Visit};

const NOTHING: JsonReply<BTreeMap<String, ()>> = JsonReply(BTreeMap::new());

pub(super) fn routes() -> Table<Desk> {
    Table::new()
        .post("/new-reservation", Rule::Submit, new)
        .post("/submit", Rule::Submit, submit)
        .post("/update", Rule::Modify, update)
        .post("/delete", Rule::Modify, delete)
        .get("/list", Rule::Read, list)
}

async fn new(desk: State) -> Result<impl IntoResponse, WebError> {
    let id = desk.core.call(Cluster::new_reservation).await?;
    Ok(JsonReply(rooted("reservation-id", Text(id))).in_xml("new-reservation"))
}

async fn submit(visit: Visit, body: JsonBody<ReservationBody>) -> Result<StatusCode, WebError> {
    visit.reserve(request(body)?).await.map_err(refused)?;
    Ok(StatusCode::ACCEPTED)
}

async fn update(
    visit: Visit,
    body: JsonBody<ReservationBody>,
) -> Result<impl IntoResponse, WebError> {
    let ReserveRequest { id, definition, .. } = request(body)?;
    visit.update_reservation(RedefineRequest { id, definition }).await.map_err(refused)?;
    Ok(NOTHING.in_xml("reservation-update-response"))
}

async fn delete(
    visit: Visit,
    body: JsonBody<ReservationBody>,
) -> Result<impl IntoResponse, WebError> {
    visit.delete_reservation(request(body)?.id).await.map_err(refused)?;
    Ok(NOTHING.in_xml("reservation-delete-response"))
}

async fn list(visit: Visit, query: Query) -> Result<impl IntoResponse, WebError> {
    let room = query.get("include-resource-allocations");
    let request = ReservationsRequest {
        queue: query.get("queue").unwrap_or("default").to_owned(),
        id: query.get("reservation-id").unwrap_or_default().to_owned(),
        start: query.parsed("start-time")?,
        end: query.parsed("end-time")?,
        room: room.is_some_and(|word| word.eq_ignore_ascii_case("true")),
    };
    let reservations = visit.reservations(request).await.map_err(refused)?;
    Ok(JsonReply(ReservationListInfo::from(reservations)).in_xml("reservationListInfo"))
}

fn request(body: JsonBody<ReservationBody>) -> Result<ReserveRequest, WebError> {
    body.value.try_into().map_err(WebError::bad_request)
}

/// To Apache a denial is a bad request like any other. A malformed id comes as an I/O error.
fn refused(refusal: Refusal) -> WebError {
    match refusal.kind {
        RefusalKind::AccessDenied | RefusalKind::Io => WebError::bad_request(refusal),
        _ => refusal.into(),
    }
}
