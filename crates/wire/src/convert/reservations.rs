//! Reservations, and their calls.

use ironwool_model::{
    Reservation, ReservationDefinition, ReservationId, ReservationInterpreter, ReservationRequest,
    ReservedRoom,
};

use super::resources::spelled_out;
use super::{Decoded, Wire, calls, enumeration, message, put, take, wrapped_calls};
use crate::{RedefineRequest, ReservationsRequest, ReserveRequest, pb};

calls! {
    ReserveRequest = pb::ReserveRequest,
    RedefineRequest = pb::RedefineRequest,
    ReservationsRequest = pb::ReservationsRequest,
}

wrapped_calls! {
    Option<ReservationId> = pb::AboutReservation { id: optional },
    Vec<Reservation> = pb::ReservationsReply { reservations: each },
}

message!(
    ReserveRequest = pb::ReserveRequest { id: optional, queue: defaulted, definition: optional }
);

message!(RedefineRequest = pb::RedefineRequest { id: optional, definition: optional });

message!(ReservationsRequest = pb::ReservationsRequest {
    queue: defaulted,
    id as reservation_id: defaulted,
    start: optional,
    end: optional,
    room as allocations: defaulted,
});

message!(Reservation = pb::Reservation {
    id: required,
    user: defaulted,
    accepted as acceptance_time: defaulted,
    definition: required,
    room as allocations: each,
});

message!(
    ReservedRoom = pb::ReservedRoom { start: defaulted, end: defaulted, resource: or_default }
);

impl Wire<pb::ReservationRequest> for ReservationRequest {
    fn encode(self) -> pb::ReservationRequest {
        pb::ReservationRequest {
            capability: Some(spelled_out(self.size)),
            containers: put!(self.containers => defaulted),
            concurrency: put!(self.concurrency => defaulted),
            duration: put!(self.duration_ms => defaulted),
        }
    }

    fn decode(wire: pb::ReservationRequest) -> Decoded<Self> {
        Ok(Self {
            size: take!(wire.capability: or_default),
            containers: take!(wire.containers: defaulted in pb::ReservationRequest),
            concurrency: take!(wire.concurrency: defaulted in pb::ReservationRequest),
            duration_ms: take!(wire.duration: defaulted in pb::ReservationRequest),
        })
    }
}

enumeration!(ReservationInterpreter = pb::Interpreter { Any, All, Order, OrderNoGap });

impl Wire<pb::ReservationDefinition> for ReservationDefinition {
    fn encode(self) -> pb::ReservationDefinition {
        pb::ReservationDefinition {
            name: self.name,
            arrival: put!(self.arrival => unless_empty),
            deadline: put!(self.deadline => unless_empty),
            requests: Some(pb::ReservationRequests {
                interpreter: put!(self.interpreter => defaulted),
                resources: put!(self.requests => each),
            }),
            recurrence: self.recurrence,
            priority: put!(self.priority => optional),
        }
    }

    fn decode(wire: pb::ReservationDefinition) -> Decoded<Self> {
        let requests = wire.requests.unwrap_or_default();
        Ok(Self {
            name: wire.name,
            arrival: take!(wire.arrival: or_default),
            deadline: take!(wire.deadline: or_default),
            interpreter: take!(requests.interpreter: defaulted in pb::ReservationRequests),
            requests: take!(requests.resources: each),
            recurrence: wire.recurrence,
            priority: take!(wire.priority: optional),
        })
    }
}
