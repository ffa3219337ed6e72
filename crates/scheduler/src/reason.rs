//! Why a request waits, as data and as a sentence.

use std::fmt;

use ironwool_model::{Escaped, NodeId, Resource};

use crate::{MAX_OPPORTUNISTIC_PER_NODE, UserBound};

/// Why an application waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitReason {
    /// It is the master's container that waits.
    pub is_master: bool,
    /// The room that it waits for.
    pub size: Resource,
    /// What stands in the way.
    pub obstacle: Obstacle,
}

/// The first thing that keeps a request from being granted. Queues are named by their paths.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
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
    /// Nothing: the scheduler has yet to come to it.
    Turn,
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = if self.is_master { "The master" } else { "A container" };
        write!(f, "{who} waits for {}: {}.", self.size, self.obstacle)
    }
}

const PREFIX: &str = "yarn.scheduler.capacity";

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoNode { registered: 0 } => write!(f, "no NodeManager has registered"),
            Self::NoNode { registered } => {
                write!(f, "every registered node ({registered}) is unhealthy or silent")
            }
            Self::NoNodeWithLabel(label) if label.is_empty() => {
                write!(f, "every healthy node has a label")
            }
            Self::NoNodeWithLabel(label) => {
                write!(f, "no healthy node has the label {}", Escaped(label))
            }
            Self::RunningLimit { queue: Some(queue), limit, .. } => {
                write!(f, "queue {queue} may run {limit} applications at once")
            }
            Self::RunningLimit { queue: None, user, limit } => {
                write!(f, "user {} may run {limit} applications at once", Escaped(user))
            }
            Self::QueueSaving(queue) => {
                write!(f, "queue {queue} saves its room for a larger container that waited long")
            }
            Self::NoNodeLargeEnough { largest } => write!(
                f,
                "no node is large enough; the largest has {largest} \
                 (yarn.nodemanager.resource.memory-mb, cpu-vcores)"
            ),
            Self::MastersShare { queue, user: None, used, limit } => write!(
                f,
                "the masters in queue {queue} have {used}, and may have {limit} \
                 ({PREFIX}.{queue}.maximum-am-resource-percent)"
            ),
            Self::MastersShare { queue, user: Some(user), used, limit } => write!(
                f,
                "the masters of user {} in queue {queue} have {used}, and may have {limit} \
                 ({PREFIX}.{queue}.maximum-am-resource-percent, scaled by user-limit-factor and \
                 minimum-user-limit-percent)",
                Escaped(user)
            ),
            Self::UserLimit { queue, user, used, limit, bound } => write!(
                f,
                "user {} has {used} in queue {queue}, above the user limit of {limit} \
                 ({PREFIX}.{queue}.{})",
                Escaped(user),
                bound.setting()
            ),
            Self::QueueMaximum { queue, used, limit } => write!(
                f,
                "queue {queue} has {used}, and may have {limit} ({PREFIX}.{queue}.maximum-capacity)"
            ),
            Self::ClusterFull { used, capacity } => {
                write!(
                    f,
                    "no node has that much free; {used} of the cluster's {capacity} is in use"
                )
            }
            Self::RoomHeld(node) => {
                write!(f, "the room on node {node} is held for a larger container that waited long")
            }
            Self::NodeFull(node) => write!(f, "it is to grow, and its node {node} has no room"),
            Self::Blacklist => write!(f, "every node with room is blacklisted for it"),
            Self::LocalityDelay => write!(
                f,
                "the hosts or racks that it prefers have no room, and it will soon take others \
                 ({PREFIX}.node-locality-delay)"
            ),
            Self::StrictLocality => write!(
                f,
                "it does not relax locality, and no node that it names has room \
                 (a host counts only if its rack is asked for too)"
            ),
            Self::OpportunisticLimit => write!(
                f,
                "every node that could take it has {MAX_OPPORTUNISTIC_PER_NODE} opportunistic containers"
            ),
            Self::Turn => write!(f, "its turn is about to come"),
        }
    }
}

impl UserBound {
    fn setting(self) -> &'static str {
        match self {
            Self::Factor => "user-limit-factor",
            Self::Sharing => "minimum-user-limit-percent",
            Self::QueueMaximum => "maximum-capacity",
        }
    }
}
