//! The reservation system. A reservable queue's own keys are with the other keys of queues.

use crate::kinds::{Flag, MILLISECONDS, Period};

keys! {
    /// The reservation calls are served.
    const ENABLED: Flag = Flag, "yarn.resourcemanager.reservation-system.enable" => "false";
    /// The reservation ACLs of queues are checked, where `yarn.acl.enable` is on too.
    const ACLS_ENABLED: Flag = Flag, "yarn.acl.reservation-enable" => "false";
    /// Durations are rounded up to multiples of this, and windows open this much early.
    const STEP: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.reservation-system.planfollower.time-step" => "1000";
    /// The period of a recurring reservation must divide this.
    const MAXIMUM_PERIOD: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.reservation-system.max-periodicity" => "86400000";
    /// Of two times that are equally good, a reservation gets the earlier.
    const EARLIEST_FIRST: Flag = Flag,
        "yarn.resourcemanager.reservation-system.favor-early-allocation" => "true";
}
