//! What the scheduler refuses, and why.

use ironwool_model::{Escaped, MAX_RESOURCE_TYPES, Refusal, RefusalKind, Resource};

use crate::partitions::MAX_PARTITIONS;
use crate::refresh::{MAX_QUEUE_DEPTH, MAX_QUEUES};
use crate::requests::{MAX_BLACKLIST_NAMES, MAX_LOCATION_BYTES, MAX_REQUEST_ROWS};

/// Why a queue cannot be found, made or removed, or cannot take an application.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueueError {
    /// No queue has this name or path.
    #[error("unknown queue: {}", Escaped(.0))]
    Unknown(String),
    /// Several queues have this name.
    #[error("the queue name {name} is ambiguous: use one of {}", paths.join(", "))]
    Ambiguous {
        /// The name.
        name: String,
        /// The queues that have it.
        paths: Vec<String>,
    },
    /// Applications run only in leaves.
    #[error("{0} is not a leaf queue: name one of the queues below it")]
    Parent(String),
    /// This queue, the one asked for or one above it, is stopped.
    #[error("queue {0} is STOPPED and takes no applications (yarn.scheduler.capacity.{0}.state)")]
    Stopped(String),
    /// The cluster holds as many applications as it may.
    #[error(
        "the cluster already has {0} applications, which is its limit \
         (yarn.scheduler.capacity.maximum-applications)"
    )]
    ClusterFull(u32),
    /// The queue holds as many applications as it may.
    #[error(
        "queue {queue} already has {limit} applications, which is its limit \
         (yarn.scheduler.capacity.{queue}.maximum-applications)"
    )]
    QueueFull {
        /// Its path.
        queue: String,
        /// How many it may hold.
        limit: u32,
    },
    /// The queue holds as many of this user's applications as it may.
    #[error(
        "queue {queue} already has {limit} applications from user {}, which is its limit \
         (yarn.scheduler.capacity.{queue}.maximum-applications, scaled by \
         minimum-user-limit-percent and user-limit-factor)",
        Escaped(user)
    )]
    UserFull {
        /// Its path.
        queue: String,
        /// The user.
        user: String,
        /// How many one user may have in it.
        limit: u32,
    },
    /// An application that has asked for a label cannot move to a queue without it.
    #[error(
        "the application has asked for node label {}, which queue {queue} may not use \
         (yarn.scheduler.capacity.{queue}.accessible-node-labels)",
        Escaped(label)
    )]
    InaccessibleLabel {
        /// The queue's path.
        queue: String,
        /// The label.
        label: String,
    },
    /// A move would give the queue more running applications than it may have.
    #[error("queue {queue} already runs {limit} applications, which is its limit (maxRunningApps)")]
    TooManyRunning {
        /// Its path.
        queue: String,
        /// How many may run in it.
        limit: u32,
    },
    /// A move would take the queue with this path past its maximum.
    #[error("the application's containers would take queue {0} past its maximum (maxResources)")]
    AboveMaximum(String),
    /// A queue cannot have this name.
    #[error("{0:?} cannot name a queue: it is empty, or holds a dot or a control character")]
    BadName(String),
    /// Queues are made only below parents.
    #[error("{0} is a leaf queue, so no queue can be made below it")]
    Leaf(String),
    /// A queue has this path already.
    #[error("queue {0} exists already")]
    Exists(String),
    /// The tree is as large, or as deep, as it may be.
    #[error("there may be {MAX_QUEUES} queues at most, nested {MAX_QUEUE_DEPTH} deep at most")]
    TreeFull,
    /// The queue has applications, or is the root.
    #[error("queue {0} is in use, and cannot be removed")]
    InUse(String),
}

/// Why new queues cannot take the place of the present ones. Queues are named by their paths.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RefreshError {
    /// This is fixed when the scheduler is made.
    #[error("{0} cannot change while the ResourceManager runs: restart it")]
    NeedsRestart(&'static str),
    /// A running queue with applications is left out.
    #[error("queue {0} has applications: set its state to STOPPED and refresh before removing it")]
    InUse(String),
    /// A leaf with applications is given children.
    #[error("queue {0} has applications, so it cannot become a parent queue")]
    BecomesParent(String),
    /// The parent of a queue with applications is made a leaf.
    #[error("queue {0} has applications, so its parent cannot become a leaf queue")]
    LosesParent(String),
    /// A queue with reservations is left out, or made a plain one.
    #[error("queue {0} has reservations, so it must stay reservable until they end or are deleted")]
    Reserved(String),
    /// A leaf's largest container is made smaller.
    #[error("queue {queue}: its maximum allocation cannot go down from {} to {}", sizes.0, sizes.1)]
    SmallerContainers {
        /// The leaf.
        queue: String,
        /// The old size and the new.
        sizes: Box<(Resource, Resource)>,
    },
}

