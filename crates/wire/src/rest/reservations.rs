//! The bodies of the reservation resources. Apache writes all their numbers as strings.

use ironwool_model::{
    Reservation, ReservationDefinition, ReservationId, ReservationInterpreter, ReservationRequest,
    ReservedRoom, Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::invalid_field::invalid;
use super::notation::or;
use super::sizes::ResourceBody;
use super::{InvalidField, OneOrMany, SizeInfo, Text};
use crate::ReserveRequest;

/// What is sent to submit, to update and to delete. Each uses the fields that it needs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct ReservationBody {
    reservation_id: Option<Text<ReservationId>>,
    queue: Option<Text<String>>,
    reservation_definition: Option<Definition<ResourceBody>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReservationListInfo {
    #[serde(skip_serializing_if = "OneOrMany::is_empty")]
    reservations: OneOrMany<ReservationInfo>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct ReservationInfo {
    acceptance_time: Text<i64>,
    user: String,
    #[serde(skip_serializing_if = "OneOrMany::is_empty")]
    resource_allocations: OneOrMany<RoomInfo>,
    reservation_id: Text<ReservationId>,
    reservation_definition: Definition<SizeInfo>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RoomInfo {
    resource: SizeInfo,
    start_time: Text<i64>,
    end_time: Text<i64>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Definition<Size> {
    arrival: Option<Text<i64>>,
    deadline: Option<Text<i64>>,
    reservation_requests: Requests<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reservation_name: Option<Text<String>>,
    priority: Option<Text<i32>>,
    recurrence_expression: Option<Text<String>>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Requests<Size> {
    /// A place in [`ReservationInterpreter::ALL`].
    reservation_request_interpreter: Option<Text<usize>>,
    reservation_request: OneOrMany<Request<Size>>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Request<Size> {
    capability: Size,
    min_concurrency: Text<i32>,
    num_containers: Text<i32>,
    duration: Text<i64>,
}

impl TryFrom<ReservationBody> for ReserveRequest {
    type Error = InvalidField;

    fn try_from(body: ReservationBody) -> Result<Self, InvalidField> {
        Ok(Self {
            id: body.reservation_id.map(|Text(id)| id),
            queue: or(body.queue, String::new()),
            definition: body.reservation_definition.map(TryInto::try_into).transpose()?,
        })
    }
}

/// What is absent is zero, as in Apache's REST API. So the interpreter is ANY, unlike over RPC.
impl TryFrom<Definition<ResourceBody>> for ReservationDefinition {
    type Error = InvalidField;

    fn try_from(body: Definition<ResourceBody>) -> Result<Self, InvalidField> {
        let Requests { reservation_request_interpreter, reservation_request } =
            body.reservation_requests;
        let interpreter = ReservationInterpreter::ALL.get(or(reservation_request_interpreter, 0));
        let interpreter = interpreter
            .ok_or("it is not 0 (any), 1 (all), 2 (order) or 3 (order without gaps)")
            .map_err(invalid("reservation-request-interpreter"))?;
        let requests = reservation_request.0.into_iter().map(|request| {
            Ok(ReservationRequest {
                size: request.capability.try_into()?,
                containers: request.num_containers.0,
                concurrency: request.min_concurrency.0,
                duration_ms: request.duration.0,
            })
        });
        Ok(Self {
            name: body.reservation_name.map(|Text(name)| name),
            arrival: Timestamp(or(body.arrival, 0)),
            deadline: Timestamp(or(body.deadline, 0)),
            interpreter: *interpreter,
            requests: requests.collect::<Result<_, InvalidField>>()?,
            recurrence: body.recurrence_expression.map(|Text(period)| period),
            priority: Some(or(body.priority, 0)),
        })
    }
}

impl From<Vec<Reservation>> for ReservationListInfo {
    fn from(reservations: Vec<Reservation>) -> Self {
        let room = |room: ReservedRoom| RoomInfo {
            resource: (&room.resource).into(),
            start_time: Text(room.start.0),
            end_time: Text(room.end.0),
        };
        let infos = reservations.into_iter().map(|reservation| ReservationInfo {
            acceptance_time: Text(reservation.accepted.0),
            user: reservation.user,
            resource_allocations: OneOrMany(reservation.room.into_iter().map(room).collect()),
            reservation_id: Text(reservation.id),
            reservation_definition: reservation.definition.into(),
        });
        Self { reservations: OneOrMany(infos.collect()) }
    }
}

impl From<ReservationDefinition> for Definition<SizeInfo> {
    fn from(definition: ReservationDefinition) -> Self {
        let requests = definition.requests.iter().map(|request| Request {
            capability: (&request.size).into(),
            min_concurrency: Text(request.concurrency),
            num_containers: Text(request.containers),
            duration: Text(request.duration_ms),
        });
        Self {
            arrival: Some(Text(definition.arrival.0)),
            deadline: Some(Text(definition.deadline.0)),
            reservation_requests: Requests {
                reservation_request_interpreter: Some(Text(definition.interpreter as usize)),
                reservation_request: OneOrMany(requests.collect()),
            },
            reservation_name: definition.name.map(Text),
            priority: Some(Text(definition.priority.unwrap_or(0))),
            recurrence_expression: Some(Text(definition.recurrence.unwrap_or_else(|| "0".into()))),
        }
    }
}
