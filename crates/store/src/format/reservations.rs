//! A reservation, to and from its message.

use ironwool_model::Reservation;
use ironwool_rm_core::ReservationRecord;
use ironwool_wire::Stored;
use prost::Message;

use super::Unreadable;

#[derive(Message)]
pub(super) struct StoredReservation {
    #[prost(string, tag = "1")]
    queue: String,
    /// As it is sent to a client, but with the true times of its first turn.
    #[prost(bytes, tag = "2")]
    reservation: Vec<u8>,
}

impl From<ReservationRecord> for StoredReservation {
    fn from(record: ReservationRecord) -> Self {
        Self { queue: record.queue, reservation: record.reservation.into_stored() }
    }
}

impl TryFrom<StoredReservation> for ReservationRecord {
    type Error = Unreadable;

    fn try_from(message: StoredReservation) -> Result<Self, Unreadable> {
        let reservation = Reservation::from_stored(&message.reservation);
        Ok(Self { queue: message.queue, reservation: reservation.map_err(Unreadable::damaged)? })
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::*;
    use ironwool_rm_core::Record;

    use super::*;
    use crate::format::{Change, decode, encode};

    #[test]
    fn a_reservation_comes_back_whole_and_is_forgotten_under_the_same_key() {
        let (start, end) = (Timestamp(1_000), Timestamp(5_000));
        let size = Resource::new(1024, 2).with("yarn.io/gpu", 1);
        let definition = ReservationDefinition {
            name: Some("nightly".into()),
            arrival: start,
            deadline: end,
            interpreter: ReservationInterpreter::OrderNoGap,
            requests: vec![ReservationRequest::gang(size.clone(), 1, end.since(start))],
            recurrence: Some("60000".into()),
            priority: Some(-1),
        };
        let id = ReservationId { cluster_timestamp: 17, number: 2 };
        let room = vec![ReservedRoom { start, end, resource: size }];
        let reservation =
            Reservation { id, user: "zoë".into(), accepted: start, definition, room };
        let record = ReservationRecord { queue: "root.plan".into(), reservation };
        let record = Record::Reservation(Box::new(record));
        let changes = [record.clone(), Record::ReservationForgotten(id)].map(encode);
        let [Change::Put(key, value), Change::Remove(removed)] = changes else { panic!() };
        assert_eq!((decode(&value), key), (Ok(record), removed));
        assert!(decode(&value[..value.len() - 1]).is_err());
    }
}