impl RefreshError {
    /// The queue at fault, if it is one.
    pub fn queue(&self) -> Option<&str> {
        match self {
            Self::NeedsRestart(_) => None,
            Self::InUse(queue)
            | Self::BecomesParent(queue)
            | Self::LosesParent(queue)
            | Self::Reserved(queue)
            | Self::SmallerContainers { queue, .. } => Some(queue),
        }
    }
}

/// Why a node label cannot be declared, or given to a node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PartitionError {
    /// The empty label is the default partition's.
    #[error("a node label needs a name")]
    Unnamed,
    /// It has not been declared.
    #[error("this cluster has no node label {}", Escaped(.0))]
    Unknown(String),
    /// The cluster has as many as it may.
    #[error("a cluster may have {MAX_PARTITIONS} node labels at most")]
    TooMany,
}

/// Why a request for containers, or a blacklist, is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// An amount is below zero.
    #[error("Invalid resource request: {} is negative in {asked}", Escaped(name))]
    Negative {
        /// The resource type.
        name: String,
        /// What was asked.
        asked: Resource,
    },
    /// A number of containers is below zero.
    #[error("Invalid resource request: the number of containers, {0}, is negative")]
    NegativeCount(i32),
    /// An amount is above the maximum allocation.
    #[error(
        "Invalid resource request: {asked} has more {name} than the largest container that can \
         be granted, {maximum} ({bound})"
    )]
    TooLarge {
        /// The resource type.
        name: String,
        /// What was asked.
        asked: Resource,
        /// The largest size that would do.
        maximum: Box<Resource>,
        /// What sets that.
        bound: SizeBound,
    },
    /// The cluster does not schedule this resource type.
    #[error(
        "Invalid resource request: {} is not among the first {MAX_RESOURCE_TYPES} of the \
         cluster's resource types (yarn.resource-types)",
        Escaped(.0)
    )]
    UnknownType(String),
    /// The cluster has this type, but counts memory alone, so the container would get none of it.
    #[error(
        "Invalid resource request: {0} is not counted, as only memory is \
         (yarn.scheduler.capacity.resource-calculator)"
    )]
    Uncounted(String),
    /// The cluster has no such node label.
    #[error("Invalid resource request: this cluster has no node label {}", Escaped(.0))]
    UnknownLabel(String),
    /// The queue may not ask for this node label.
    #[error(
        "Invalid resource request: queue {queue} may not use node label {} \
         (yarn.scheduler.capacity.{queue}.accessible-node-labels)",
        Escaped(label)
    )]
    InaccessibleLabel {
        /// The queue's path.
        queue: String,
        /// The label.
        label: String,
    },
    /// A master's requests need exactly one row for `*`.
    #[error("Invalid resource request: a master needs exactly one request for *, not {0}")]
    MasterRows(usize),
    /// The application's table of requests would be too long.
    #[error(
        "Invalid resource request: an application may have {MAX_REQUEST_ROWS} requests at most"
    )]
    TooManyRows,
    /// No host or rack has so long a name.
    #[error("a host or rack name has {0} bytes, but may have {MAX_LOCATION_BYTES} at most")]
    LongLocation(usize),
    /// `*` is not a host or a rack.
    #[error("* cannot be blacklisted: name hosts or racks")]
    BlacklistsAny,
    /// The application's blacklist would be too long.
    #[error("an application may blacklist {MAX_BLACKLIST_NAMES} hosts and racks at most")]
    LongBlacklist,
}

/// What sets the largest size of a container.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeBound {
    /// The setting for the whole cluster.
    #[error("set by yarn.scheduler.maximum-allocation-mb, -vcores and yarn.resource-types")]
    Cluster,
    /// The setting of the queue with this path.
    #[error("set by yarn.scheduler.capacity.{0}.maximum-allocation")]
    Queue(String),
    /// The largest node.
    #[error("no registered node has more")]
    Nodes,
}

impl From<RequestError> for Refusal {
    fn from(error: RequestError) -> Self {
        let kind = match error {
            RequestError::Negative { .. }
            | RequestError::NegativeCount(_)
            | RequestError::TooLarge { .. }
            | RequestError::UnknownType(_)
            | RequestError::Uncounted(_)
            | RequestError::MasterRows(_)
            | RequestError::TooManyRows
            | RequestError::LongLocation(_) => RefusalKind::InvalidResourceRequest,
            RequestError::UnknownLabel(_) | RequestError::InaccessibleLabel { .. } => {
                RefusalKind::InvalidLabelRequest
            }
            RequestError::BlacklistsAny | RequestError::LongBlacklist => {
                RefusalKind::InvalidBlacklistRequest
            }
        };
        kind.because(error.to_string())
    }
}

/// Why a container cannot be resized as asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResizeError {
    /// It has been released.
    #[error("the container has been released")]
    Released,
    /// The new size has less of some type.
    #[error("an increase cannot lower any resource of a container")]
    NotAnIncrease,
    /// The new size has more of some type.
    #[error("a decrease cannot raise any resource of a container")]
    NotADecrease,
    /// It has that execution type already.
    #[error("the container has that execution type already")]
    SameExecutionType,
}
