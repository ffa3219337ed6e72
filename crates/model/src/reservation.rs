//! Reservations: room that is promised ahead of time, out of a reservable queue's plan.

use std::time::Duration;

use crate::names::named_enum;
use crate::{Acl, ReservationId, Resource, Timestamp};

named_enum! {
    /// How the requests of one reservation go together.
    #[derive(Default)]
    ReservationInterpreter {
        /// One of them is enough.
        Any = "R_ANY",
        /// All are needed, in any order or side by side.
        #[default]
        All = "R_ALL",
        /// Each begins after the one before it has ended.
        Order = "R_ORDER",
        /// Each begins just as the one before it ends, and none has a pause.
        OrderNoGap = "R_ORDER_NO_GAP",
    }
}

/// So many containers of one size, each for so long.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReservationRequest {
    /// The size of each.
    pub size: Resource,
    /// How many. They need not all run at once.
    pub containers: i32,
    /// The size of a gang: its containers get their room together. It must divide `containers`.
    pub concurrency: i32,
    /// How long each needs its room, without a break.
    pub duration_ms: i64,
}

impl ReservationRequest {
    /// One gang: all of these containers at once.
    pub fn gang(size: Resource, containers: i32, duration: Duration) -> Self {
        let duration_ms = (Timestamp(0) + duration).0;
        Self { size, containers, concurrency: containers, duration_ms }
    }
}

/// What a client wants reserved. The ResourceManager chooses when, within the window.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReservationDefinition {
    /// For people to read.
    pub name: Option<String>,
    /// When its window opens.
    pub arrival: Timestamp,
    /// When its window closes.
    pub deadline: Timestamp,
    /// How its requests go together.
    pub interpreter: ReservationInterpreter,
    /// What it needs.
    pub requests: Vec<ReservationRequest>,
    /// After how many milliseconds the window comes again, in digits. `None` and 0 mean never.
    pub recurrence: Option<String>,
    /// It is kept and listed, and decides nothing, as in Apache.
    pub priority: Option<i32>,
}

/// The room that a reservation has from one time to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReservedRoom {
    /// Its first millisecond.
    pub start: Timestamp,
    /// The first millisecond after it.
    pub end: Timestamp,
    /// How much.
    pub resource: Resource,
}

/// A reservation that was admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    /// What applications name.
    pub id: ReservationId,
    /// Who made it, or changed it last.
    pub user: String,
    /// When that was.
    pub accepted: Timestamp,
    /// What was asked for.
    pub definition: ReservationDefinition,
    /// What it was given. In a listing, the times of a recurring one count from the start of a
    /// period, and periods count from 1970.
    pub room: Vec<ReservedRoom>,
}

/// Which reservations of a queue to list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReservationQuery {
    /// A reservable queue's name or path.
    pub queue: String,
    /// Only this one, whatever its times.
    pub id: Option<ReservationId>,
    /// Only those whose window is open after this.
    pub from: Option<Timestamp>,
    /// Only those whose window has opened by this.
    pub until: Option<Timestamp>,
    /// Include the room that each was given.
    pub room: bool,
}

/// The rules of reservations that hold for the whole cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReservationRules {
    /// Whether the reservation calls are served.
    pub enabled: bool,
    /// Whether the plans' ACLs are checked.
    pub acls_enabled: bool,
    /// Room begins and ends at multiples of this.
    pub step: Duration,
    /// The period of a recurring reservation must divide this.
    pub maximum_period: Duration,
    /// Of two times that are equally good, the earlier is chosen.
    pub earliest_first: bool,
}

/// Apache's defaults.
impl Default for ReservationRules {
    fn default() -> Self {
        Self {
            enabled: false,
            acls_enabled: false,
            step: Duration::from_secs(1),
            maximum_period: Duration::from_hours(24),
            earliest_first: true,
        }
    }
}

/// The rules of one reservable queue. Shares are of its guarantee, and run from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct PlanPolicy {
    /// The most that one user may have reserved at any moment.
    pub instantaneous_limit: f64,
    /// The most that one user may have reserved on average, over any stretch as long as `window`.
    pub average_limit: f64,
    /// Also how long a reservation is listed after its deadline.
    pub window: Duration,
    /// Gangs go where the plan is emptiest. Otherwise they are packed at one end of their window.
    pub spread: bool,
    /// Applications that outlast their reservation go on without it. Otherwise they are killed.
    pub move_on_expiry: bool,
    /// The REST API shows the queue's leaves. Otherwise it shows the queue as a leaf.
    pub shown_as_queues: bool,
    /// How far ahead reservations are dropped when the cluster has shrunk.
    pub enforcement_window: Duration,
    /// Who may make reservations.
    pub submit_acl: Acl,
    /// Who may list those of others.
    pub list_acl: Acl,
    /// Who may do both, and change and delete those of others.
    pub administer_acl: Acl,
}

/// Apache's defaults.
impl Default for PlanPolicy {
    fn default() -> Self {
        Self {
            instantaneous_limit: 1.0,
            average_limit: 1.0,
            window: Duration::from_hours(24),
            spread: true,
            move_on_expiry: true,
            shown_as_queues: false,
            enforcement_window: Duration::from_hours(1),
            submit_acl: Acl::everyone(),
            list_acl: Acl::everyone(),
            administer_acl: Acl::everyone(),
        }
    }
}
