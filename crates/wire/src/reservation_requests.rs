//! The requests about reservations. What a client leaves out is refused by the ResourceManager, as
//! by Apache's, and not while the message is read.

use ironwool_model::{
    Refusal, RefusalKind, ReservationDefinition, ReservationId, ReservationQuery, Timestamp,
};

/// Make a reservation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReserveRequest {
    /// Its id.
    pub id: Option<ReservationId>,
    /// A reservable queue's name or path.
    pub queue: String,
    /// What it needs.
    pub definition: Option<ReservationDefinition>,
}

/// Give a reservation another definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RedefineRequest {
    /// The reservation.
    pub id: Option<ReservationId>,
    /// What it needs now.
    pub definition: Option<ReservationDefinition>,
}

/// A [`ReservationQuery`] as a client spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReservationsRequest {
    /// A reservable queue's name or path.
    pub queue: String,
    /// A reservation's id, or empty for all.
    pub id: String,
    /// Not positive for no bound.
    pub start: Option<i64>,
    /// Negative for no bound.
    pub end: Option<i64>,
    /// Include the room that each was given.
    pub room: bool,
}

impl From<ReservationQuery> for ReservationsRequest {
    fn from(query: ReservationQuery) -> Self {
        Self {
            queue: query.queue,
            id: query.id.map(|id| id.to_string()).unwrap_or_default(),
            start: query.from.map(|time| time.0),
            end: query.until.map(|time| time.0.max(0)),
            room: query.room,
        }
    }
}

impl TryFrom<ReservationsRequest> for ReservationQuery {
    type Error = Refusal;

    fn try_from(request: ReservationsRequest) -> Result<Self, Refusal> {
        let id = (!request.id.is_empty()).then(|| request.id.parse::<ReservationId>());
        Ok(Self {
            queue: request.queue,
            id: id.transpose().map_err(|why| RefusalKind::Io.because(why.to_string()))?,
            from: request.start.filter(|time| *time > 0).map(Timestamp),
            until: request.end.filter(|time| *time >= 0).map(Timestamp),
            room: request.room,
        })
    }
}
