//! Queues as the ResourceManager reports them.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::named_enum;
use crate::{ApplicationReport, QueueAccess, QueueDefinition, Resource, ResourceRequest};

named_enum! {
    /// Whether a queue takes applications.
    #[derive(Default)]
    QueueState {
        /// It does.
        #[default]
        Running = "RUNNING",
        /// It does not.
        Stopped = "STOPPED",
        /// It does not, and some that it took still run.
        Draining = "DRAINING",
    }
}

/// Which queue to report, and how much of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueQuery {
    /// Its name or path.
    pub queue: String,
    /// Include the applications in it and below it.
    pub applications: bool,
    /// Include its children.
    pub children: bool,
    /// Include theirs too.
    pub recursive: bool,
}

/// The state of a queue. Shares run from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueInfo {
    /// The last part of its path. The fair scheduler gives the whole path.
    pub name: String,
    /// Its path from `root`.
    pub path: String,
    /// Whether it takes applications.
    pub state: QueueState,
    /// Its guaranteed share of its parent.
    pub capacity: f32,
    /// The most of its parent that it may take.
    pub maximum_capacity: f32,
    /// Its use, as a share of its guarantee.
    pub current_capacity: f32,
    /// Its weight, or -1 where capacities are not weights.
    pub weight: f32,
    /// How many of its applications may run at once.
    pub maximum_parallel_applications: i32,
    /// The partitions that it may use.
    pub accessible_node_labels: BTreeSet<String>,
    /// The partition of a request that names none.
    pub default_node_label: Option<String>,
    /// Other queues cannot take back room from it.
    pub preemption_disabled: Option<bool>,
    /// Its applications cannot take room from each other.
    pub intra_queue_preemption_disabled: Option<bool>,
    /// `CapacityScheduler` or `FairScheduler`.
    pub scheduler_type: Option<String>,
    /// What only the fair scheduler reports.
    pub fair: Option<FairShares>,
    /// Its counters.
    pub statistics: QueueStatistics,
    /// Its capacities by partition. The default partition's name is empty.
    pub capacities: BTreeMap<String, QueueCapacities>,
    /// Its children, if asked for.
    pub children: Vec<QueueInfo>,
    /// Its applications, if asked for.
    pub applications: Vec<ApplicationReport>,
}

/// A queue's bounds under the fair scheduler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FairShares {
    /// What it gets before weights count.
    pub minimum: Resource,
    /// The most that it may take.
    pub maximum: Resource,
    /// Its share if every queue had applications.
    pub steady: Resource,
}

/// All that the REST API says of a queue. Amounts are those of the default partition.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueDetail {
    /// Its state, without children.
    pub info: QueueInfo,
    /// Its settings, without children.
    pub definition: QueueDefinition,
    /// What it has in each partition.
    pub used: BTreeMap<String, Resource>,
    /// The same, with what it waits for there.
    pub partitions: Vec<PartitionUse>,
    /// Its largest container.
    pub maximum_allocation: Resource,
    /// What its masters have.
    pub masters: Resource,
    /// What they may have.
    pub masters_limit: Resource,
    /// What one user's may have.
    pub user_masters_limit: Resource,
    /// The applications in it and below it.
    pub applications: u32,
    /// Those of them whose masters were admitted.
    pub active_applications: u32,
    /// How many it holds.
    pub maximum_applications: u32,
    /// How many of one user's it holds.
    pub maximum_applications_per_user: u32,
    /// The users who have applications in it.
    pub users: Vec<QueueUser>,
    /// The queues right below it.
    pub children: Vec<QueueDetail>,
}

/// What a queue or an application has and wants in one partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartitionUse {
    /// Empty for the default partition.
    pub label: String,
    /// The size of its guaranteed containers.
    pub used: Resource,
    /// The size of those that it asks for.
    pub pending: Resource,
    /// The size of its masters.
    pub masters: Resource,
}

/// What a live application has, and still asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demand {
    /// The rows of its table that are not met.
    pub requests: Vec<ResourceRequest>,
    /// The default partition first.
    pub partitions: Vec<PartitionUse>,
}

/// A user of a leaf queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueUser {
    /// The user's name.
    pub name: String,
    /// The multiple of the user limit that applies.
    pub weight: f64,
    /// What the user has.
    pub used: Resource,
    /// The user limit.
    pub limit: Resource,
    /// What the user's masters have.
    pub masters: Resource,
    /// The user's applications.
    pub applications: u32,
    /// Those of them whose masters were admitted.
    pub active_applications: u32,
    /// The user waits for containers.
    pub is_asking: bool,
}

/// A queue's capacities in one partition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueCapacities {
    /// Its guaranteed share of its parent.
    pub capacity: f32,
    /// Its guaranteed share of the cluster.
    pub absolute_capacity: f32,
    /// The most of its parent that it may take.
    pub maximum_capacity: f32,
    /// The most of the cluster that it may take.
    pub absolute_maximum_capacity: f32,
    /// How much of it its masters may take.
    pub masters_share: f32,
    /// What it is guaranteed at the cluster's present size.
    pub guaranteed: Resource,
    /// What it may take at the cluster's present size.
    pub maximum: Resource,
}

/// Counters of a queue and of all below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueStatistics {
    /// Applications ever submitted.
    pub submitted: i64,
    /// Applications that have yet to get a container.
    pub pending: i64,
    /// Applications that have had one, and have not ended.
    pub running: i64,
    /// Applications that finished.
    pub completed: i64,
    /// Applications that were killed.
    pub killed: i64,
    /// Applications that failed.
    pub failed: i64,
    /// Users who wait for containers.
    pub active_users: i64,
    /// Room that is free for it.
    pub available: Resource,
    /// Room that is granted.
    pub allocated: Resource,
    /// Room that is asked for.
    pub wanted: Resource,
    /// Room that is being set aside.
    pub reserved: Resource,
    /// Containers granted.
    pub allocated_containers: i64,
    /// Containers asked for.
    pub wanted_containers: i64,
    /// Containers being set aside.
    pub reserved_containers: i64,
}

/// What the caller may do to one queue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueRights {
    /// The queue's path.
    pub queue: String,
    /// The rights.
    pub rights: Vec<QueueAccess>,
}
