//! Each obstacle in words, with the setting behind it and what would change it.

mod gangs;
mod limits;
mod nodes;

use std::fmt;

use ironwool_model::{Cause, Quantity, Reason, Resource};

use super::{Obstacle, WaitReason};

const CAPACITY: &str = "yarn.scheduler.capacity";

/// The first line of its [`Reason`].
impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason().to_string().lines().next().unwrap_or_default())
    }
}

impl WaitReason {
    /// All but the applications in its way.
    pub(super) fn reason(&self) -> Reason {
        Reason { request: Some(self.request.clone()), ..self.word(&self.obstacle) }
    }

    fn word(&self, obstacle: &Obstacle) -> Reason {
        match obstacle {
            Obstacle::NoNode { registered } => nodes::none_ready(*registered),
            Obstacle::NoNodeWithLabel(label) => nodes::none_with_label(label),
            Obstacle::NoNodeLargeEnough { largest } => {
                nodes::too_small(&self.request.size, largest)
            }
            Obstacle::ClusterFull { used, capacity } => {
                nodes::all_full(self.whole(), used, capacity)
            }
            Obstacle::NodeFull(node) => nodes::own_is_full(node),
            Obstacle::RoomHeld(node) => nodes::held(node, "a larger container that waited long"),
            Obstacle::RoomClaimed(node) => {
                nodes::held(node, "a container that others are preempted for")
            }
            Obstacle::Preempting { nodes, victims, within } => {
                nodes::being_cleared(self.kind, nodes, *victims, *within)
            }
            Obstacle::Blacklist if self.request.is_master => nodes::avoided(),
            Obstacle::Blacklist => nodes::blacklisted(),
            Obstacle::LocalityDelay => nodes::locality_delay(self.kind),
            Obstacle::StrictLocality => nodes::strict_locality(),
            Obstacle::Constraint { rule } => nodes::constraint(rule),
            Obstacle::OpportunisticLimit => nodes::opportunistic_limit(),

            Obstacle::RunningLimit { queue, user, running, limit } => {
                self.running_limit(queue.as_deref(), user, *running, *limit)
            }
            Obstacle::MastersShare { queue, user, used, limit } => {
                self.masters_share(queue, user.as_deref(), used, limit)
            }
            Obstacle::UserLimit { queue, user, used, limit, bound } => {
                self.user_limit(queue, user, used, limit, *bound)
            }
            Obstacle::QueueMaximum { queue, used, limit } => self.queue_maximum(queue, used, limit),
            Obstacle::QueueSaving(queue) => self.queue_saving(queue),

            Obstacle::GangUnasked { asked, size } => gangs::unasked(*asked, *size),
            Obstacle::GangWaits { size, gathered, need, behind } => {
                gangs::waits(*size, *gathered, need, self.word(behind))
            }
            Obstacle::GangTooLarge { size, limit } => {
                gangs::too_large(*size, self.word(limit), self.whole())
            }
            Obstacle::EarlierGang { queue } => gangs::earlier(queue),

            Obstacle::Turn => {
                Reason::new(Cause::Line, "its turn is about to come", "the scheduler's next pass")
            }
        }
    }

    fn whole(&self) -> &'static str {
        if self.request.label.is_some() { "partition" } else { "cluster" }
    }
}

/// Adds the amounts that a reason is about.
fn measured(reason: Reason, used: &Resource, limit: &Resource) -> Reason {
    let [used, limit] = [used, limit].map(|amount| Some(Quantity::Resources(amount.clone())));
    Reason { used, limit, ..reason }
}

/// Adds the numbers that a reason is about.
fn counted(reason: Reason, used: u32, limit: u32) -> Reason {
    let [used, limit] = [used, limit].map(|count| Some(Quantity::Count(count.into())));
    Reason { used, limit, ..reason }
}
