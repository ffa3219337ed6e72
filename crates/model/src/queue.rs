//! Queues: as a site defines them, and as the ResourceManager reports them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::names::named_enum;
use crate::{Acl, ApplicationReport, QueueAccess, Resource, ResourceType};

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

/// Which resource types decide whether a container fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Accounting {
    /// Memory alone. Every container is then granted with one vcore.
    #[default]
    Memory,
    /// All types. Shares are compared by the type that each holder has most of.
    Dominant,
}

/// The scheduler's rules that hold for the whole cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct SchedulingRules {
    /// Memory, vcores, then the site's own types.
    pub resource_types: Vec<ResourceType>,
    /// Sizes are rounded up to multiples of this.
    pub minimum_allocation: Resource,
    /// A larger request is refused.
    pub maximum_allocation: Resource,
    /// Which types count.
    pub accounting: Accounting,
    /// How many applications may be pending or running.
    pub maximum_applications: u32,
    /// How many nodes' heartbeats a request waits for its host, before its rack will do.
    pub node_locality_delay: u32,
    /// How many more it waits for its rack. `None` works that out from the request.
    pub rack_locality_additional_delay: Option<u32>,
    /// The time between a node's heartbeats, which turns those counts into time.
    pub heartbeat_interval: Duration,
    /// Whether opportunistic containers are granted.
    pub opportunistic: bool,
}

/// Apache's defaults.
impl Default for SchedulingRules {
    fn default() -> Self {
        Self {
            resource_types: ResourceType::mandatory(),
            minimum_allocation: Resource::new(1024, 1),
            maximum_allocation: Resource::new(8192, 4),
            accounting: Accounting::Memory,
            maximum_applications: 10_000,
            node_locality_delay: 40,
            rack_locality_additional_delay: None,
            heartbeat_interval: Duration::from_secs(1),
            opportunistic: false,
        }
    }
}

/// A queue as its site defines it, with inherited values filled in. Shares run from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueDefinition {
    /// The last part of its path.
    pub name: String,
    /// Its guaranteed share of its parent.
    pub capacity: f64,
    /// The most of its parent's maximum that it may take.
    pub maximum_capacity: f64,
    /// Whether it takes applications.
    pub state: QueueState,
    /// Who may submit to it and to the queues below it.
    pub submit_acl: Acl,
    /// Who administers it and the queues below it.
    pub administer_acl: Acl,
    /// One user may take this multiple of `capacity`. `None` sets no limit.
    pub user_limit_factor: Option<f64>,
    /// However many users compete, each may take this share of the queue.
    pub minimum_user_share: f64,
    /// How much of the queue its masters may take together.
    pub masters_share: f64,
    /// How many applications it holds. `None` gives it its share of the cluster's limit.
    pub maximum_applications: Option<u32>,
    /// Its largest container, where that is below the cluster's.
    pub maximum_allocation: Option<Resource>,
    /// The priority of an application that names none.
    pub default_priority: i32,
    /// The lifetime of an application that names none.
    pub default_lifetime: Option<Duration>,
    /// The longest lifetime.
    pub maximum_lifetime: Option<Duration>,
    /// Empty for a leaf, which is where applications run.
    pub children: Vec<QueueDefinition>,
}

impl QueueDefinition {
    /// A queue without children, with Apache's defaults. It adds nobody to its parent's ACLs.
    pub fn leaf(name: impl Into<String>, capacity: f64) -> Self {
        Self {
            name: name.into(),
            capacity,
            maximum_capacity: 1.0,
            state: QueueState::Running,
            submit_acl: Acl::default(),
            administer_acl: Acl::default(),
            user_limit_factor: Some(1.0),
            minimum_user_share: 1.0,
            masters_share: 0.1,
            maximum_applications: None,
            maximum_allocation: None,
            default_priority: 0,
            default_lifetime: None,
            maximum_lifetime: None,
            children: Vec::new(),
        }
    }

    /// The top of a tree, open to everyone.
    pub fn root(children: Vec<Self>) -> Self {
        let (submit_acl, administer_acl) = (Acl::everyone(), Acl::everyone());
        Self { submit_acl, administer_acl, children, ..Self::leaf("root", 1.0) }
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
    /// The last part of its path.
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
    /// Its counters.
    pub statistics: QueueStatistics,
    /// Its capacities by partition. The default partition's name is empty.
    pub capacities: BTreeMap<String, QueueCapacities>,
    /// Its children, if asked for.
    pub children: Vec<QueueInfo>,
    /// Its applications, if asked for.
    pub applications: Vec<ApplicationReport>,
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
