//! The resources under `/ws/v1/cluster/reservation`.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use ironwool_model::{Refusal, RefusalKind, Rule};
use ironwool_rm_core::Cluster;
use ironwool_web::{About, Document, JsonBody, JsonReply, Query, Table, WebError};
use ironwool_wire::rest::{Empty, ReservationBody, ReservationListInfo, Text, rooted};
use ironwool_wire::{RedefineRequest, ReservationsRequest, ReserveRequest};

use super::State;
use crate::desk::{Desk, Visit};

const NOTHING: JsonReply<Empty> = JsonReply(Empty {});

const LISTING: &[(&str, &str)] = &[
    ("queue", "The reservable queue"),
    ("reservation-id", "Only this one"),
    ("start-time", "Only those that end after this, in milliseconds since 1970"),
    ("end-time", "Only those that begin before this"),
    ("include-resource-allocations", "With true, the room that each has over time"),
];

pub(super) fn routes() -> Table<Desk> {
    let (body, nothing) = (Document::bare::<ReservationBody>, Document::bare::<Empty>);
    Table::new()
        .post("/new-reservation", Rule::Submit, new)
        .about(
            About::new("Gives an id to reserve with")
                .gives(Document::field::<String>("new-reservation", "reservation-id")),
        )
        .post("/submit", Rule::Submit, submit)
        .about(
            About::new("Reserves room").takes(body("reservation-submission-context")).status(202),
        )
        .post("/update", Rule::Modify, update)
        .about(
            About::new("Changes a reservation")
                .takes(body("reservation-update-context"))
                .gives(nothing("reservation-update-response")),
        )
        .post("/delete", Rule::Modify, delete)
        .about(
            About::new("Gives up a reservation")
                .takes(body("reservation-delete-context"))
                .gives(nothing("reservation-delete-response")),
        )
        .get("/list", Rule::Read, list)
        .about(About::new("A queue's reservations").query(LISTING).gives(Document::bare::<
            ReservationListInfo,
        >(
            "reservationListInfo"
        )))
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
