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
