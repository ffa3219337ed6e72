//! The scheduler's rules that hold for the whole cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{
    PreemptionRules, QueueMapping, ReservationRules, Resource, ResourceType, WorkflowPriorities,
};

/// Which of Apache's schedulers the site's queues were written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchedulerKind {
    /// `capacity-scheduler.xml`: guarantees, and limits on each user.
    #[default]
    Capacity,
    /// `fair-scheduler.xml`: the queues that have applications share the cluster by weight. There
    /// is no user limit, and no limit on the number of applications that wait.
    Fair,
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

/// Which node a container gets, among those that suit it equally.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeChoice {
    /// The emptiest.
    #[default]
    Spread,
    /// The fullest on which it fits.
    Pack,
}

/// The scheduler's rules that hold for the whole cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct SchedulingRules {
    /// Whose rules for shares and limits apply.
    pub kind: SchedulerKind,
    /// Memory, vcores, then the site's own types.
    pub resource_types: Vec<ResourceType>,
    /// No container is smaller.
    pub minimum_allocation: Resource,
    /// Sizes are rounded up to multiples of this. `None` takes the minimum allocation.
    pub increment_allocation: Option<Resource>,
    /// A larger request is refused.
    pub maximum_allocation: Resource,
    /// Which types count. The fair scheduler counts all.
    pub accounting: Accounting,
    /// How many applications may be pending or running.
    pub maximum_applications: u32,
    /// How many of one user's applications may run at once, in all queues together.
    pub maximum_running_per_user: Option<u32>,
    /// The users for whom that limit is another.
    pub maximum_running_by_user: BTreeMap<String, u32>,
    /// How a submission finds its queue.
    pub mapping: QueueMapping,
    /// The priorities of workflows.
    pub workflow_priorities: WorkflowPriorities,
    /// How many nodes' heartbeats a request waits for its host, before its rack will do.
    pub node_locality_delay: u32,
    /// How many more it waits for its rack. `None` works that out from the request.
    pub rack_locality_additional_delay: Option<u32>,
    /// The time between a node's heartbeats, which turns those counts into time.
    pub heartbeat_interval: Duration,
    /// Whether opportunistic containers are granted.
    pub opportunistic: bool,
    /// Whether containers are spread over the nodes, or packed.
    pub node_choice: NodeChoice,
    /// How room is taken back. `None` takes none.
    pub preemption: Option<PreemptionRules>,
    /// How room is reserved.
    pub reservations: ReservationRules,
}

/// Apache's defaults.
impl Default for SchedulingRules {
    fn default() -> Self {
        Self {
            kind: SchedulerKind::Capacity,
            resource_types: ResourceType::mandatory(),
            minimum_allocation: Resource::new(1024, 1),
            increment_allocation: None,
            maximum_allocation: Resource::new(8192, 4),
            accounting: Accounting::Memory,
            maximum_applications: 10_000,
            maximum_running_per_user: None,
            maximum_running_by_user: BTreeMap::new(),
            mapping: QueueMapping::default(),
            workflow_priorities: WorkflowPriorities::default(),
            node_locality_delay: 40,
            rack_locality_additional_delay: None,
            heartbeat_interval: Duration::from_secs(1),
            opportunistic: false,
            node_choice: NodeChoice::Spread,
            preemption: None,
            reservations: ReservationRules::default(),
        }
    }
}
