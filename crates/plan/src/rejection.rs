//! Why a definition gets no room.

use ironwool_model::Resource;

use crate::{
    MAX_OVERLAPS, MAX_PIECES, MAX_PIECES_IN_PLAN, MAX_RESERVATIONS, MAX_RESERVATIONS_PER_USER,
    MAX_STEPS,
};

/// Why a definition gets no room. Each message continues a sentence about the reservation.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    /// No plan could admit it.
    #[error("{0}")]
    Invalid(String),
    /// One of its gangs would not fit the empty plan.
    #[error("a gang of {gang} is larger than the whole plan, which has {capacity}")]
    GangTooLarge {
        /// The gang.
        gang: Resource,
        /// The plan's capacity.
        capacity: Resource,
    },
    /// Other reservations are in the way, or its window is too short.
    #[error("its requests do not fit in its window beside the other reservations, within {0}")]
    NoRoom(Resource),
    /// It would fit, but for the limit on what one user has at once.
    #[error("its user would have more than {0} at once (instantaneous-max-capacity)")]
    InstantaneousLimit(Resource),
    /// It would fit, but for the limit on what one user has on average.
    #[error(
        "its user would have more than {limit} on average over {window_ms} ms (average-capacity, \
         reservation-window)"
    )]
    AverageLimit {
        /// The most that the average may be.
        limit: Resource,
        /// The length of time over which it is taken.
        window_ms: i64,
    },
    /// The plan holds as many as it can.
    #[error(
        "the plan is full: it holds {MAX_RESERVATIONS} reservations, or {MAX_PIECES_IN_PLAN} pieces of room"
    )]
    PlanIsFull,
    /// The user holds as many as one may.
    #[error("its user holds {MAX_RESERVATIONS_PER_USER} reservations here, which is the limit")]
    UserHasTooMany,
    /// Too many windows could be open at once.
    #[error("its window, with any later turns, overlaps those of {MAX_OVERLAPS} others")]
    TooManyOverlaps,
    /// Its room would be in too many pieces.
    #[error("its room would change more than {MAX_PIECES} times: ask for fewer, longer gangs")]
    TooManyPieces,
    /// The search was given up.
    #[error("the search for room would take more than {MAX_STEPS} steps: narrow its window")]
    TooMuchWork,
}
