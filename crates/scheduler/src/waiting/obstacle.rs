//! What stands in the way of a request, as data.

use std::time::Duration;

use ironwool_model::{NodeId, Resource};

use crate::limits::UserBound;

/// The first thing that keeps a request from being granted. Queues are named by their paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// No node takes containers.
    NoNode {
        /// How many are registered, but unhealthy or silent.
        registered: usize,
    },
    /// No node with this label takes containers. The default partition's label is empty.
    NoNodeWithLabel(String),
    /// As many applications run as may.
    RunningLimit {
        /// The queue whose limit it is. `None` if it is the user's.
        queue: Option<String>,
        /// The application's user.
        user: String,
        /// How many run.
        running: u32,
        /// How many may run.
        limit: u32,
    },
    /// This queue is at its maximum, and saves up for a larger container that has waited long.
    QueueSaving(String),
    /// It would not fit on any node, even an empty one.
    NoNodeLargeEnough {
        /// The node with the most memory.
        largest: Resource,
    },
    /// The queue's masters have all that they may.
    MastersShare {
        /// The queue.
        queue: String,
        /// The user, if the limit is the one on each user's masters.
        user: Option<String>,
        /// What those masters have.
        used: Resource,
        /// What they may have.
        limit: Resource,
    },
    /// The user has all that it may.
    UserLimit {
        /// The queue.
        queue: String,
        /// The user.
        user: String,
        /// What the user has.
        used: Resource,
        /// The limit.
        limit: Resource,
        /// The setting behind it.
        bound: UserBound,
    },
    /// It would take its queue, or one above, past the maximum.
    QueueMaximum {
        /// That queue.
        queue: String,
        /// What the queue has.
        used: Resource,
        /// What it may have.
        limit: Resource,
    },
    /// No node has that much free.
    ClusterFull {
        /// What all containers have.
        used: Resource,
        /// What all nodes have.
        capacity: Resource,
    },
    /// This node has room, but is saving it up for a larger container that has waited long.
    RoomHeld(NodeId),
    /// A container is to grow, and this node of its own has no room.
    NodeFull(NodeId),
    /// Every node that has room is blacklisted or, for a master, to be avoided.
    Blacklist,
    /// It waits a moment for a host or rack that it prefers.
    LocalityDelay,
    /// It insists on hosts or racks that have no room, or no nodes.
    StrictLocality,
    /// Every node that it could go to has its fill of opportunistic containers.
    OpportunisticLimit,
    /// No node with room meets its placement constraint.
    Constraint {
        /// The constraint, as Apache's clients spell it.
        rule: String,
    },
    /// This node has room, but keeps it for a container that others are preempted for.
    RoomClaimed(NodeId),
    /// Others' containers are under notice, to make room for it.
    Preempting {
        /// Where it will run.
        nodes: Vec<NodeId>,
        /// How many containers.
        victims: usize,
        /// When the last of them will be killed.
        within: Duration,
    },
    /// Its gang has not been asked for whole.
    GangUnasked {
        /// How many containers have been.
        asked: u32,
        /// How many make it whole.
        size: u32,
    },
    /// Its gang does not fit whole.
    GangWaits {
        /// How many containers make it whole.
        size: u32,
        /// For how many room is set aside.
        gathered: u32,
        /// The room that the rest needs.
        need: Resource,
        /// What stands in the way of that.
        behind: Box<Obstacle>,
    },
    /// Its gang would not fit even if nothing but its master ran.
    GangTooLarge {
        /// How many containers make it whole.
        size: u32,
        /// What is too small.
        limit: Box<Obstacle>,
    },
    /// It is a gang's master, and an earlier gang might not fit beside it.
    EarlierGang {
        /// That gang's queue.
        queue: String,
    },
    /// Nothing: the scheduler has yet to come to it.
    Turn,
}
